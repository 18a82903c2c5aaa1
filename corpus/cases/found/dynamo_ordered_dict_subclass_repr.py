"""dynamo:eager 2.16.0: repr(C1()): v1 is 'OrderedDict()', expected 'C1()'

Project: torch.compile
Kind: bug
Blame: Dynamo: OrderedDict
Cause: `repr` of a subclass of `OrderedDict` names the base class
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(collections.OrderedDict):
        pass

    @compile
    def f(x):
        v1 = repr(C1())
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
