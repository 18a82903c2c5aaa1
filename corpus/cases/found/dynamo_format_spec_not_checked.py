"""dynamo:eager 2.16.0: format(1, 1) in a try crashes: UnboundLocalError: cannot access local variable 'v2' where it is not associated with a value

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_format
Cause: `format` takes a number as its format spec, so the handler of its error never runs
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        -x + 1
        try:
            v1 = format(1, 1)
        except TypeError:
            v2 = 1
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
