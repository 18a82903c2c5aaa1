"""dynamo:eager 2.16.0: isinstance(1, C1) crashes: AsPythonConstantNotImplementedError: UserDefinedTupleVariable(C1) is not a constant

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_isinstance
Cause: A subclass of `tuple`, as the classes of `isinstance`, is taken for a constant
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(tuple):
        pass
    v1 = C1()

    @compile
    def f(x):
        v2 = isinstance(1, C1)
        return x + 1
    C1 = v1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
