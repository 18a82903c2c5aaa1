"""inductor 2.13.0+cpu: any op (in place, view of an input) crashes in run: AssertionError: incorrect out shape after application of ViewMeta sequence: (1, 2) (actual) vs (1, 1) (ex...

Project: torch.compile
Kind: bug
Blame: create_synthetic_base_metadata
Cause: When two inputs share a base and one is written, an output that views the other is replayed on the wrong base
Known: https://github.com/pytorch/pytorch/issues/198095
Scripted: `share_inputs` in `fuzz/generator/surround/aliases.py`
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        x *= 1
        return y.unsqueeze(0)


def get_inputs():
    x = torch.ones(2)
    y = x[1:2]
    return [x, y]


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
