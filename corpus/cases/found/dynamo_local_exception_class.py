"""dynamo:eager 2.16.0: C1() crashes: AttributeError: module 'opsift_python' has no attribute 'C1'

Project: torch.compile
Kind: bug
Blame: UserDefinedExceptionClassVariable.call_function
Cause: An exception class that is defined in the function is looked for among the module's globals
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):

        class C1(Exception):
            pass
        v1 = C1()
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
