"""dynamo:eager 2.16.0: OrderedDict().move_to_end(key=1) in a try crashes: IndexError: list index out of range

Project: torch.compile
Kind: bug
Blame: OrderedDictVariable.move_to_end
Cause: `move_to_end` does not take `key` as a keyword
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = collections.OrderedDict().move_to_end(key=1)
        except KeyError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
