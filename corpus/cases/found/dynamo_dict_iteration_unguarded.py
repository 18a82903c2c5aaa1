"""dynamo:eager 2.16.0: (*v1,), called again: v2[0] is 1, expected missing

Project: torch.compile
Kind: bug
Blame: unpacking a dict
Cause: Unpacking a dict argument does not guard its keys, so a later call gets the old ones
Seen: 2.16.0
Ordinary: yes
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = {1: 1}

    @compile
    def f(x, v1):
        v2 = (*v1,)
        return (x + 1, v2)
    y, v2 = f(x, v1)
    v3 = v1.popitem()
    y, v2 = f(x, v1)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
