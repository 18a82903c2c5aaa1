"""inductor 2.13.0+cpu: gradient of straight through + late hook gives 1.5, expected 4.5

Project: torch.compile
Kind: limitation
Blame: AOTAutograd
Cause: A hook on a value of an earlier graph misses the gradient that flows inside that graph
Scripted: `late_hook` in `corpus/printer/snippets/__init__.py`
Seen: 2.16.0
"""

import torch


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(t):
        return t / 2

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, incoming):
        return incoming * 3


class Model(torch.nn.Module):
    def forward(self, x):
        a = StraightThrough.apply(x)
        before, a = a, a / 2
        torch._dynamo.graph_break()
        if before.requires_grad:
            before.register_hook(lambda g: None if g is None else g * 3)
        return a


def get_inputs():
    return [torch.ones(1).requires_grad_()]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    backward(out)
    return {"gradient of x": x.grad}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    reference = Model()
    expected = scenario(reference, reference)["gradient of x"]
    actual = scenario(model, compiled)["gradient of x"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=1.6e-05, equal_nan=True)
