"""dynamo:eager 2.16.0: namedtuple(1, types.SimpleNamespace(value=C1()).value) in a try crashes: ValueError: Type names and field names must be valid identifiers: '1'

Project: torch.compile
Kind: bug
Blame: CollectionsNamedTupleFunction.call_function
Cause: The `ValueError` of `namedtuple` ends the compile, although the program catches it
Seen: 2.16.0
"""

import collections
import types
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(str):
        pass

    @compile
    def f(x):
        try:
            v1 = collections.namedtuple(1, types.SimpleNamespace(value=C1()).value)
        except Exception:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
