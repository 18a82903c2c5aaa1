"""dynamo:eager 2.16.0: operator.contains(C1(tuple(x)).value, 1): v1 is a Tensor, expected True

Project: torch.compile
Kind: bug
Blame: polyfills: `in`
Cause: `in` over tensors gives a tensor, and not a bool
Seen: 2.16.0
"""

import dataclasses
import operator
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @dataclasses.dataclass()
    class C1:
        value: object

    @compile
    def f(x):
        v1 = operator.contains(C1(tuple(x)).value, 1)
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
