"""inductor 2.13.0+cpu: gradient of any op (in place) is a tensor, expected None

Project: torch.compile
Kind: limitation
Blame: AOTAutograd: CompiledFunction.backward
Cause: An input that only feeds unused outputs gets a gradient of zeros, and not `None`
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = x * 1
        y *= 1
        return a


def get_inputs():
    return [torch.ones(1).requires_grad_(), torch.ones(1)]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    x, y = get_inputs()
    y.requires_grad_()
    given_y = y.clone()
    out = compiled(x, given_y)
    backward(out)
    return {"gradient of y": y.grad}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    reference = Model()
    expected = scenario(reference, reference)["gradient of y"]
    actual = scenario(model, compiled)["gradient of y"]
    assert type(actual) is type(expected), (actual, expected)
