"""dynamo:eager 2.16.0: C1(C1).value.__ge__(1, 1): v1 is True, expected a NotImplementedType

Project: torch.compile
Kind: bug
Blame: UserDefinedClassVariable.call_method
Cause: `C.__ge__(a, b)` compares its arguments, where the inherited method gives `NotImplemented`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            self.value = value

    @compile
    def f(x):
        v1 = C1(C1).value.__ge__(1, 1)
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
