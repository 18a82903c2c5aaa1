"""dynamo:eager 2.16.0: fn1(v1=1).throw(C1) in a try crashes: TypeError: Expected an exception type or instance, got type

Project: torch.compile
Kind: bug
Blame: LocalGeneratorObjectVariable._setup_exception
Cause: The `TypeError` of `throw` with no exception ends the compile, although the program catches it
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:
        pass

    @compile
    def f(x):

        def fn1(v1):
            yield from 1
        try:
            v2 = fn1(v1=1).throw(C1)
        except Exception:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
