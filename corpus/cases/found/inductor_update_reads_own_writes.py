"""inductor 2.13.0+cpu: index_put + roll + add (in place) gives 3.0, expected 2.0

Project: torch.compile
Kind: bug
Blame: Scheduler
Cause: After `index_put_`, an update of the input reads elements that it has just written
Known: https://github.com/pytorch/pytorch/issues/198270
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, y):
        x[i] = y
        x += x.roll((1,))
        return x


def get_inputs():
    return [torch.ones(1, 2), torch.zeros(1, dtype=torch.int64), torch.ones(2)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.8e-07, equal_nan=True)
