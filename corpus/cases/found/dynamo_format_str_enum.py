"""dynamo:eager 2.16.0: with fn1() as v3 crashes: AssertionError: Cannot construct `ConstantVariable` for value of type <enum 'C1'>.

Project: torch.compile
Kind: bug
Blame: ConstantVariable.__init__
Cause: Formatting a `StrEnum` makes a constant of a type that constants refuse
Seen: 2.16.0
"""

import contextlib
import enum
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(enum.StrEnum):
        B = 'b'

    @compile
    def f(x):

        @contextlib.contextmanager
        def fn1(*, v1=C1.B):
            yield 1
            v2 = f'{v1:s}'
        with fn1() as v3:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
