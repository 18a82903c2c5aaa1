"""dynamo:eager 2.16.0: f"{f'{x}'!r}": v1 is '<str object at 0x...>', expected "'tensor([ 1., -2.])'\"

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_repr
Cause: `repr` of an f-string that holds a tensor gives `<str object at ...>`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = f"{f'{x}'!r}"
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
