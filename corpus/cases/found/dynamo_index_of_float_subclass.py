"""dynamo:eager 2.16.0: x[C1()] crashes: IndexError: only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are valid indices (got float)

Project: torch.compile
Kind: bug
Blame: Dynamo: tensor indexing
Cause: The `__index__` of a subclass of `float` is passed over
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(float):

        def __index__(self):
            return 1

    @compile
    def f(x):
        v1 = x[C1()]
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
