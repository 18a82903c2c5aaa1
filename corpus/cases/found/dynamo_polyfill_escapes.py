"""dynamo:eager 2.16.0: operator.itemgetter(1): v1 is a function, expected a itemgetter

Project: torch.compile
Kind: bug
Blame: PolyfilledFunctionVariable.call_function
Cause: `itemgetter`, `attrgetter` and their like are returned as Dynamo's own stand-in functions
Seen: 2.16.0
"""

import operator
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = operator.itemgetter(1)
        return (x + 1, v1)
    y, v1 = f(x)
    yield (v1,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
