"""dynamo:eager 2.16.0: vars(functools.wraps(x))[1] = True crashes: NotImplementedError: from user code:

Project: torch.compile
Kind: bug
Blame: FunctoolsPartialVariable.tp_getattro_impl
Cause: `vars` of a `partial` ends in an internal `NotImplementedError`
Seen: 2.16.0
"""

import functools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        vars(functools.wraps(x))[1] = True
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
