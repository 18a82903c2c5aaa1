"""inductor 2.13.0+cpu: mul + to + amax + sub (int64, float scalar, keepdim, to integer) gives dtype float32, expected int64

Project: torch.compile
Kind: bug
Blame: joint_graph.mul_softmax_pattern
Cause: The pattern also matches a cast to an integer type, and gives floats
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = (x * 1.0).to(torch.int64)
        return a - a.amax(keepdim=True)


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
