"""dynamo:eager 2.16.0: fn1(*[1]) crashes: AttributeError: 'Tensor' object has no attribute 'conjugate'

Project: torch.compile
Kind: bug
Blame: polyfills.radians
Cause: `math.radians` of a tensor gives a tensor, and not a float
Seen: 2.16.0
"""

import math
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):

        def fn1(v1, other=1):
            v2 = math.radians(list(x).pop()).conjugate()
        v3 = fn1(*[1])
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
