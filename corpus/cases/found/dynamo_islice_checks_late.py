"""dynamo:eager 2.16.0: itertools.islice(1, -1) in a try crashes: UnboundLocalError: cannot access local variable 'v2' where it is not associated with a value

Project: torch.compile
Kind: bug
Blame: polyfills.itertools.islice
Cause: `islice` does not check its arguments when it is called, so the handler of its error never runs
Seen: 2.16.0
"""

import itertools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        -x + 1
        try:
            v1 = itertools.islice(1, -1)
        except ValueError:
            v2 = 1
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
