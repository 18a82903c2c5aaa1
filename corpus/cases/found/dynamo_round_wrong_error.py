"""dynamo:eager 2.16.0: type(error) in a try: v2 is class AttributeError, expected class TypeError

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_round
Cause: `round` of an object without `__round__` raises `AttributeError`, and not `TypeError`
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = round(collections.UserList())
        except Exception as error:
            v2 = type(error)
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
