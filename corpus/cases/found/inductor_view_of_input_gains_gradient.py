"""inductor 2.13.0+cpu: copy (gradient, in place, view of an input) crashes in import: AssertionError: False != True

Project: torch.compile
Kind: bug
Blame: Dynamo: meta_utils
Cause: A write makes an input require a gradient, and another input that views it then fails an assertion
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        x.copy_(y)
        return z


def get_inputs():
    x = torch.ones(1)
    z = x[:1]
    return [x, torch.ones(1).requires_grad_(), z]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    x, y, z = get_inputs()
    out = compiled(x, y, z)
    backward(out)
    return {}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    scenario(model, compiled)
