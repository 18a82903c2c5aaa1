"""dynamo:eager 2.16.0: C1(1) crashes: TypeError: Expected 2 arguments, got 1

Project: torch.compile
Kind: bug
Blame: rebuilding a named tuple
Cause: A named tuple is rebuilt with `_make`, which fails if the class overrides `__len__`
Seen: 2.16.0
"""

import typing
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(typing.NamedTuple):
        value: object
        other: object = 1

        def __len__(self):
            return 1

    @compile
    def f(x):
        v1 = C1(1)
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
