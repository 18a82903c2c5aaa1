"""dynamo:eager 2.16.0: x.as_subclass(C1).data crashes: AssertionError: source must be None for ValueMutationNew/AttributeMutationNew

Project: torch.compile
Kind: bug
Blame: TensorVariable.__init__
Cause: `.data` of a tensor subclass fails an assertion about its source
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.Tensor):
        pass

    @compile
    def f(x):
        v1 = x.as_subclass(C1).data
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
