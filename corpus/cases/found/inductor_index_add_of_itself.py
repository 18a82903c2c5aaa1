"""inductor 2.13.0+cpu: index_add gives 8.0, expected 7.0

Project: torch.compile
Kind: bug
Blame: reinplace_inplaceable_ops
Cause: `index_add` is made in place although its source is its destination
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        a = x.index_add(0, i, x)
        return a.index_add(0, j, a)


def get_inputs():
    return [torch.ones(2, 2), torch.ones(2, dtype=torch.int64), torch.ones(2, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.5e-05, equal_nan=True)
