"""dynamo:eager 2.16.0: hasattr(C2({}), 'other'): v1 is False, expected True

Project: torch.compile
Kind: bug
Blame: UserDefinedObjectVariable.tp_getattro_impl
Cause: Reading an empty slot does not fall back on `__getattr__`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):

        class C1:

            def __init__(self, value):
                pass

        class C2(C1):

            def __getattr__(self, name):
                pass
            __slots__ = ('other',)
        v1 = hasattr(C2({}), 'other')
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
