"""dynamo:eager 2.16.0: zip(strict=UserString(1)) crashes: AsPythonConstantNotImplementedError: UserDefinedObjectVariable(UserString) is not a constant

Project: torch.compile
Kind: bug
Blame: ZipVariable.create
Cause: The `strict` of `zip` is taken for a constant
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = zip(strict=collections.UserString(1))
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
