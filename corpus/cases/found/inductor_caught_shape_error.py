"""inductor 2.13.0+cpu: caught shape error crashes in import: TorchRuntimeError: RuntimeError: shape '[2]' is invalid for input of size 1

Project: torch.compile
Kind: bug
Blame: Dynamo: get_fake_value
Cause: An error of an op that the program catches ends the compile instead
Known: https://github.com/pytorch/pytorch/pull/184990
Scripted: `caught_shape_error` in `corpus/printer/snippets/stored.py`
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x
        try:
            a = a.view(a.numel() + 1)
        except RuntimeError:
            a = a / 2
        return a


def get_inputs():
    return [torch.ones(1)]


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
