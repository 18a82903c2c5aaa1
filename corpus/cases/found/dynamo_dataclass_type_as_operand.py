"""dynamo:eager 2.16.0: x.__le__(C1) crashes: AttributeError: type object 'C1' has no attribute 'value'

Project: torch.compile
Kind: bug
Blame: TensorVariable.call_method
Cause: A dataclass itself, as a tensor's operand, is read as if it were an instance
Seen: 2.16.0
"""

import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @dataclasses.dataclass()
    class C1:
        value: object

    @compile
    def f(x):
        v1 = x.__le__(C1)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
