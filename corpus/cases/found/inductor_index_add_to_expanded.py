"""inductor 2.13.0+cpu: full + expand + index_add (dtype, scalar, strided) gives 3.0, expected 2.0

Project: torch.compile
Kind: bug
Blame: reinplace.can_inplace
Cause: `index_add` is made in place on an expanded constant, whose rows share memory
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, i, x):
        a = torch.full((1, 1, 1, 1), 1, dtype=torch.float32).expand(2, -1, -1, 1, -1)
        return a.index_add(3, i, x)


def get_inputs():
    return [torch.zeros(1, dtype=torch.int64), torch.ones(2, 1, 1, 1, 1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.1e-06, equal_nan=True)
