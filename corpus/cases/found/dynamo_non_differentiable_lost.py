"""dynamo:eager 2.16.0: (lambda item=x: C1.apply(item, 1))(): v2.requires_grad is True, expected False

Project: torch.compile
Kind: bug
Blame: AutogradFunctionApplyVariable
Cause: An output that `mark_non_differentiable` marks still requires a gradient
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.autograd.Function):

        def forward(ctx, item, other):
            ctx.mark_non_differentiable((item := (item + 1)))
            return item

    @compile
    def f(x):
        v1 = x.requires_grad_()
        v2 = (lambda item=x: C1.apply(item, 1))()
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
