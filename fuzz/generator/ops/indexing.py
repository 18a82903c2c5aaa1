"""Reads and writes at positions that a tensor gives."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.draw import ANY, FLOAT, NUMBER, Draw
from fuzz.generator.ops.views import position, slice_bounds
from fuzz.generator.sizes import Shape, at, is_static, least, product, resized, size_of
from fuzz.generator.table import COMMON, CORE, op


def _source(g: Draw, kinds: str = ANY, ranks: tuple[int, int] = (1, 5)) -> Value:
    return g.tensor(kinds, ranks, smallest=1)


def _index_shape(g: Draw) -> Shape:
    return (
        (g.size(),) if not g.chance(0.35) else tuple(g.width(4) for _ in range(g.pick((2, 2, 0))))
    )


def _then_use(g: Draw, x: Value) -> Value:
    """At times, go on with an op that does not need to know the size."""
    if x.kind != "b" and g.chance(0.5):
        op, args = g.pick((("sum", []), ("mul.Tensor", [2]), ("relu", []), ("cumsum", [0])))
        return g.call_opaque(op, x, *args)
    return x


@op("index", 3 * CORE)
def index(g: Draw, name: str) -> Any:
    x = _source(g)
    if g.has("data-dependent", 0.6):
        start = g.integer(0, x.rank - 1)
        mask = g.like(x.shape[start : g.integer(start + 1, x.rank)], torch.bool)
        return _then_use(g, g.call_opaque("index.Tensor", x, [*[None] * start, mask]))
    dims = g.sample(range(x.rank), min(x.rank, g.pick((1, 2, 1, 2, 3))))
    shape = _index_shape(g)
    g.fits(*shape, *(size for dim, size in enumerate(x.shape) if dim not in dims))
    indices: list[Value | None] = [None] * (max(dims) + 1)
    for dim in dims:
        own = g.broadcastable(shape) if dim != dims[0] and g.chance(0.4) else shape
        indices[dim] = g.index(own, x.shape[dim], negative=True, narrow=True)
    return g.call("index.Tensor", x, indices)


@op("index_select", CORE)
def index_select(g: Draw, name: str) -> Any:
    x = _source(g)
    dim, count = g.dim(x), g.size()
    g.fits(*resized(x.shape, dim, count))
    return g.call(
        name, x, dim, g.index(() if g.chance(0.05) else (count,), x.shape[dim], narrow=True)
    )


def _within(g: Draw, shape: Shape) -> Shape:
    """Gather and scatter take an index that is smaller than the tensor in any dim."""
    return tuple(g.integer(1, least(size)) if g.chance(0.15) else size for size in shape)


@op("gather", CORE)
@op("take_along_dim")
def gather(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    shape = resized(_within(g, x.shape) if name == "gather" else x.shape, dim, g.size())
    if x.kind != "b" and g.chance(0.15):
        positions = g.call("argmax", x, dim, True)
    else:
        positions = g.index(shape, x.shape[dim])
    return g.call(name, x, dim, positions) if name == "gather" else g.call(name, x, positions, dim)


@op("take")
def take(g: Draw, name: str) -> Any:
    x = _source(g)
    return g.call(name, x, g.index(_index_shape(g), product(x.shape), negative=True))


@op("embedding", CORE)
def embedding(g: Draw, name: str) -> Any:
    rows = g.width()
    table = _source(g, FLOAT, (2, 2)) if g.chance(0.4) else None
    ids = g.index(g.shape((1, 2)), table.shape[0] if table else rows, narrow=True)
    table = table or g.weight((rows, g.width()), g.dtype(FLOAT))
    g.fits(*ids.shape, table.shape[1])
    return g.call(name, table, ids, g.option(-1, 0, least(table.shape[0]) - 1))


def bag_of(g: Draw, table: Value, bags: int) -> Value:
    count, mode, closed = g.integer(bags, 3 * bags), g.option(0, 1, 2), g.flag()

    def starts(rng: np.random.Generator, length: int) -> np.ndarray:
        inner = np.sort(rng.integers(0, count + 1, length))
        return np.concatenate([[0], inner[1 : length - closed], [count] * closed]).astype(np.int64)

    ids = g.filled((count,), torch.int64, lambda rng, n: rng.integers(0, least(table.shape[0]), n))
    offsets = g.filled((bags + closed,), torch.int64, starts)
    scales = g.new((count,), table.dtype) if mode == 0 and g.flag() else None
    arguments = (table, ids, offsets, False, mode, False, scales, closed, g.option(None, 0))
    with g.builder.lenient():
        result, *bookkeeping = g.call("embedding_bag.padding_idx", *arguments)
    for each in bookkeeping:
        g.builder.forget(each)
    return result


@op("embedding_bag", COMMON)
def embedding_bag(g: Draw, name: str) -> Any:
    return bag_of(g, _source(g, FLOAT, (2, 2)), g.width(4))


@op("one_hot")
def one_hot(g: Draw, name: str) -> Any:
    classes = g.width(9)
    return g.call(name, g.index(g.shape((0, 2), smallest=1), classes), classes)


@op("scatter", 2 * COMMON)
def scatter(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    shape = resized(_within(g, x.shape), dim, g.integer(1, least(x.shape[dim])))
    if g.chance(0.35):
        return g.call("scatter.value", x, dim, g.index(shape, x.shape[dim]), g.number(x))
    source = g.like(x.shape if g.chance(0.3) else shape, x.dtype)
    return g.call("scatter.src", x, dim, g.distinct_index(shape, dim, x.shape[dim]), source)


@op("scatter_add scatter_reduce", COMMON)
def scatter_combine(g: Draw, name: str) -> Any:
    x = _source(g, NUMBER)
    dim = g.dim(x)
    shape = resized(_within(g, x.shape), dim, g.size())
    operands = (x, dim, g.index(shape, x.shape[dim]), g.like(shape, x.dtype))
    if name == "scatter_add":
        return g.call(name, *operands)
    how = g.pick(("sum", "prod", "mean", "amax", "amin"))
    return g.call("scatter_reduce.two", *operands, how, include_self=g.flag(True))


@op("index_add", COMMON)
def index_add(g: Draw, name: str) -> Any:
    x = _source(g, NUMBER)
    dim, count = g.dim(x), g.size()
    positions, source = (
        g.index((count,), x.shape[dim]),
        g.like(resized(x.shape, dim, count), x.dtype),
    )
    return g.call(name, x, dim, positions, source, alpha=g.option(1, g.number(x)))


@op("index_copy")
def index_copy(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    count = g.integer(1, least(x.shape[dim]))
    source = g.like(resized(x.shape, dim, count), x.dtype)
    return g.call(name, x, dim, g.distinct_index((count,), 0, x.shape[dim]), source)


@op("index_fill")
def index_fill(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    positions = g.index((g.width(4),), x.shape[dim], negative=True)
    return g.call("index_fill.int_Scalar", x, dim, positions, g.number(x))


def put_at(g: Draw, op: str, x: Value) -> Any:
    """`x[..., i, j] = values`, or `x[mask] = value`."""
    if g.chance(0.2):
        mask = g.like(x.shape[: g.integer(1, x.rank)], torch.bool)
        return g.call(op, x, [mask], g.new((), x.dtype))
    first = g.integer(0, x.rank - 1) if g.chance(0.4) else 0
    last = g.integer(first, min(first + 1, x.rank - 1))
    accumulate, count = x.kind != "b" and g.flag(), g.integer(1, least(x.shape[first]))
    indices = [
        g.index((count,), size, negative=True)
        for size in x.shape[first + (not accumulate) : last + 1]
    ]
    if not accumulate:  # one index without repeats keeps the positions apart
        indices.insert(0, g.distinct_index((count,), 0, x.shape[first]))
    values = g.like(g.broadcastable((*x.shape[:first], count, *x.shape[last + 1 :])), x.dtype)
    return g.call(op, x, [*[None] * first, *indices], values, accumulate)


@op("index_put", 2 * COMMON)
def index_put(g: Draw, name: str) -> Any:
    return put_at(g, name, _source(g))


@op("masked_scatter")
def masked_scatter(g: Draw, name: str) -> Any:
    x = _source(g)
    return g.call(name, x, g.mask(x), g.like(x.shape, x.dtype))


@op("slice_scatter", COMMON)
def slice_scatter(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    bounds = slice_bounds(g, x.shape[dim])
    lengths = [
        len(range(tensor.shape[dim])[slice(*(at(each, binding) for each in bounds))])
        for binding, tensor in enumerate(x.tensors)
    ]
    return g.call(name, x, g.like(resized(x.shape, dim, size_of(lengths)), x.dtype), dim, *bounds)


@op("select_scatter")
def select_scatter(g: Draw, name: str) -> Any:
    x = _source(g)
    dim = g.dim(x)
    return g.call(name, x, g.like(resized(x.shape, dim), x.dtype), dim, position(g, x.shape[dim]))


@op("diagonal_scatter")
def diagonal_scatter(g: Draw, name: str) -> Any:
    x = _source(g, ANY, (2, 4))
    require(is_static(x.shape))
    where = (g.option(0, 1, -1), *g.dims(x, 2))
    return g.call(name, x, g.like(tuple(x.tensors[0].diagonal(*where).shape), x.dtype), *where)


@op("masked_select", COMMON, feature="data-dependent")
def masked_select(g: Draw, name: str) -> Any:
    x = g.tensor()
    return _then_use(g, g.call_opaque(name, x, g.mask(x)))


@op("nonzero", COMMON, feature="data-dependent")
@op("argwhere", feature="data-dependent")
def nonzero(g: Draw, name: str) -> Any:
    return _then_use(g, g.call_opaque(name, g.tensor(ANY, (1, 5))))


@op("nonzero_static")
def nonzero_static(g: Draw, name: str) -> Any:
    return g.call(name, _source(g), size=g.width(), fill_value=g.option(-1, 0))
