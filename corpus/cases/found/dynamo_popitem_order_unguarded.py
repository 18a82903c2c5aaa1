"""dynamo:eager 2.16.0: v1.popitem(), called again crashes: KeyError: None

Project: torch.compile
Kind: bug
Blame: Dynamo: dict.popitem
Cause: `popitem` does not guard the keys, so a second call pops the same one
Seen: 2.16.0
Ordinary: yes
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = {1: 1, None: 1}

    @compile
    def f(x, v1):
        v2 = v1.popitem()
        return (x + 1, v2)
    y, v2 = f(x, v1)
    y, v2 = f(x, v1)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
