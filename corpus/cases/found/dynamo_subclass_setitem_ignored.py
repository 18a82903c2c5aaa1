"""dynamo:eager 2.16.0: x.as_subclass(C1)[1] = x crashes: TorchRuntimeError: RuntimeError: expand: the requested shape has too few dimensions!

Project: torch.compile
Kind: bug
Blame: TensorVariable.method___setitem__
Cause: The `__setitem__` of a tensor subclass is passed over
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.Tensor):

        def __setitem__(self, key, item):
            pass

    @compile
    def f(x):
        x.as_subclass(C1)[1] = x
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
