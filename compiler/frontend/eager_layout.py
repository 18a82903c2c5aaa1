"""The strides that tensors would have in eager.

Compiled code chooses its own layouts. Eager's matter only because they decide whether `reshape`
or `contiguous` shares memory, and so whether a later write shows through.
"""

from collections.abc import Sequence
from typing import Any

import torch

from compiler.ir import sizes
from compiler.ir.assumptions import example_of, is_equal
from compiler.ir.sizes import Shape, Size
from compiler.lowering.registry import named

Layout = tuple[Shape, Shape]  # Sizes and strides.

# Beside the operators tagged pointwise, these order their result's dims as their operand does.
_PRESERVING = named(
    """to _to_copy type_as clone empty_like zeros_like ones_like full_like flip sort argsort gelu
    hardswish log_sigmoid prelu rrelu floor_divide isclose divide multiply subtract negative
    absolute fix __and__ __or__ __xor__ __lshift__ __rshift__ slice_scatter select_scatter
    diagonal_scatter index_put index_fill copy fill"""
)
_KEEPING_CHANNELS_LAST = (
    *("conv", "max_pool", "avg_pool", "adaptive_", "upsample_", "_upsample_", "batch_norm"),
    *("group_norm", "cat", "pad", "constant_pad", "reflection_", "replication_", "pixel_"),
)
_CONTIGUOUS = frozenset(["masked_fill"])


def _dense(shape: Shape, outermost_first: Sequence[int]) -> Shape:
    strides = sizes.contiguous_strides([shape[dim] for dim in outermost_first])
    return tuple(strides[outermost_first.index(dim)] for dim in range(len(shape)))


def strides_for(shape: Shape, memory_format: Any) -> Shape:
    if memory_format in (torch.channels_last, torch.channels_last_3d):
        return _dense(shape, [0, *range(2, len(shape)), 1])
    return sizes.contiguous_strides(shape)


def has_format(layout: Layout, memory_format: Any) -> bool:
    shape, strides = layout
    wanted = zip(shape, strides, strides_for(shape, memory_format), strict=True)
    return all(a == b or is_equal(size, 1) or is_equal(a, b) for size, a, b in wanted)


def _example(size: Size) -> int:
    example = example_of(size)
    return 2 if example is None else example


def _order_like(shape: Shape, operands: Sequence[Layout]) -> list[int]:
    """The first operand that tells two dims apart decides their order. Broadcast dims do not."""
    rank = len(shape)
    columns = []
    for own_shape, strides in operands:
        pairs = zip(own_shape[::-1], strides[::-1], strict=True)
        steps = [0 if _example(size) == 1 else _example(stride) for size, stride in pairs]
        columns.append((steps + [0] * rank)[:rank][::-1])

    def comparison(a: int, b: int) -> int:
        return next((s[a] - s[b] for s in columns if s[a] and s[b] and s[a] != s[b]), 0)

    innermost_first = list(range(rank))[::-1]
    for moving in range(1, rank):
        for other in range(moving - 1, -1, -1):
            verdict = comparison(innermost_first[other], innermost_first[moving])
            if verdict < 0:
                break
            if verdict > 0:
                order = innermost_first
                order[other], order[moving], moving = order[moving], order[other], other
    return innermost_first[::-1]


def result_strides(
    name: str, is_pointwise: bool, shape: Shape, operands: Sequence[Layout], memory_format: Any
) -> Shape:
    if memory_format not in (None, torch.preserve_format) or not operands or name in _CONTIGUOUS:
        return strides_for(shape, memory_format)
    if is_pointwise or name in _PRESERVING:
        return _dense(shape, _order_like(shape, operands if is_pointwise else operands[:1]))
    if name.startswith(_KEEPING_CHANNELS_LAST) and len(shape) == len(operands[0][0]) in (4, 5):
        first, strides = operands[0]
        ranked = [_example(strides[d]) for d in (0, *range(2, len(first)), 1) if first[d] != 1]
        if ranked == sorted(ranked, reverse=True) and not has_format(operands[0], None):
            return strides_for(shape, torch.channels_last)
    return sizes.contiguous_strides(shape)


def can_view(layout: Layout, shape: Shape) -> bool:
    """Whether strides exist that show the same memory in `shape`: no new dim may span a gap."""
    dims = [(size, stride) for size, stride in zip(*layout, strict=True) if not is_equal(size, 1)]
    boundaries = [sizes.product(shape[:end]) for end in range(len(shape) + 1)]
    for cut in range(1, len(dims)):
        size, stride = dims[cut]
        if not is_equal(dims[cut - 1][1], size * stride):
            before = sizes.product(size for size, _ in dims[:cut])
            if before not in boundaries and not any(is_equal(before, b) for b in boundaries):
                return False
    return True
