"""dynamo:eager 2.16.0: UserList().extend(other=torch.tensor(1)) in a try crashes: AssertionError: Can't unpack scalar tensors.

Project: torch.compile
Kind: bug
Blame: TensorVariable.unpack_var_sequence
Cause: Iterating over a 0-dim tensor fails an assertion, where Python raises a `TypeError` that is caught
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = collections.UserList().extend(other=torch.tensor(1))
        except TypeError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
