"""Ops that read or write at positions that a tensor holds."""

from __future__ import annotations

import math

import numpy as np
import torch

from fuzz.generator.choices import require
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.style import least
from fuzz.generator.onnx.table import COMMON, CORE, op

_INDEX_DTYPES = (torch.int64, torch.int64, torch.int32)


def _axis_or_default(g: Draw, axis: int) -> int | None:
    return None if axis == 0 and g.chance(0.5) else axis


@op("Gather", CORE)
def gather(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    axis, rank = g.axis(x.rank), g.pick((1, 0, 2, 0, 1))
    require(x.rank + rank <= 6)
    indices = g.indices(g.shape(rank, elements=6), least(x.shape[axis]), _INDEX_DTYPES)
    return g.node(name, x, indices, axis=_axis_or_default(g, axis))


@op("GatherElements", COMMON)
def gather_elements(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    axis, shape = g.axis(x.rank), list(x.shape)
    shape[axis] = g.integer(1, 4)
    indices = g.indices(tuple(shape), least(x.shape[axis]), _INDEX_DTYPES)
    return g.node(name, x, indices, axis=_axis_or_default(g, axis))


@op("GatherND", COMMON)
def gather_nd(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    batch = g.integer(0, x.rank - 1) if g.has(name, "batch_dims") and g.on("options", 0.4) else 0
    depth = g.integer(1, x.rank - batch)
    shape = (*x.shape[:batch], *(g.integer(1, 3) for _ in range(g.integer(0, 2))), depth)
    indices = g.indices(shape, min(map(least, x.shape[batch : batch + depth])))
    return g.node(name, x, indices, batch_dims=batch or None)


def _reduction(g: Draw, name: str, x: Value) -> str | None:
    if not g.has(name, "reduction") or x.dtype == torch.bool or not x.is_finite:
        return None
    return g.maybe(
        lambda: g.pick(["add", "mul", *(["max", "min"] if g.style.opset >= 18 else [])]), 0.6
    )


def _distinct(g: Draw, size: int, count: int, *, may_repeat: bool) -> list[int]:
    """Without a reduction, two writes to one place have no defined result."""
    if may_repeat:
        return [g.integer(0, size - 1) for _ in range(count)]
    return g.choices.sample(range(size), count)


@op("ScatterElements", COMMON)
def scatter_elements(g: Draw, name: str) -> Value:
    x = g.operand(name, (2, 1, 3, 4), filled=True)
    axis, reduction = g.axis(x.rank), _reduction(g, name, x)
    shape, size = [g.integer(1, min(least(each), 3)) for each in x.shape], least(x.shape[axis])
    along = _distinct(g, size, shape[axis], may_repeat=bool(reduction))
    # Each line along the axis gets those positions, shifted by its own amount.
    lines = np.moveaxis(np.zeros(shape, np.int64), axis, -1)
    shifts = np.arange(lines.size // len(along)).reshape(*lines.shape[:-1], 1)
    positions = np.moveaxis((shifts + along) % size, -1, axis)
    if isinstance(x.shape[axis], int) and g.on("options", 0.3):
        positions = positions - size * (positions % 2 == 0)
    indices = g.constant(positions.tolist(), g.pick(_INDEX_DTYPES), 0.3)
    updates = g.other(tuple(shape), x.dtype)
    require(updates.is_finite)
    return g.node(name, x, indices, updates, axis=_axis_or_default(g, axis), reduction=reduction)


@op("ScatterND", COMMON)
def scatter_nd(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    depth, reduction = g.integer(1, x.rank), _reduction(g, name, x)
    sizes = [least(each) for each in x.shape[:depth]]
    count = g.integer(1, min(math.prod(sizes), 4))
    flat = _distinct(g, math.prod(sizes), count, may_repeat=bool(reduction))
    positions = np.stack(np.unravel_index(flat, sizes), -1)
    if list(x.shape[:depth]) == sizes and g.on("options", 0.25):
        positions = positions - sizes
    outer = g.pick(((count,), (count, 1), (1, count)))
    indices = g.constant(positions.reshape(*outer, depth).tolist(), fed=0.3)
    updates = g.other((*outer, *x.shape[depth:]), x.dtype)
    require(updates.is_finite)
    return g.node(name, x, indices, updates, reduction=reduction)


@op("TensorScatter")
def tensor_scatter(g: Draw, name: str) -> Value:
    x = g.operand(name, (3, 4), filled=True)
    room = least(x.shape[-2])
    length = g.integer(1, room)
    update = g.other((*x.shape[:-2], length, x.shape[-1]), x.dtype)
    starts = g.maybe(
        lambda: g.filled(
            lambda rng, n: rng.integers(0, room - length + 1, n), x.shape[:1], torch.int64, 0.5
        )
    )
    return g.node(name, x, update, starts)


@op("OneHot", COMMON)
def one_hot(g: Draw, name: str) -> Value:
    depth, shape = g.integer(1, 5), g.shape(g.integer(1, 3), elements=24)
    indices = g.indices(shape, depth, _INDEX_DTYPES)
    values = g.constant(g.pick(([0, 1], [1, 0], [2, 5])), g.dtype())
    return g.node(name, indices, depth, values, axis=g.maybe(lambda: g.axis(len(shape) + 1)))


@op("ReverseSequence")
def reverse_sequence(g: Draw, name: str) -> Value:
    x = g.operand(name, (2, 3, 4), filled=True)
    time = g.integer(0, 1)
    longest, shape = least(x.shape[time]), (x.shape[1 - time],)
    lengths = g.filled(lambda rng, n: rng.integers(1, longest + 1, n), shape, torch.int64, 0.5)
    return g.node(name, x, lengths, time_axis=time, batch_axis=1 - time)


@op("Compress", feature="data-dependent")
def compress(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    axis = g.maybe(lambda: g.axis(x.rank), 0.8)
    length = g.integer(1, least(x.shape[axis or 0]))
    return g.node(name, x, g.other((length,), torch.bool), axis=axis)


@op("NonZero", feature="data-dependent")
def nonzero(g: Draw, name: str) -> Value:
    return g.node(name, g.operand(name, SOME_RANK))
