"""inductor 2.13.0+cpu: multi_margin_loss (float32, mixed dtypes, NaN or infinite input) gives nan, expected 0.0

Project: torch.compile
Kind: doubtful
Blame: multi_margin_loss
Cause: The decomposition of `multi_margin_loss` passes on a NaN that eager drops
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.ops.aten.multi_margin_loss.default(x, y)


def get_inputs():
    return [torch.full((2,), torch.nan), torch.ones(1, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
