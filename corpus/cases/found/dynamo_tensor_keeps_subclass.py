"""dynamo:eager 2.16.0: torch.tensor(x.as_subclass(C1)): v1 is a C1, expected a Tensor

Project: torch.compile
Kind: bug
Blame: TorchInGraphFunctionVariable.call_function
Cause: `torch.tensor` of a subclass gives that subclass
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.Tensor):
        pass

    @compile
    def f(x):
        v1 = torch.tensor(x.as_subclass(C1))
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
