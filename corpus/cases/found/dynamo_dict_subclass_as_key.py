"""dynamo:eager 2.16.0: v1.clear() crashes: AssertionError: ConstDictKeySource can only work on DictGuardManager

Project: torch.compile
Kind: bug
Blame: GuardBuilder.get_guard_manager_from_source
Cause: After a graph break, a key that is a subclass of `dict` gets a guard on its keys with the wrong kind of manager
Seen: 2.16.0
"""

import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    class C1(dict):

        def __hash__(self):
            return 1

    @compile
    def f(x):
        v1 = {C1({1: 1}): 1}
        v2 = sorted(x)
        v1.clear()
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
