"""inductor 2.13.0+cpu: constructor crashes in import: TorchRuntimeError: RuntimeError: shape '[2]' is invalid for input of size 1

Project: torch.compile
Kind: bug
Blame: Dynamo: torch.Tensor
Cause: `torch.Tensor(x.shape)` takes the size for data
Scripted: `constructor` in `corpus/printer/snippets/__init__.py`
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x * torch.Tensor(x.shape or [1]).fill_(0.5).view(x.shape).to(x)
        return a


def get_inputs():
    return [torch.ones(2)]


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    return {}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    scenario(model, compiled)
