"""dynamo:eager 2.16.0: C1(1).value *= -1: v1 is 'tensor([-1., 2.])', expected 'tensor([ 1., -2.])'

Project: torch.compile
Kind: bug
Blame: StringFormatVariable
Cause: An f-string is formatted after the graph has run, so it shows a later write to its tensor
Seen: 2.16.0
Ordinary: yes
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            self.value = x

    @compile
    def f(x):
        v1 = f'{x}'
        C1(1).value *= -1
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
