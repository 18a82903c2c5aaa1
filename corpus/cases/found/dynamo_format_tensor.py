"""dynamo:eager 2.16.0: format(x) crashes: AsPythonConstantNotImplementedError: TensorVariable() is not a constant

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_format
Cause: `format` of a tensor takes it for a constant
Seen: 2.16.0
Ordinary: yes
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = format(x)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
