"""dynamo:eager 2.16.0: v1 | v1 crashes: AssertionError: frozenset not in co_names

Project: torch.compile
Kind: bug
Blame: PyCodegen.create_load_global
Cause: Rebuilding a frozenset of tensors loads a name that the code object lacks
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = frozenset(x)

    @compile
    def f(x, v1):
        v2 = v1 | v1
        return (x + 1, v2)
    y, v2 = f(x, v1)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
