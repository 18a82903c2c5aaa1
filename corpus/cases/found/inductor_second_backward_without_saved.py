"""inductor 2.13.0+cpu: copy (gradient, in place, optimiser steps) crashes in run: RuntimeError: Trying to backward through the graph a second time (or directly access saved tensors...

Project: torch.compile
Kind: doubtful
Blame: AOTAutograd: CompiledFunction.backward
Cause: A second backward pass raises, where eager allows it because it saved no tensor
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        x.copy_(y)
        return x


def get_inputs():
    return [torch.ones(1), torch.ones(1)]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    x, y = get_inputs()
    x.requires_grad_()
    given_x = x.clone()
    optimiser = torch.optim.SGD([x], lr=0.01, momentum=0.9)
    for _ in range(3):
        optimiser.zero_grad()
        out = compiled(given_x, y)
        backward(out)
        optimiser.step()
    return {}


if __name__ == "__main__":
    # target: inductor

    model = Model()
    compiled = torch.compile(model)
    scenario(model, compiled)
