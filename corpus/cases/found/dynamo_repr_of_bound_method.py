"""dynamo:eager 2.16.0: repr(C1.make) crashes: AsPythonConstantNotImplementedError: UserMethodVariable(...) is not a constant

Project: torch.compile
Kind: bug
Blame: BaseUserFunctionVariable.tp_repr_impl
Cause: `repr` of a bound method takes it for a constant
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        @classmethod
        def make(cls, item=1):
            pass

    @compile
    def f(x):
        v1 = repr(C1.make)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
