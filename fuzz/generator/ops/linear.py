"""Products of matrices, attention and distances."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.draw import FLOAT, NUMBER, Draw
from fuzz.generator.sizes import Shape, Size, least, resized
from fuzz.generator.table import COMMON, CORE, op


def _left(g: Draw, ranks: tuple[int, int] | int) -> Value:
    return g.tensor(NUMBER if g.chance(0.25) else FLOAT, ranks)


def _right(g: Draw, x: Value, shape: Shape) -> Value:
    # Autocast is what lets a product's operands differ in dtype.
    mixes = g.builder.autocast and x.dtype == g.builder.autocast and torch.float32 in g.style.dtypes
    dtype = torch.float32 if mixes else x.dtype
    return g.weight(shape, dtype) if g.chance(0.5) else g.like(shape, dtype)


def _columns(g: Draw, x: Value) -> Size:
    columns = g.size()
    g.fits(*x.shape[:-1], columns)
    return columns


def dense(g: Draw, x: Value, width: Size | None = None) -> Value:
    width = g.width() if width is None else width
    g.fits(*x.shape[:-1], width)
    weight = _right(g, x, (width, x.shape[-1]))
    return g.call("linear", x, weight, g.optional_weight((width,), weight.dtype))


@op("linear", 3 * CORE)
def linear(g: Draw, name: str) -> Any:
    return dense(g, g.tensor(FLOAT, (1, 4)))


@op("matmul", 3 * CORE)
def matmul(g: Draw, name: str) -> Any:
    x = _left(g, (1, 5))
    if g.chance(0.1):
        return g.call(name, x, _right(g, x, x.shape[-1:]))
    if x.rank > 1 and g.chance(0.2):
        g.fits(*x.shape[:-1], x.shape[-2])
        return g.call(name, x, g.call("transpose.int", g.like(x.shape, x.dtype), -1, -2))
    batch = g.broadcastable(x.shape[:-2], grow=True)
    return g.call(name, x, _right(g, x, (*batch, x.shape[-1], _columns(g, x))))


@op("mm", CORE, rank=2)
@op("bmm", CORE, rank=3)
def mm(g: Draw, name: str, rank: int) -> Any:
    x = _left(g, rank)
    return g.call(name, x, _right(g, x, (*x.shape[:-2], x.shape[-1], _columns(g, x))))


def _scales(g: Draw, x: Value) -> dict[str, Any]:
    return {"beta": g.option(1, 0, g.number(x)), "alpha": g.option(1, g.number(x))}


@op("addmm", 2 * COMMON, rank=2)
@op("baddbmm", COMMON, rank=3)
@op("addbmm", rank=3)
def addmm(g: Draw, name: str, rank: int) -> Any:
    x = _left(g, rank)
    columns = _columns(g, x)
    y = _right(g, x, (*x.shape[:-2], x.shape[-1], columns))
    shape = (*x.shape[name == "addbmm" : -1], columns)
    return g.call(name, g.like(g.broadcastable(shape), x.dtype), x, y, **_scales(g, x))


@op("mv", COMMON, rank=2)
@op("dot vdot", rank=1)
@op("inner", rank=(1, 3))
def times_vector(g: Draw, name: str, rank: Any) -> Any:
    x = _left(g, rank)
    return g.call(name, x, g.like(x.shape[-1:], x.dtype))


@op("addmv")
def addmv(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, 2, smallest=1)
    bias = g.like(g.broadcastable(x.shape[:1]), x.dtype)
    return g.call(name, bias, x, g.like(x.shape[1:], x.dtype), **_scales(g, x))


@op("outer addr")
def outer(g: Draw, name: str) -> Any:
    x, columns = _left(g, 1), g.size()
    g.fits(*x.shape, columns)
    y = g.like((columns,), x.dtype)
    if name == "outer":
        return g.call(name, x, y)
    return g.call(
        name, g.like(g.broadcastable((*x.shape, columns)), x.dtype), x, y, **_scales(g, x)
    )


@op("kron")
def kron(g: Draw, name: str) -> Any:
    x = _left(g, (1, 3))
    return g.call(name, x, g.like(tuple(g.width(3) for _ in range(g.integer(1, 2))), x.dtype))


@op("tensordot")
def tensordot(g: Draw, name: str) -> Any:
    x = _left(g, (1, 4))
    dims = g.sample(range(x.rank), g.integer(1, x.rank))
    y = _right(g, x, (*(x.shape[dim] for dim in dims), g.width(6)))
    return g.call(name, x, y, dims, list(range(len(dims))))


@op("einsum", 2 * COMMON)
def einsum(g: Draw, name: str) -> Any:
    x = _left(g, (1, 4))
    sizes = dict(zip("abcd", x.shape, strict=False))
    terms, operands = ["".join(sizes)], [x]
    for extra in "ij"[: g.pick((1, 1, 0, 1, 2))]:
        letters = g.sample(list(sizes), g.integer(1, min(len(sizes), 3)))
        if g.chance(0.7):
            sizes[extra] = g.width(6)
            letters.insert(g.integer(0, len(letters)), extra)
        terms.append("".join(letters))
        operands.append(g.like(tuple(sizes[letter] for letter in letters), x.dtype))
    # Its inner sums widen narrow integers. Eager rejects the product of those, unless it is empty.
    is_narrow = not x.dtype.is_floating_point and x.dtype != torch.int64
    require(not is_narrow or len(terms) == 1 or all(least(each) for each in sizes.values()))
    result = "".join(g.sample(list(sizes), g.integer(0, min(len(sizes), 4))))
    return g.call(
        name, ",".join(terms) + ("" if g.has("options", 0.1) else f"->{result}"), operands
    )


@op("bilinear")
def bilinear(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 3), smallest=1)
    width, other = g.width(4), g.width(4)
    y = g.like(resized(x.shape, -1, other), x.dtype)
    weight = g.weight((width, x.shape[-1], other), x.dtype)
    return g.call(name, x, y, weight, g.optional_weight((width,), x.dtype))


@op("linalg_cross")
def cross(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER, (1, 4))
    return g.call(name, x, g.like(x.shape, x.dtype), dim=g.dim(x, lambda size: size == 3))


@op("linalg_vecdot")
def vecdot(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 5))
    return g.call(name, x, g.like(x.shape, x.dtype), dim=g.dim(x))


def attention_mask(g: Draw, shape: Shape) -> Value:
    """True where a query may look. Special programs hide whole rows."""
    if g.has("special", 0.5):
        return g.new((*shape[:-1], 1) if g.chance(0.5) else shape, torch.bool)
    return g.filled(shape, torch.bool, lambda rng, n: (rng.random(n) < 0.8) | (np.arange(n) == 0))


@op("scaled_dot_product_attention", CORE)
def attention(g: Draw, name: str) -> Any:
    query = g.tensor(FLOAT, (3, 4), smallest=1)
    *batch, length, width = query.shape
    keys = length if g.chance(0.5) else g.size() or 1
    g.fits(*batch, length, keys)
    heads = batch[-1]
    grouped = isinstance(heads, int) and heads % 2 == 0 and g.has("options", 0.25)
    shared = (*batch[:-1], heads // 2) if grouped else tuple(batch)
    key = g.like((*shared, keys, width), query.dtype)
    value = g.like((*shared, keys, g.option(width, g.width(8))), query.dtype)
    how, mask = g.option("plain", "causal", "bool", "float"), None
    shape = (*g.broadcastable(tuple(batch)), length, keys)
    if how in ("bool", "float"):
        mask = attention_mask(g, shape) if how == "bool" else g.like(shape, query.dtype)
    options = {"scale": g.option(None, 0.5, 1.0), "enable_gqa": grouped}
    return g.call(name, query, key, value, mask, 0.0, how == "causal", **options)


@op("cdist")
def cdist(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (2, 3), smallest=1)
    y = g.new(resized(x.shape, -2, g.width(6)), x.dtype)
    return g.call(name, x, y, g.option(2.0, 1.0, 3.0, float("inf")))


@op("pdist")
def pdist(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, 2, smallest=2, static=True)
    require(least(x.shape[0]) <= 33)
    return g.call(name, x, g.option(2.0, 1.0, 3.0))


@op("pairwise_distance")
def pairwise_distance(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 3))
    return g.call(name, x, g.partner(x), g.option(2.0, 1.0, 3.0), g.option(1e-6, 0.1), g.flag())


@op("cosine_similarity")
def cosine_similarity(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4))
    return g.call(name, x, g.partner(x, grow=False), g.dim(x), g.option(1e-8, 0.5))
