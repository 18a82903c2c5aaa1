"""dynamo:eager 2.16.0: C1(1).other crashes: ObservedTypeError: raised exception TypeError("'int' object is not callable")

Project: torch.compile
Kind: bug
Blame: polyfills.itertools.dropwhile
Cause: `dropwhile` rejects a predicate that Python never calls, and its error ends the compile
Seen: 2.16.0
"""

import functools
import itertools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            pass

        @functools.cached_property
        def other(self):
            pass

    @compile
    def f(x):
        -x + 1
        v1 = itertools.dropwhile(1, {})
        v2 = C1(1).other
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
