"""dynamo:eager 2.16.0: a function, called again: v2 is a Tensor, expected 1

Project: torch.compile
Kind: bug
Blame: Dynamo: guards
Cause: A global that is the same tensor as an argument is not guarded, so its next value is never seen
Seen: 2.16.0
Ordinary: yes
"""

import torch


def run(compile):
    global v1
    x = torch.tensor([1.0, -2.0])
    v1 = x

    @compile
    def f(x):
        v2 = v1
        return (x + 1, v2)
    y, v2 = f(x)
    v1 = 1
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
