"""dynamo:eager 2.16.0: torch.tensor(deque()) crashes: NotImplementedError: argument of type: <class 'collections.deque'>

Project: torch.compile
Kind: bug
Blame: TorchInGraphFunctionVariable.call_function
Cause: An argument that FX cannot hold, such as a deque, ends the compile instead of breaking the graph
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = torch.tensor(collections.deque())
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
