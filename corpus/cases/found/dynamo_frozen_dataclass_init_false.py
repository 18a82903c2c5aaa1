"""dynamo:eager 2.16.0: x.__ifloordiv__(C2(1)) crashes: TypeError: run.<locals>.C1.__init__() takes 2 positional arguments but 3 were given

Project: torch.compile
Kind: bug
Blame: FrozenDataClassVariable.as_proxy
Cause: A frozen dataclass is rebuilt with its `init=False` fields as arguments
Seen: 2.16.0
"""

import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @dataclasses.dataclass(frozen=1)
    class C1:
        value: object
        other: object = dataclasses.field(default=1, init=False)

    class C2(C1):
        pass

    @compile
    def f(x):
        v1 = x.__ifloordiv__(C2(1))
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
