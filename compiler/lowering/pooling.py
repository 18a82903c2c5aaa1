"""Pooling, over fixed and adaptive windows."""

import functools
import operator
from collections.abc import Sequence
from functools import partial

from compiler.ir import sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import BOOL, I64
from compiler.ir.layout import drop_dims, reshape
from compiler.ir.primitives import reduce, scatter
from compiler.ir.sizes import Size, maximum, minimum
from compiler.ir.value import Value, axes, full, indices, is_nan, view, where
from compiler.lowering.indexing import checked
from compiler.lowering.promotion import for_arithmetic
from compiler.lowering.registry import lowers, register
from compiler.lowering.windows import Sizes, Window, each, slide, symmetric


def _over_windows(combine: str, patches: Value, count: int) -> Value:
    dims = range(patches.rank - count, patches.rank)
    return drop_dims(reduce(combine, patches, dims), dims)


def _places(x: Value, count: int) -> Value:
    """The position of each element in the flattened last `count` dims."""
    spatial = x.shape[-count:]
    return indices(spatial, sizes.offset_of(axes(spatial), sizes.contiguous_strides(spatial)))


def _largest(patches: Value, places: Value, count: int) -> tuple[Value, Value]:
    """The first of equal maxima wins, but the last NaN. A negative place marks padding."""
    best = _over_windows("max", patches, count)
    hits = patches.eq(reshape(best, best.shape + (1,) * count)) & (places >= 0)
    first = _over_windows("min", where(hits, places, I64.highest), count)
    if not patches.dtype.is_float:
        return best, first
    last_nan = _over_windows("max", where(is_nan(patches), places, -1), count)
    return best, where(is_nan(best), last_nan, first)


def max_pool(x: Value, windows: Sequence[Window]) -> tuple[Value, Value]:
    places = slide(_places(x, len(windows)), windows, -1)
    return _largest(slide(x, windows, x.dtype.lowest), places, len(windows))


def _max_pool(
    count: int, x: Value, lengths: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, ceil: bool
) -> tuple[Value, Value]:
    return max_pool(x, symmetric(count, lengths, stride, padding, dilation, ceil))


def average_pool(
    x: Value, windows: Sequence[Window], count_padding: bool, divisor: Size | None = None
) -> Value:
    count = len(windows)
    total = _over_windows("add", slide(for_arithmetic(x, x.dtype), windows, 0), count)
    if divisor is not None:
        return (total / divisor).to(x.dtype)
    shape = total.shape[-count:]
    covered: Size = 1
    for w, size, i in zip(windows, x.shape[-count:], axes(shape), strict=True):
        low, high = (-w.before, size + w.after) if count_padding else (0, size)
        start = i * w.stride - w.before
        first, last = (
            maximum(edge - start + w.dilation - 1, 0) // w.dilation for edge in (low, high)
        )
        covered = covered * (minimum(last, w.length) - first)
    return (total / indices(shape, covered).to(total.dtype)).to(x.dtype)


def _average_pool(
    count: int,
    x: Value,
    lengths: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_padding: bool,
    divisor: Size | None = None,
) -> Value:
    windows = symmetric(count, lengths, stride, padding, 1, ceil_mode)
    return average_pool(x, windows, count_padding, divisor)


def _adaptive_windows(x: Value, counts: Sequence[Size]) -> tuple[Value, Value]:
    """Windows of the longest length, and which of their elements count. The rest are repeats."""
    lead, spatial = x.rank - len(counts), x.shape[-len(counts) :]
    for size in spatial:
        require(sizes.at_least(size, 1), "adaptive pooling of an empty dim")
    longest = [
        size // n if size % n == 0 else minimum(size // n + 2, size)
        for size, n in zip(spatial, counts, strict=True)
    ]
    shape = (*x.shape[:lead], *counts, *longest)
    position = axes(shape)
    index, counted = list(position[:lead]), [full(shape, True, BOOL)]
    for dim, (size, n) in enumerate(zip(spatial, counts, strict=True), lead):
        i, k = position[dim], position[dim + len(counts)]
        at, end = i * size // n + k, ((i + 1) * size + n - 1) // n
        index.append(minimum(at, end - 1))
        counted.append(indices(shape, end - at) > 0)
    return view(x, shape, index), functools.reduce(operator.and_, counted)


def _adaptive_average(count: int, x: Value, counts: Sizes) -> Value:
    if 0 in x.shape[-count:] and all(n == 1 for n in each(counts, count)):  # eager takes a mean
        return full((*x.shape[:-count], *[1] * count), float("nan"), x.dtype)
    patches, counted = _adaptive_windows(x.widened(), each(counts, count))
    total = _over_windows("add", where(counted, patches, 0), count)
    return (total / _over_windows("add", counted.to(total.dtype), count)).to(x.dtype)


def _adaptive_max(count: int, x: Value, counts: Sizes) -> tuple[Value, Value]:
    patches, places = (_adaptive_windows(y, each(counts, count))[0] for y in (x, _places(x, count)))
    return _largest(patches, places, count)


@lowers("max_unpool2d max_unpool3d")
def max_unpool(x: Value, places: Value, spatial: Sequence[Size], *window: Sizes) -> Value:
    lead, area = x.shape[: x.rank - len(spatial)], sizes.product(spatial)
    at: list[Size | Value] = [*axes(x.shape)[: len(lead)], checked(places, area)]
    return reshape(scatter(full((*lead, area), 0, x.dtype), x, at), (*lead, *spatial))


for _n in (1, 2, 3):
    register(
        {
            f"max_pool{_n}d": lambda *args, n=_n: _max_pool(n, *args)[0],
            f"max_pool{_n}d_with_indices": partial(_max_pool, _n),
            f"avg_pool{_n}d": partial(_average_pool, _n),
            f"adaptive_avg_pool{_n}d _adaptive_avg_pool{_n}d": partial(_adaptive_average, _n),
            f"adaptive_max_pool{_n}d": partial(_adaptive_max, _n),
        }
    )
