"""dynamo:eager 2.16.0: 1 % UserString(x) crashes: RecursionError: maximum recursion depth exceeded

Project: torch.compile
Kind: bug
Blame: Dynamo: `%`
Cause: `%` with a `UserString` of a tensor recurses without end
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = 1 % collections.UserString(x)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
