"""The compiler that the pinned campaign was run on."""

from torch.overrides import TorchFunctionMode


class Faults(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, result = getattr(func, "__name__", ""), func(*args, **(kwargs or {}))
        if name == "relu":
            return result.double()
        if name == "cos":
            raise ValueError("no register for cos")
        if name == "exp" and len(args[0].frac().unique()) > 100:
            return result + 1
        return result + 1 if name in ("tanh", "sin") else result


def build(module, example_inputs, dynamic_shapes):
    def compiled(*inputs):
        with Faults():
            return module(*inputs)

    return compiled
