"""inductor 2.13.0+cpu: floor_divide (float scalar) gives 10.0, expected 9.0

Project: torch.compile
Kind: bug
Blame: lowering.div_mode
Cause: Float `//` takes the floor of a rounded quotient
Known: https://github.com/pytorch/pytorch/issues/197895
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x // 0.1


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.1e-06, equal_nan=True)
