"""inductor 2.13.0+cpu: mul (float64, 0-dim, float scalar, in place, weights) leaves a buffer with 1.0, expected 0.5

Project: torch.compile
Kind: bug
Blame: AOTAutograd
Cause: A write to a 0-dim float64 buffer is lost
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.tensor(1.0, dtype=torch.float64))

    def forward(self, x):
        self.buf.mul_(0.5)
        return x


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    reference = Model().eval()
    reference(*get_inputs())
    compiled(*get_inputs())
    expected, actual = reference.buf, model.buf
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.2e-16, equal_nan=True)
