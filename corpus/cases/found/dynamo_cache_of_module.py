"""dynamo:eager 2.16.0: functools.cache(C1()) crashes: AttributeError: __wrapped__

Project: torch.compile
Kind: bug
Blame: VariableBuilder._wrap
Cause: `functools.cache` of a module is asked for `__wrapped__` before it has one
Seen: 2.16.0
"""

import functools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.nn.Module):
        pass

    @compile
    def f(x):
        v1 = functools.cache(C1())
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
