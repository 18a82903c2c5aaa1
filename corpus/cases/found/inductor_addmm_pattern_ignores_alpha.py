"""inductor 2.13.0+cpu: mm + add (alpha, float scalar) gives 2.0, expected 3.0

Project: torch.compile
Kind: bug
Blame: post_grad.addmm
Cause: `mm` and `add` are fused into `addmm` without the `alpha` of the `add`
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return torch.mm(x, y).add(z, alpha=2.0)


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1, 2), torch.ones(1)]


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
