"""inductor 2.13.0+cpu: set + matmul crashes in build: RuntimeError: a must be 2D

Project: torch.compile
Kind: bug
Blame: FunctionalTensor
Cause: After `set_`, a traced tensor still reports its old shape to the next op
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = x.new_empty(0).set_(x.detach() / 2)
        return a @ y


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1, 1)]


def scenario(model, compiled):
    x, y = get_inputs()
    out = compiled(x, y)
    return {}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    scenario(model, compiled)
