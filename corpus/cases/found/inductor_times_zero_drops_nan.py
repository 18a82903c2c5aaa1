"""inductor 2.13.0+cpu: mul (NaN or infinite input, scalar) gives 0.0, expected nan

Project: torch.compile
Kind: doubtful
Blame: UniformValueConstantFolder
Cause: `x * 0` is folded to 0, also for NaN
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x * 0


def get_inputs():
    return [torch.tensor([torch.nan])]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
