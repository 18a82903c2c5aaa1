"""dynamo:eager 2.16.0: C2(1).value: v1[0] is a list, expected 1

Project: torch.compile
Kind: bug
Blame: SuperVariable.call_method
Cause: An inherited `__getattribute__` is applied twice
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            self.value = 1

        def __getattribute__(self, name):
            found = super().__getattribute__(name)
            return [found] if name == 'value' else found

    class C2(C1):
        pass

    @compile
    def f(x):
        v1 = C2(1).value
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
