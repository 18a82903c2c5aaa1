"""dynamo:eager 2.16.0: f'{copy.deepcopy(C1(1))!r}' crashes: AttributeError: 'C1' object has no attribute 'value'

Project: torch.compile
Kind: bug
Blame: Dynamo: f-strings
Cause: `!r` of a copied dataclass calls the real `__repr__` on an object without its attributes
Seen: 2.16.0
"""

import copy
import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @dataclasses.dataclass(slots=1)
    class C1:
        value: object

    @compile
    def f(x):
        v1 = f'{copy.deepcopy(C1(1))!r}'
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
