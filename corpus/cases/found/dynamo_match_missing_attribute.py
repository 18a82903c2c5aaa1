"""dynamo:eager 2.16.0: match OrderedDict(): v2 is 1, expected None

Project: torch.compile
Kind: bug
Blame: getattr of an OrderedDict
Cause: An attribute that an `OrderedDict` lacks is taken to exist, so a class pattern matches
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        match collections.OrderedDict():
            case dict(value=v1):
                v2 = 1
            case _:
                v2 = None
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
