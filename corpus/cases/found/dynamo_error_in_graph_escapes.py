"""dynamo:eager 2.16.0: 1 & x in a try crashes: NotImplementedError: "bitwise_and_cpu" not implemented for 'Float'

Project: torch.compile
Kind: limitation
Blame: Dynamo: exceptions
Cause: An error that an op raises while the graph runs passes the `except` around it
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = 1 & x
        except NotImplementedError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
