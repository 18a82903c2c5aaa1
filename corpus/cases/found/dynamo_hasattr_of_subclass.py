"""dynamo:eager 2.16.0: hasattr(x.as_subclass(C1), 'value'): v1 is False, expected True

Project: torch.compile
Kind: bug
Blame: TensorVariable.call_obj_hasattr
Cause: `hasattr` and `getattr` with a default miss a class attribute of a tensor subclass
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.Tensor):
        value = calls = 1

    @compile
    def f(x):
        v1 = hasattr(x.as_subclass(C1), 'value')
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
