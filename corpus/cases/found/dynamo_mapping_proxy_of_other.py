"""dynamo:eager 2.16.0: dataclasses.Field(1, 1, 1, 1, 1, compare=1, metadata=x, ... crashes: AttributeError: 'Tensor' object has no attribute 'keys'

Project: torch.compile
Kind: bug
Blame: VariableBuilder.wrap_mapping_proxy
Cause: A mapping proxy is asked for `keys`, which what it wraps need not have
Seen: 2.16.0
"""

import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = dataclasses.Field(1, 1, 1, 1, 1, compare=1, metadata=x, kw_only=x)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
