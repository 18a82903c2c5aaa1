"""dynamo:eager 2.16.0: x.size(1) in a try crashes: IndexError: tuple index out of range

Project: torch.compile
Kind: bug
Blame: TensorVariable._method_size_stride
Cause: The `IndexError` of `size(dim)` ends the compile, although the program catches it
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = x.size(1)
        except Exception:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
