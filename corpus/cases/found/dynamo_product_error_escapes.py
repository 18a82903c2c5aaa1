"""dynamo:eager 2.16.0: itertools.product(repeat=-1) in a try crashes: ValueError: repeat argument cannot be negative

Project: torch.compile
Kind: bug
Blame: ItertoolsVariable.call_function
Cause: The `ValueError` of `product(repeat=-1)` ends the compile, although the program catches it
Seen: 2.16.0
"""

import itertools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = itertools.product(repeat=-1)
        except ValueError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
