"""dynamo:eager 2.16.0: v1.__ror__(v1): v2 is a Counter, expected a dict

Project: torch.compile
Kind: bug
Blame: UserDefinedObjectVariable.nb_or_impl
Cause: A dict subclass's inherited `__ror__` gives the subclass, and not a dict
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = collections.Counter()
        v2 = v1.__ror__(v1)
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
