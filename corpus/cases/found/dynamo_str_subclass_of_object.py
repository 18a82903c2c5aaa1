"""dynamo:eager 2.16.0: C2().apply(C1) crashes: AsPythonConstantNotImplementedError: UnspecializedNNModuleVariable(C2) is not a constant

Project: torch.compile
Kind: bug
Blame: SideEffects.get_example_value
Cause: Building a subclass of `str` from an object takes that object for a constant
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(str):
        pass

    class C2(torch.nn.Module):
        pass

    @compile
    def f(x):
        v1 = C2().apply(C1)
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
