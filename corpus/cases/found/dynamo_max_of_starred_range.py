"""dynamo:eager 2.16.0: max(*range(2)): v1 is 2, expected 1

Project: torch.compile
Kind: bug
Blame: Dynamo: a range as `*args`
Cause: `max(*range(2))` gives 2
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = max(*range(2))
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
