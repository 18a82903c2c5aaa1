"""The gradients of pooling."""

from typing import Any

from compiler.ir import sizes
from compiler.ir.layout import reshape
from compiler.ir.primitives import scatter
from compiler.ir.sizes import Size
from compiler.ir.value import Value, axes, full
from compiler.lowering.gradients.linear import gradient_of
from compiler.lowering.registry import RULES, Rule, register


def _of_largest(count: int) -> Rule:
    def rule(grad: Value, x: Value, *window_and_places: Any) -> Value:
        lead, area = x.shape[:-count], sizes.product(x.shape[-count:])
        at: list[Size | Value] = [*axes(grad.shape)[:-count], window_and_places[-1]]
        zeros = full((*lead, area), 0, grad.dtype.compute)
        return reshape(scatter(zeros, grad.widened(), at, "add"), x.shape).to(grad.dtype)

    return rule


def _of_average(count: int) -> Rule:
    forward = RULES[f"avg_pool{count}d"]
    return lambda grad, x, *window: gradient_of(lambda y: forward(y, *window), x.shape, grad)


def _of_adaptive_average(count: int) -> Rule:
    forward = RULES[f"adaptive_avg_pool{count}d"]
    return lambda grad, x: gradient_of(lambda y: forward(y, grad.shape[-count:]), x.shape, grad)


for _n in (2, 3):
    register(
        {
            f"max_pool{_n}d_with_indices_backward adaptive_max_pool{_n}d_backward": _of_largest(_n),
            f"avg_pool{_n}d_backward": _of_average(_n),
            f"_adaptive_avg_pool{_n}d_backward": _of_adaptive_average(_n),
        }
    )
