"""inductor 2.13.0+cpu: mul + amax + sub (alpha, float scalar, keepdim) gives 0.0, expected 0.5

Project: torch.compile
Kind: bug
Blame: pattern_matcher._TargetArgsExpr._match
Cause: A pattern matches a call with a keyword that it does not declare, so `alpha` is lost in a scaled softmax and in `mm` plus `add`
Seen: 2.13.0
Ordinary: yes
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = x * y
        return a.sub(a.amax(keepdim=True), alpha=0.5)


def get_inputs():
    return [torch.ones(1), torch.ones(1)]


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
