"""dynamo:eager 2.16.0: v4.pop() crashes: UnboundLocalError: cannot access local variable 'v5' where it is not associated with a value

Project: torch.compile
Kind: bug
Blame: BuiltinVariable.call_vars
Cause: `vars` of a function that `contextmanager` has wrapped lacks `__wrapped__`
Seen: 2.16.0
"""

import contextlib
import copy
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):

        @contextlib.contextmanager
        def fn1(v1, /, *args, **kwargs):
            pass
        v2 = vars(fn1)
        v3 = copy.deepcopy(x)
        v4 = list(v2)
        while v4:
            v5 = v4.pop()
        return (x + 1, v5)
    y, v5 = f(x)
    yield (v5,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
