"""inductor 2.16.0: linspace (int64, dtype, float scalar) gives 3, expected 2

Project: torch.compile
Kind: bug
Blame: _refs.linspace
Cause: For an integer dtype eager truncates the ends first, and the decomposition does not
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self):
        return torch.linspace(0, 4.7, 4, dtype=torch.int64)


def get_inputs():
    return []


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    wide = [x.double() if x.is_floating_point() else x for x in get_inputs()]
    exact = Model().eval().double()(*wide)
    if not torch._dynamo.utils.same(expected, actual, fp64_ref=exact, equal_nan=True):
        torch.testing.assert_close(actual, expected, equal_nan=True)
