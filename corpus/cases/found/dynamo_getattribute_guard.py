"""dynamo:eager 2.16.0: '%s' % C1(C1).value crashes: AssertionError: Guard failed on the same frame it was created. This is a bug - please create an issue.Guard fail reason: 1/0: ...

Project: torch.compile
Kind: bug
Blame: Dynamo: guards behind `__getattribute__`
Cause: A value read with `super().__getattribute__` is guarded through the override, so the guard fails at once
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1:

        def __init__(self, value):
            self.value = value

        def __getattribute__(self, name):
            found = super().__getattribute__(name)
            return [found] if name == 'value' else found

    @compile
    def f(x):
        v1 = '%s' % C1(C1).value
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
