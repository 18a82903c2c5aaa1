"""inductor 2.13.0+cpu: any (uint8) gives dtype bool, expected uint8

Project: torch.compile
Kind: bug
Blame: lowering.reduce_any
Cause: `any` of uint8 gives bool, where eager keeps uint8
Known: https://github.com/pytorch/pytorch/issues/198081
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.any(0)


def get_inputs():
    return [torch.ones(1, dtype=torch.uint8)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
