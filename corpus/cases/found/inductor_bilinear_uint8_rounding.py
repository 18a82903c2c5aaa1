"""inductor 2.13.0+cpu: upsample_bilinear2d (uint8) gives 0, expected 1

Project: torch.compile
Kind: doubtful
Blame: decomposition of upsample_bilinear2d
Cause: Interpolation of uint8 rounds a half down, where eager rounds it up
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.interpolate(x, size=(1, 1), mode="bilinear")


def get_inputs():
    return [torch.tensor([[[[0, 1]]]], dtype=torch.uint8)]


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
