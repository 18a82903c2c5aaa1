"""inductor 2.13.0+cpu: sub + amin (int64, strided) gives 0, expected -9223372036854775808

Project: torch.compile
Kind: doubtful
Blame: CppOverrides
Cause: Integer negation overflows in C++, where that is undefined; eager wraps
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return (x - x - y).amin()


def get_inputs():
    return [torch.ones(4, dtype=torch.int64)[::2], torch.tensor([0, -9223372036854775808])]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
