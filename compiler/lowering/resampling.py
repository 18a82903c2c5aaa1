"""Interpolation. Source positions are computed in the precision that eager uses for them."""

import functools
import operator
from collections.abc import Callable, Sequence
from functools import partial

from compiler.errors import UnsupportedError
from compiler.ir.assumptions import is_equal
from compiler.ir.dtypes import F32, F64, I64, DType
from compiler.ir.layout import along
from compiler.ir.sizes import Size
from compiler.ir.value import Value, apply, clamp, full, iota
from compiler.lowering.indexing import take_slices
from compiler.lowering.registry import lowers

Scales = Sequence[float | None]
# From the fraction of a position to the weights of the elements around it.
Kernel = Callable[[Value], list[Value]]


def _targets(
    x: Value, shape: Sequence[Size] | None, scales: Sequence[Scales | float | None]
) -> list[tuple[int, Size, float | None]]:
    """(dim, new size, scale) for each spatial dim. Scales come as one list or one by one."""
    listed = scales[0] if scales and isinstance(scales[0], Sequence) else scales
    factors = [f if isinstance(f, float | int) and f > 0 else None for f in listed]
    factors += [None] * (x.rank - 2 - len(factors))
    if shape is None:
        shape = [
            size * int(f) if f == int(f) else int(int(size) * f)
            for size, f in zip(x.shape[2:], factors, strict=True)
            if f is not None
        ]
    return list(zip(range(2, x.rank), shape, factors, strict=True))


def _step(size: Size, new: Size, scale: float | None, dtype: DType) -> Value:
    return full((), 1 / scale, dtype) if scale else full((), size, dtype) / new


def _nearest(exact: bool, x: Value, shape: Sequence[Size] | None, *scales: Scales) -> Value:
    targets = _targets(x, shape, scales)
    # Eager's kernel for small images ignores the scale where a size is kept or doubled.
    has_shortcuts = not exact and x.rank == 4 and targets[0][1] + targets[1][1] <= 128
    for dim, new, scale in targets:
        size = x.shape[dim]
        if has_shortcuts and scale and (is_equal(new, size) or is_equal(new, 2 * size)):
            scale = None
        dtype = F64 if x.dtype is F64 and x.rank != 4 else F32
        at = iota((new,), 0).to(dtype)
        source = (at + 0.5 if exact else at) * _step(size, new, scale, dtype)
        x = take_slices(x, dim, apply("floor", source.to(F32)).to(I64))
    return x


def linear_weights(t: Value) -> list[Value]:
    return [1 - t, t]


def cubic_weights(t: Value, a: float = -0.75) -> list[Value]:
    def near(d: Value) -> Value:
        return ((a + 2) * d - (a + 3)) * d * d + 1

    def far(d: Value) -> Value:
        return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a

    return [far(t + 1), near(t), near(1 - t), far(2 - t)]


def blend(x: Value, dim: int, left: Value, weights: Sequence[Value]) -> Value:
    """A weighted sum of the slices around `left`. Positions outside repeat the edge."""
    terms = [
        take_slices(x, dim, left + offset) * along(weight, dim, x.rank)
        for offset, weight in enumerate(weights, 1 - len(weights) // 2)
    ]
    return functools.reduce(operator.add, terms)


def _interpolate(
    kernel: Kernel, x: Value, shape: Sequence[Size] | None, align_corners: bool, *scales: Scales
) -> Value:
    if not x.dtype.is_float:
        raise UnsupportedError(f"interpolation of {x.dtype}")
    result, dtype = x.widened(), x.dtype.compute
    for dim, new, scale in reversed(_targets(x, shape, scales)):
        size, at = x.shape[dim], iota((new,), 0).to(dtype)
        if kernel is linear_weights and is_equal(size, new):
            result = result + result * 0.0  # As in eager, an infinity becomes NaN.
            continue
        if align_corners:
            source = at * (full((), size - 1, dtype) / apply("max", full((), new - 1, dtype), 1))
        else:
            source = apply("fma", at + 0.5, _step(size, new, scale, dtype), -0.5)
        if kernel is linear_weights:
            source = apply("max", source, 0)
        left = apply("min", apply("floor", source), size - 1)
        result = blend(result, dim, left.to(I64), kernel(clamp(source - left, 0, 1)))
    return result.to(x.dtype)


for _n in (1, 2, 3):
    lowers(f"upsample_nearest{_n}d")(partial(_nearest, False))
    lowers(f"_upsample_nearest_exact{_n}d")(partial(_nearest, True))
lowers("upsample_linear1d upsample_bilinear2d upsample_trilinear3d")(
    partial(_interpolate, linear_weights)
)
lowers("upsample_bicubic2d")(partial(_interpolate, cubic_weights))
