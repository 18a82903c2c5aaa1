"""inductor 2.13.0+cpu: upsample_nearest2d gives 0.0, expected 1.0

Project: torch.compile
Kind: bug
Blame: decompositions._compute_upsample_nearest_indices
Cause: When the output has the input's size, eager copies it, and the decomposition still applies the scale
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.interpolate(x, scale_factor=(1.25, 1.25))


def get_inputs():
    return [torch.tensor([[[[0.0, 1.0]]]])]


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
