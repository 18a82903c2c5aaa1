"""dynamo:eager 2.16.0: C1(fn1) in a try crashes: ValueError: <function run.<locals>.f.<locals>.fn1 at 0x7f809e038c20> is not a valid run.<locals>.C1

Project: torch.compile
Kind: bug
Blame: UserDefinedClassVariable.call_function
Cause: The `ValueError` of an enum's lookup of a function ends the compile, although the program catches it
Seen: 2.16.0
"""

import enum
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(enum.Enum):
        B = 1

    @compile
    def f(x):

        def fn1(v1):
            pass
        try:
            v2 = C1(fn1)
        except ValueError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
