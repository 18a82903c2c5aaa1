"""dynamo:eager 2.16.0: fn1.cache_info(): v3[1] is 0, expected 1

Project: torch.compile
Kind: limitation
Blame: WrapperUserFunctionVariable.call_function
Cause: `lru_cache` is traced through, as a warning says
Seen: 2.16.0
"""

import functools
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):

        @functools.lru_cache
        def fn1(v1=1):
            pass
        v2 = fn1()
        v3 = fn1.cache_info()
        return (x + 1, v3)
    y, v3 = f(x)
    yield (v3,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    expected = [repr(seen) for seen in run(lambda f: f)]
    actual = [repr(seen) for seen in run(compile)]
    assert actual == expected, f"{actual}, expected {expected}"
