"""dynamo:eager 2.16.0: operator.call(fn1) crashes: AssertionError: missing next inst: Instruction(...)

Project: torch.compile
Kind: bug
Blame: bytecode_analysis.stacksize_analysis
Cause: A graph break in a `with` block, beside a live polyfilled iterator, gives bytecode that ends too early
Seen: 2.16.0
"""

import itertools
import operator
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @torch.compiler.disable
    def fn1(v1=1):
        pass

    @compile
    def f(x):
        v2 = itertools.takewhile(1, {})
        with torch.enable_grad():
            v3 = operator.call(fn1)
        return (x + 1, v2)
    y, v2 = f(x)
    yield (v2,)


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
