"""Sampling an image at the positions that a grid gives."""

import functools
import itertools
import operator
from collections.abc import Sequence

from compiler.ir.dtypes import I64
from compiler.ir.layout import along, reshape, select, transpose_last, unsqueeze
from compiler.ir.primitives import conform, gather
from compiler.ir.sizes import Size, maximum
from compiler.ir.value import Value, apply, axes, clamp, expand, full, is_nan, where
from compiler.lowering.factories import linspace
from compiler.lowering.linalg import inner_matmul
from compiler.lowering.logic import is_finite
from compiler.lowering.movement import stack
from compiler.lowering.registry import lowers
from compiler.lowering.resampling import cubic_weights

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)


def _inside(at: Value, size: Size, padding: int, align_corners: bool, dims: int) -> Value:
    """Eager's kernels for two and three dims put a NaN in different places."""
    if padding == ZEROS:
        return where(is_finite(at), at, -2) if dims == 3 else at
    if padding == REFLECTION:
        low = 0 if align_corners else -0.5
        period = full((), maximum(2 * (size - align_corners), 1), at.dtype)
        distance = abs(at - low)
        extra = distance - apply("trunc", distance / period) * period
        at = apply("min", extra, period - extra) + low
    return where(
        is_nan(at), full((), size - 1 if dims == 3 else 0, at.dtype), clamp(at, 0, size - 1)
    )


def _taps(
    coordinate: Value, size: Size, mode: int, padding: int, align_corners: bool, dims: int
) -> list[tuple[Value, Value]]:
    """The positions along one dim that a sample draws on, each with its weight."""
    half = full((), size - align_corners, coordinate.dtype) / 2
    at = (coordinate + 1) * half - (0 if align_corners else 0.5)
    if mode == CUBIC:
        left = apply("floor", at)
        weights = enumerate(cubic_weights(at - left), -1)
        return [(_inside(left + k, size, padding, align_corners, dims), w) for k, w in weights]
    at = _inside(at, size, padding, align_corners, dims)
    if mode == NEAREST:
        return [(apply("round", at), full((), 1, at.dtype))]
    left = apply("floor", at)
    return [(left, 1 - (at - left)), (left + 1, at - left)]


@lowers("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Value, grid: Value, mode: int, padding: int, align_corners: bool) -> Value:
    spatial = x.shape[2:]
    grid = conform(grid.widened(), (x.shape[0], *grid.shape[1:-1], len(spatial)), "the grid")
    shape = (*x.shape[:2], *grid.shape[1:-1])
    # A grid lists the last dim first.
    columns = [unsqueeze(select(grid, grid.rank - 1, k), 1) for k in range(len(spatial))][::-1]
    taps = [
        _taps(c, n, mode, padding, align_corners, len(spatial))
        for c, n in zip(columns, spatial, strict=True)
    ]
    terms = []
    for corner in itertools.product(*taps):
        places = [at for at, _ in corner]
        term = gather(x, shape, [*axes(shape)[:2], *(at.to(I64) for at in places)]).widened()
        for at, size in zip(places, spatial, strict=True):
            term = where((at >= 0) & (at < size), term, 0)
        terms.append(term * functools.reduce(operator.mul, (weight for _, weight in corner)))
    return functools.reduce(operator.add, terms).to(x.dtype)


@lowers("affine_grid_generator")
def affine_grid(theta: Value, size: Sequence[Size], align_corners: bool) -> Value:
    spatial, dtype = size[2:], theta.dtype
    columns = [full(spatial, 1, dtype)]
    for dim, n in enumerate(spatial):
        line = linspace(-1, 1, n, dtype).widened()
        if not align_corners:
            line = (line * (n - 1)).to(dtype).widened() / n
        line = where(full((), n, I64) > 1, line, 0).to(dtype)
        columns.insert(0, expand(along(line, dim, len(spatial)), spatial))
    points = reshape(stack(columns, -1), (1, columns[0].numel, len(columns)))
    return reshape(inner_matmul(points, transpose_last(theta)), (size[0], *spatial, len(spatial)))
