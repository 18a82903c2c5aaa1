"""dynamo:eager 2.16.0: C1.__getattribute__(C2, 'value') crashes: NotImplementedError: from user code:

Project: torch.compile
Kind: bug
Blame: UserDefinedClassVariable.const_getattr
Cause: `C.__getattribute__(D, name)` of a slot ends in an internal `NotImplementedError`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:
        pass

    class C2:
        __slots__ = ('value',)

    @compile
    def f(x):
        v1 = C1.__getattribute__(C2, 'value')
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
