"""dynamo:eager 2.16.0: callable(C1), called again: v1 is True, expected False

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_callable
Cause: `callable` of a captured class is not guarded, so the answer goes stale
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.Tensor):
        pass

    @compile
    def f(x):
        v1 = callable(C1)
        return (x + 1, v1)
    y, v1 = f(x)
    C1 = {}
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
