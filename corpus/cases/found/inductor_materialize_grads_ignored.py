"""inductor 2.13.0+cpu: gradient of function with two results gives 0.75, expected 0.25

Project: torch.compile
Kind: bug
Blame: Dynamo: autograd.Function
Cause: `set_materialize_grads(False)` is ignored, so `backward` gets zeros where eager passes `None`
Seen: 2.16.0
"""

import torch


class Pair(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t):
        first, second = t / 2, t * 2
        ctx.mark_non_differentiable(second)
        ctx.set_materialize_grads(False)
        return first, second

    @staticmethod
    def backward(ctx, incoming, other):
        return incoming if other is None else incoming * 3


class Model(torch.nn.Module):
    def forward(self, x):
        a = sum(Pair.apply(x)) / 4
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
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.2e-07, equal_nan=True)
