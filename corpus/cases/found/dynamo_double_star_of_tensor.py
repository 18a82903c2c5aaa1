"""dynamo:eager 2.16.0: C1().setdefault(**torch.ones(1, 2)) crashes: AsPythonConstantNotImplementedError: TensorVariable() is not a constant

Project: torch.compile
Kind: bug
Blame: InstructionTranslatorBase.CALL_FUNCTION_EX
Cause: `**` of what has no string keys ends in an internal error, and not in a `TypeError`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(dict):
        pass

    @compile
    def f(x):
        C1().setdefault(**torch.ones(1, 2))
        return x + 1
    try:
        f(x)
    except TypeError:
        yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
