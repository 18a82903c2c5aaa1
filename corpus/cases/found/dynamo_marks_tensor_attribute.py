"""dynamo:eager 2.16.0: vars(v1.value): v2[0] is a tuple, expected missing

Project: torch.compile
Kind: doubtful
Blame: mark_static_input
Cause: A module's tensor is left with a private attribute of Dynamo's, which `vars` shows
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(torch.nn.Module):
        pass
    v1 = C1()
    v1.value = x

    @compile
    def f(x, v1):
        v2 = vars(v1.value)
        return (x + 1, v2)
    y, v2 = f(x, v1)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
