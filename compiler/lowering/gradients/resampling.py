"""The gradients of operators that read an element many times: upsampling, padding, unfolding."""

from collections.abc import Sequence
from typing import Any

from compiler.ir.sizes import Size
from compiler.ir.value import Value
from compiler.lowering.gradients.linear import gradient_of
from compiler.lowering.registry import RULES, Rule, lowers, named
from compiler.lowering.views import unfold

_UPSAMPLING = named(
    """upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
    upsample_trilinear3d upsample_bicubic2d"""
)
_PADDING = [f"{kind}_pad{n}d" for kind in ("reflection", "replication") for n in (1, 2, 3)]


def _of_upsampling(forward: Rule) -> Rule:
    def rule(grad: Value, new: Sequence[Size], old: Sequence[Size], *how: Any) -> Value:
        return gradient_of(lambda x: forward(x, new, *how), old, grad)

    return rule


def _of_padding(forward: Rule) -> Rule:
    return lambda grad, x, margins: gradient_of(lambda y: forward(y, margins), x.shape, grad)


for _name in _UPSAMPLING:
    lowers(f"{_name}_backward")(_of_upsampling(RULES[_name]))
for _name in _PADDING:
    lowers(f"{_name}_backward")(_of_padding(RULES[_name]))


@lowers("unfold_backward")
def unfold_backward(grad: Value, shape: Sequence[Size], dim: int, size: Size, step: Size) -> Value:
    return gradient_of(lambda x: unfold(x, dim, size, step), shape, grad)
