"""dynamo:eager 2.16.0: @functools.lru_cache crashes: TorchRuntimeError: TypeError: BooleanAtom not allowed in this context.

Project: torch.compile
Kind: bug
Blame: Dynamo: symbolic ints
Cause: A dynamic int that is divided by `True` hands SymPy a boolean
Seen: 2.16.0
"""

import functools
import types
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = types.SimpleNamespace(value=1)

    @compile
    def f(x, v1):
        v2 = v1.value // True

        @functools.lru_cache
        def fn1(v3, other=1):
            pass
        return (x + 1, v2)
    y, v2 = f(x, v1)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager,switches=all_dynamic
    import torch._dynamo.config
    torch._dynamo.config.assume_static_by_default = False
    compile = torch.compile(backend="eager")
    list(run(compile))
