"""dynamo:eager 2.16.0: v1.elements() crashes: NotImplementedError: Cannot create guard on TempLocalSource - this is an internal Dynamo bug. Please file an issue on GitHub.

Project: torch.compile
Kind: bug
Blame: Dynamo: TempLocalSource
Cause: Returning `Counter.elements()` asks for a guard on a temporary
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = collections.Counter()
        v2 = v1.elements()
        return (x + 1, v1, v2)
    y, v1, v2 = f(x)
    yield (v1, v2)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
