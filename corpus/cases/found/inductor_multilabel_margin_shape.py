"""inductor 2.16.0: multilabel_margin_loss (float32, mixed dtypes, reduction) gives shape (1,), expected ()

Project: torch.compile
Kind: bug
Blame: decompositions.multilabel_margin_loss_forward
Cause: The loss of one sample without a reduction gets a batch dim
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = torch.ops.aten.multilabel_margin_loss.default(x, y, 0)
        return a


def get_inputs():
    return [torch.ones(1), torch.zeros(1, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
