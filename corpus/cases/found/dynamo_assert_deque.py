"""dynamo:eager 2.16.0: assert v1, 1 crashes: NotImplementedError: argument of type: <class 'collections.deque'>

Project: torch.compile
Kind: bug
Blame: symbolic_convert.generic_jump
Cause: `assert` of a deque that holds a tensor hands the deque to the graph
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = collections.deque()
        v1.appendleft(x)
        assert v1, 1
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
