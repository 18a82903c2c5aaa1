"""inductor 2.13.0+cpu: slice + clone + copy (in place) gives 7.0, expected 8.0

Project: torch.compile
Kind: bug
Blame: reinplace.can_inplace
Cause: A scatter or an `index_put` is made in place although its source overlaps its destination
Known: https://github.com/pytorch/pytorch/issues/197829
Scripted: `update_from_itself` in `fuzz/generator/ops/writes.py`
Seen: 2.16.0
Needs: AVX2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        x[1:] = x[:-1].clone()
        return x


def get_inputs():
    return [torch.arange(10).float()]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=1.9e-06, equal_nan=True)
