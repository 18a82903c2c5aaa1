"""dynamo:eager 2.16.0: raise KeyError() from error in a try crashes: UnboundLocalError: cannot access local variable 'v2' where it is not associated with a value

Project: torch.compile
Kind: bug
Blame: UserDefinedClassVariable.call_function
Cause: `functools.partial` takes what is not callable, so the handler of its error never runs
Seen: 2.16.0
"""

import functools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        -x + 1
        try:
            try:
                v1 = functools.partial(1)
            except TypeError as error:
                raise KeyError() from error
        except KeyError:
            v2 = 1
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
