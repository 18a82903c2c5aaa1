"""dynamo:eager 2.16.0: {'b': []}['b'] += x crashes: TorchRuntimeError: TypeError: 'immutable_list' object does not support mutation. If you are attempting to modify the kwargs or ...

Project: torch.compile
Kind: bug
Blame: Dynamo: `+=`
Cause: `list += tensor` is put into the graph, where the list is immutable
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        {'b': []}['b'] += x
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
