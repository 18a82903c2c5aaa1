"""Ops that change or read shapes, and that make tensors of a shape."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import torch

from corpus.onnx.arrays import CODES
from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.style import Shape, Size, least, sized
from fuzz.generator.onnx.table import COMMON, CORE, op

_MOST_RANK = 5
_FAR = (2**63 - 1, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 2, 1000)


def sizes(g: Draw, shape: Shape, like: Value) -> Any:
    """An operand that holds the shape. A symbol, and at times any size, is read off `like`."""
    is_computed = not all(isinstance(size, int) for size in shape)
    if not is_computed and not (shape and g.on("templates", 0.25)):
        return list(shape)
    whole = g.node("Shape", like)
    if shape == like.shape:
        return whole
    parts: list[Any] = []
    for size in shape:
        if isinstance(size, int) and (size not in like.shape or g.chance(0.4)):
            parts.append(g.constant([size]))
        else:
            require(size in like.shape)
            parts.append(_size_at(g, whole, like.shape.index(size)))
    return g.node("Concat", *parts, axis=0)


def _size_at(g: Draw, whole: Value, axis: int) -> Value:
    """In each of the ways in which exporters write `x.shape[axis]`."""
    way, at = g.integer(0, 2), g.spelled(axis, whole.size(0))
    if way == 0:
        return g.node("Gather", whole, [at])
    if way == 1:
        return g.node("Unsqueeze", g.node("Gather", whole, at, axis=0), axes=[0])
    return g.node("Slice", whole, [at], [at + 1 or _FAR[0]])


@op("Reshape", CORE)
def reshape(g: Draw, name: str) -> Value:
    x = g.operand(name)
    shape = _regrouped(g, x)
    if x.is_empty:
        require(all(isinstance(size, int) for size in shape))
        return g.node(name, x, list(shape), allowzero=1)
    if g.chance(0.6):
        # 0 copies a size, and one -1 stands for what is left.
        copied = [at for at, size in enumerate(shape) if x.shape[at : at + 1] == (size,)]
        shape = [0 if at in copied and g.chance(0.5) else size for at, size in enumerate(shape)]
    unknown = [at for at, size in enumerate(shape) if not isinstance(size, int)]
    if shape and g.chance(0.7 if unknown else 0.4):
        shape[g.pick(unknown or range(len(shape)))] = -1
    allowzero = g.maybe(lambda: 1, 0.2) if g.has(name, "allowzero") and 0 not in shape else None
    return g.node(name, x, sizes(g, tuple(shape), x), allowzero=allowzero)


def _regrouped(g: Draw, x: Value) -> list[Size]:
    shape = list(x.shape)
    for _ in range(g.integer(1, 2)):
        way, at = g.integer(0, 4), g.integer(0, max(len(shape) - 1, 0))
        if way < 2 and at + 1 < len(shape):
            pair = [math.prod(sized(shape[at : at + 2], n)) for n in range(g.style.bindings)]
            shape[at : at + 2] = [pair[0] if len(set(pair)) == 1 else tuple(pair)]
        elif way == 2 and shape and isinstance(size := shape[at], int) and size:
            factor = g.pick([n for n in range(size, 0, -1) if size % n == 0][1:] or [1])
            shape[at : at + 1] = [factor, size // factor]
        elif way == 3:
            shape = g.choices.sample(shape, len(shape))
        elif 1 in shape:
            shape.remove(1)
        else:
            shape.insert(at, 1)
    require(len(shape) <= _MOST_RANK)
    return shape


@op("Transpose", CORE)
def transpose(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    order = None if g.on("options", 0.15) else g.choices.sample(range(x.rank)[::-1], x.rank)
    return g.node(name, x, perm=order)


@op("Flatten", COMMON)
def flatten(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    return g.node(name, x, axis=g.maybe(lambda: g.integer(-x.rank, x.rank), 0.8))


@op("Squeeze", CORE // 2)
def squeeze(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    require(ones)
    return g.node(name, x, axes=None if g.on("options", 0.25) else g.axes(x.rank, ones))


@op("Unsqueeze", CORE // 2)
def unsqueeze(g: Draw, name: str) -> Value:
    x = g.operand(name, (2, 1, 3, 0, 4))
    rank = min(x.rank + g.pick((1, 1, 2, 3)), _MOST_RANK)
    axes = g.choices.sample(range(rank), rank - x.rank)
    return g.node(name, x, axes=[g.spelled(axis, rank) for axis in axes])


@op("Expand", CORE // 2)
def expand(g: Draw, name: str) -> Value:
    x = g.operand(name)
    shape = [g.integer(1, 3) if size == 1 else 1 if g.chance(0.3) else size for size in x.shape]
    if g.chance(0.2):
        del shape[: g.integer(0, len(shape))]
    elif x.rank < _MOST_RANK and g.chance(0.4):
        shape.insert(0, g.integer(1, 3))
    return g.node(name, x, sizes(g, tuple(shape), x))


@op("Tile", COMMON)
def tile(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, elements=128)
    return g.node(name, x, [0 if g.on("empty", 0.1) else g.pick((1, 2, 1, 3)) for _ in x.shape])


@op("Concat", CORE)
def concat(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    axis, parts = g.integer(0, x.rank - 1), [x]
    for _ in range(g.pick((1, 1, 2, 0, 3))):
        size = x.shape[axis] if g.chance(0.4) else min(g.size(), 5)
        part = g.other((*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype)
        parts.insert(g.integer(0, len(parts)), part)
    return g.node(name, *parts, axis=g.spelled(axis, x.rank))


def cuts(g: Draw, size: int, count: int) -> list[int]:
    """Lengths that add up to `size`."""
    if g.on("empty"):
        places = [g.integer(0, size) for _ in range(count - 1)]
    else:
        places = g.choices.sample(range(1, size), count - 1)
    return [end - start for start, end in pairwise([0, *sorted(places), size])]


@op("Split", CORE // 2)
def split(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    return g.pick(split_up(g, x, g.axis(x.rank)))


def split_up(g: Draw, x: Value, axis: int) -> list[Value]:
    size, count = x.size(axis), g.pick((2, 3, 2, 1, 4))
    spelled = None if axis == 0 and g.chance(0.5) else axis
    if g.chance(0.55):
        return g.nodes("Split", count, x, split=cuts(g, size, count), axis=spelled)
    if g.has("Split", "num_outputs"):
        require(math.ceil(size / count) * (count - 1) < size)  # only the last may be shorter
        return g.nodes("Split", count, x, num_outputs=count, axis=spelled)
    require(size % count == 0)
    return g.nodes("Split", count, x, axis=spelled)


@op("Slice", CORE)
def slice_(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    has_axes, has_steps = not g.on("options", 0.25), g.on("options", 0.6)
    axes = g.axes(x.rank) if has_axes else list(range(x.rank))
    steps = [g.pick((1, 2, -1, 1, 3, -2, -1)) if has_steps else 1 for _ in axes]
    ranges = [_range(g, least(x.shape[a]), step) for a, step in zip(axes, steps, strict=True)]
    lists = [*map(list, zip(*ranges, strict=True)), axes if has_axes else None]
    lists.append(steps if has_steps else None)
    fits = all(abs(bound) < 2**31 for pair in ranges for bound in pair)
    if fits and g.on("mixed", 0.3):
        return g.node(name, x, *(each and g.constant(each, torch.int32) for each in lists))
    return g.node(name, x, *lists)


def _range(g: Draw, size: int, step: int) -> tuple[int, int]:
    """A start and an end, each perhaps counted from the end, or far beyond it."""
    low = g.integer(0, max(size - 1, 0)) if g.chance(0.6) else 0
    high = g.integer(low + (not g.on("empty", 0.3)), max(size, 1)) if g.chance(0.5) else size
    far = g.pick(_FAR) if g.on("special") else _FAR[0]

    def spelled(position: int) -> int:
        if position < 0:
            return -far - g.chance(0.5) if g.chance(0.7) else -size - 1
        if position >= size:
            return far if g.chance(0.6) else position
        return position - size if g.chance(0.35) else position

    if step > 0:
        return -far if low == 0 and g.on("special", 0.2) else spelled(low), spelled(high)
    return far if high == size and g.on("special", 0.3) else spelled(high - 1), spelled(low - 1)


@op("Pad", CORE // 2)
def pad(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    modes = ["constant", "reflect", "edge", *(["wrap"] if g.style.opset >= 19 else [])]
    mode = g.maybe(lambda: g.pick(modes), 0.7)
    axes = g.maybe(lambda: g.axes(x.rank), 0.4) if g.has(name, "axes") else None
    room = [least(x.shape[axis]) for axis in axes or range(x.rank)]
    limits = [min(3, size - 1) if mode in ("reflect", "wrap") else 3 for size in room]
    pads = [g.integer(0, limit) if g.chance(0.55) else 0 for limit in limits * 2]
    is_constant = mode in (None, "constant")
    if is_constant and g.on("special", 0.3):  # a negative pad crops
        at = g.integer(0, len(pads) - 1)
        pads[at] = -g.integer(0, room[at % len(room)] - 1)
    value = g.maybe(lambda: g.weight((), x.dtype)) if is_constant else None
    return g.node(name, x, pads, value, axes=axes, mode=mode)


@op("CenterCropPad")
def center_crop_pad(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    axes = g.maybe(lambda: g.axes(x.rank))
    return g.node(name, x, [g.integer(1, 5) for _ in axes or x.shape], axes=axes)


@op("DepthToSpace SpaceToDepth", COMMON)
def blocks(g: Draw, name: str) -> Value:
    block = g.pick((2, 2, 3, 1))
    n, c, h, w = g.shape(4, [1, 2, 3], 24)
    c, h, w = least(c), least(h), least(w)
    shape = (n, c * block**2, h, w) if name == "DepthToSpace" else (n, c, h * block, w * block)
    return g.op(name, g.shaped(name, shape), blocksize=block)


@op("Trilu", COMMON)
def trilu(g: Draw, name: str) -> Value:
    return g.op(name, g.operand(name, (2, 3, 4)), k=g.maybe(lambda: g.integer(-4, 4), 0.7))


@op("Shape", COMMON)
@op("Size")
def shape_of(g: Draw, name: str) -> Value:
    x = g.operand(name)
    if not g.has(name, "start"):
        return g.node(name, x)
    start, end = (g.maybe(lambda: g.integer(-x.rank - 1, x.rank + 1), 0.4) for _ in range(2))
    return g.node(name, x, start=start, end=end)


@op("Constant")
def constant(g: Draw, name: str) -> Value:
    shape, dtype = sized(g.shape(g.integer(0, 2), [0, 1], 12), 0), g.dtype()
    require(dtype in g.signature("Identity").operand(0).dtypes)
    value = g.constant_node(data.make(data.ordinary(dtype)[0], g.integer(0, 99), shape, dtype))
    g.graph.data.append(value)
    return value


@op("ConstantOfShape", COMMON)
def constant_of_shape(g: Draw, name: str) -> Value:
    x = g.operand("Identity")
    value = torch.tensor([g.pick((1, 0, 2, 5))]).to(x.dtype)
    is_default = x.dtype == torch.float32 and g.on("options", 0.2)
    filled = g.node(name, sizes(g, x.shape, x), value=None if is_default else value)
    with g.graph.attempt():
        return g.node(g.pick(("Add", "Mul", "Max")), x, filled)
    return filled


@op("EyeLike")
def eye_like(g: Draw, name: str) -> Value:
    x = g.operand(name, (2,))
    dtype = g.maybe(lambda: CODES[g.dtype(g.signature(name).operand(0).dtypes)])
    return g.node(name, x, dtype=dtype, k=g.maybe(lambda: g.integer(-3, 3)))


@op("Range", COMMON)
def range_(g: Draw, name: str) -> Value:
    if g.graph.data and g.on("templates", 0.5):  # the positions along a dim
        x = g.operand("Shape", SOME_RANK)
        return g.node(name, 0, g.node("Gather", g.node("Shape", x), g.axis(x.rank)), 1)
    dtype = g.dtype(g.signature(name).operand(0).dtypes)
    step = g.pick((1, 2, -1, 3, -2, *((0.5, -0.25) if dtype.is_floating_point else ())))
    start = g.integer(-5, 5)
    limit = start + g.integer(-2 * g.on("empty"), 7) * (1 if step > 0 else -1)
    return g.node(name, g.constant(start, dtype), limit, step)


@op("HannWindow HammingWindow BlackmanWindow")
def window(g: Draw, name: str) -> Value:
    require(torch.float32 in g.style.dtypes)
    return g.op(name, g.integer(2, 12))
