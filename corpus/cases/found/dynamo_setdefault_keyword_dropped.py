"""dynamo:eager 2.16.0: v1.setdefault(1, default=1): v1[0][1] is None, expected 1

Project: torch.compile
Kind: bug
Blame: ConstDictVariable.dict_setdefault
Cause: `OrderedDict.setdefault` drops a `default` that is given as a keyword
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = collections.OrderedDict()
        v2 = v1.setdefault(1, default=1)
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
