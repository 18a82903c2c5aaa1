"""dynamo:eager 2.16.0: del v1.value, called again crashes: KeyError: 'value'

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_delattr
Cause: `del` of an attribute does not guard that it exists, so a second call does not raise `AttributeError`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            self.value = 1

    class C2(C1):
        pass
    v1 = C2(1)

    @compile
    def f(x, v1):
        del v1.value
        return x + 1
    y = f(x, v1)
    yield ()
    try:
        f(x, v1)
    except AttributeError:
        pass


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
