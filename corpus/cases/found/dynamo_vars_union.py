"""dynamo:eager 2.16.0: vars(C1()) | {} crashes: AttributeError: 'SideEffectsProxyDict' object has no attribute 'copy'

Project: torch.compile
Kind: bug
Blame: ConstDictVariable.dict_copy
Cause: The stand-in for an object's `__dict__` has no `copy`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:
        pass

    @compile
    def f(x):
        v1 = vars(C1()) | {}
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
