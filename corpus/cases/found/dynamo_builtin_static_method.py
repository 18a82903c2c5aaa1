"""dynamo:eager 2.16.0: v1.maketrans crashes: AttributeError: 'builtin_function_or_method' object has no attribute '__func__'

Project: torch.compile
Kind: bug
Blame: StaticMethodVariable.tp_descr_get_impl
Cause: A static method that is written in C, such as `str.maketrans`, is asked for `__func__`
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        v1 = "<class 'opsift_python.run.<locals>.C1'>"
        torch._dynamo.graph_break()
        v2 = v1.maketrans
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
