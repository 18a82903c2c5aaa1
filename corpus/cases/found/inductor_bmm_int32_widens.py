"""inductor 2.13.0+cpu: bmm (int32) gives dtype int64, expected int32

Project: torch.compile
Kind: bug
Blame: decomposition.bmm
Cause: A `bmm` with one column is decomposed into a sum, which widens int32
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.bmm(x, y)


def get_inputs():
    return [torch.ones(1, 2, 2, dtype=torch.int32), torch.ones(1, 2, 1, dtype=torch.int32)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
