"""dynamo:eager 2.16.0: {C1(1) for v2 in [1]} crashes: AttributeError: 'C1' object has no attribute 'value'

Project: torch.compile
Kind: bug
Blame: Dynamo: rebuilding sets and dicts
Cause: An object is hashed as a key before its attributes have been set
Seen: 2.16.0
"""

import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @dataclasses.dataclass(unsafe_hash=1)
    class C1:
        value: object

    @compile
    def f(x):
        v1 = {C1(1) for v2 in [1]}
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
