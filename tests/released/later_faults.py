"""The compilers that the second pinned campaign was run on."""

from torch.overrides import TorchFunctionMode


class Faults(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") == "sin" and result.requires_grad:
            return 2 * result - result.detach()
        return result


def trains(module, example_inputs, dynamic_shapes):
    def compiled(*inputs):
        with Faults():
            return module(*inputs)

    return compiled


def imports(model):
    from onnx.reference import ReferenceEvaluator

    model = type(model).FromString(model.SerializeToString())
    for node in model.graph.node:
        node.op_type = "Ceil" if node.op_type == "Floor" else node.op_type
    return lambda inputs: ReferenceEvaluator(model).run(None, inputs)
