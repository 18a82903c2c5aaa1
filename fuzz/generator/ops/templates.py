"""Patterns that optimisers look for, each with near misses.

A fusion is most often wrong where its pattern matches and its assumptions do not: another axis, an
operand that broadcasts, an intermediate that something else reads.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import NONZERO, POSITIVE, exactly
from fuzz.generator.draw import ANY, FLOAT, NUMBER, Draw
from fuzz.generator.ops.indexing import bag_of
from fuzz.generator.ops.linear import attention_mask, dense
from fuzz.generator.ops.norms import epsilon, normalise_channels, normalise_layer
from fuzz.generator.ops.views import slice_of
from fuzz.generator.ops.windows import convolve, image
from fuzz.generator.sizes import Size, is_static, least
from fuzz.generator.table import COMMON, CORE, recipe

_ACTIVATIONS = ("relu", "gelu", "silu", "tanh", "sigmoid", "hardswish", "leaky_relu", "relu6")


def _perturbed(g: Draw, x: Value) -> Value:
    """Mostly `x` itself. At times it gains a second reader, or an op slips in."""
    if g.chance(0.1):
        g.builder.pin(x)
    elif g.chance(0.08):
        return g.call(g.pick(("neg", "clone", "abs")), x)
    return x


def _usually(g: Draw, expected: Any, *near_misses: Any) -> Any:
    return g.pick(near_misses) if g.chance(0.2) else expected


def _commuted(g: Draw, op: str, x: Value, y: Value) -> Value:
    return g.call(op, *((y, x) if g.chance(0.4) else (x, y)), twin=False)


def _feature_vector(g: Draw, x: Value) -> Value:
    """A bias or a gain: one value for each feature, or anything else that broadcasts."""
    if g.chance(0.15):  # it enlarges the result, which a fused kernel has no room for
        shape = tuple(g.integer(2, 4) if size == 1 else size for size in x.shape)
        shape = (g.integer(2, 3), *shape) if shape == x.shape else shape[x.shape.index(1) :]
        return g.weight(shape, x.dtype)
    return g.partner(x, FLOAT) if g.chance(0.35) else g.weight(x.shape[-1:], x.dtype)


def _activate(g: Draw, x: Value) -> Value:
    return g.call(g.pick(_ACTIVATIONS), _perturbed(g, x))


@recipe(CORE)
def matmul_bias_activation(g: Draw) -> Any:
    x = g.tensor(FLOAT, (2, 4))
    y = _perturbed(g, g.call("matmul", x, g.weight((x.shape[-1], g.width()), x.dtype)))
    if g.chance(0.3):
        y = g.call(g.pick(("mul.Tensor", "div.Tensor")), y, g.pick((2.0, 0.125, 3)))
    return _activate(g, _commuted(g, "add.Tensor", y, _feature_vector(g, y)))


@recipe(CORE)
def parallel_matmuls(g: Draw) -> Any:
    x, width = g.tensor(FLOAT, (2, 3)), g.width()
    first, *rest = (dense(g, x, _usually(g, width, g.width())) for _ in range(g.integer(2, 3)))
    if first.shape == rest[0].shape and g.chance(0.5):
        return g.call("mul.Tensor", _activate(g, first), rest[0])
    return g.call("cat", [first, *rest], -1)


@recipe(CORE)
def conv_norm_activation(g: Draw) -> Any:
    dims = g.pick((2, 2, 1))
    x = image(g, dims, batched=True)
    if g.chance(0.25):
        margins = [g.integer(0, 2) for _ in range(2 * dims)]
        x = g.call("pad", x, margins, "constant", _usually(g, None, 1.0))
    y = _perturbed(g, convolve(g, x, dims))
    if g.chance(0.65):
        y = normalise_channels(g, y)
    else:
        shape = _usually(g, (y.shape[1], *[1] * dims), y.shape[-1:], ())
        y = _commuted(g, g.pick(("mul.Tensor", "add.Tensor")), y, g.weight(shape, y.dtype))
    if g.chance(0.3):
        y = g.call("add.Tensor", y, g.like(y.shape, y.dtype))
    return _activate(g, y)


@recipe(CORE)
def written_out_norm(g: Draw) -> Any:
    """Layer norm, or without the centring, RMS norm."""
    x = g.tensor(FLOAT, (1, 4), smallest=1)
    dims = _usually(g, (-1,), g.dims(x))
    if g.chance(0.5):
        x = g.call("sub.Tensor", x, g.call("mean.dim", x, dims, True), twin=False)
    if g.chance(0.3):
        squares = g.call("mul.Tensor", x, x, twin=False)
    else:
        squares = g.call("pow.Tensor_Scalar", x, _usually(g, 2, 4, 2.0), twin=False)
    variance = _perturbed(g, g.call("mean.dim", squares, _usually(g, dims, g.dims(x)), True))
    variance = g.call("add.Tensor", variance, epsilon(g))
    if g.chance(0.5):
        y = _commuted(g, "mul.Tensor", x, g.call("rsqrt", variance))
    else:
        y = g.call("div.Tensor", x, g.call("sqrt", variance))
    y = _commuted(g, "mul.Tensor", _perturbed(g, y), _feature_vector(g, y))
    return g.call("add.Tensor", y, _feature_vector(g, y)) if g.chance(0.4) else y


@recipe(COMMON)
def residual_norm(g: Draw) -> Any:
    x = g.tensor(FLOAT, (2, 3), smallest=1)
    y = _commuted(g, "add.Tensor", x, g.partner(x))
    if g.chance(0.5):
        y = g.call("add.Tensor", y, _feature_vector(g, y))
    return normalise_layer(g, _perturbed(g, y), _usually(g, 1, 2))


@recipe(COMMON)
def written_out_softmax(g: Draw) -> Any:
    x = g.tensor(FLOAT, (1, 4), smallest=1)
    dims = (g.dim(x),)
    y = g.call("exp", g.call("sub.Tensor", x, g.call("amax", x, dims, True)))
    total = g.call("sum.dim_IntList", _perturbed(g, y), _usually(g, dims, g.dims(x)), True)
    y = g.call("div.Tensor", y, total)
    return g.call("log", y) if g.chance(0.2) else y


@recipe(2 * COMMON)
def written_out_activation(g: Draw) -> Any:
    x, how = g.tensor(FLOAT), g.pick(("silu", "gelu", "hardswish", "mish"))
    if how == "silu":
        scaled = g.call("mul.Tensor", x, 1.702, twin=False) if g.chance(0.4) else x
        gate = g.call("sigmoid", scaled, twin=False)
    elif how == "gelu":
        gate = g.call("erf", g.call("div.Tensor", x, _usually(g, math.sqrt(2), 1.5), twin=False))
        gate = g.call("mul.Tensor", g.call("add.Tensor", gate, _usually(g, 1.0, 2.0)), 0.5)
    elif how == "hardswish":
        gate = g.call("clamp", g.call("add.Tensor", x, 3, twin=False), 0, _usually(g, 6, 5))
        gate = g.call("div.Tensor", gate, _usually(g, 6, 4))
    else:
        gate = g.call("tanh", g.call("softplus", x, _usually(g, 1, 2)))
    return _commuted(g, "mul.Tensor", _usually(g, x, g.partner(x)), _perturbed(g, gate))


def _attend(g: Draw, query: Value, key: Value, value: Value) -> Value:
    g.fits(*query.shape[:-1], key.shape[-2])
    scores = g.call("matmul", query, g.call("transpose.int", key, -2, -1))
    scale = _usually(g, math.sqrt(least(query.shape[-1])), 1.0, 3.0, -2.0)
    scores = g.call(*g.pick((("div.Tensor", scores, scale), ("mul.Tensor", scores, 1 / scale))))
    if g.chance(0.35):
        mask = attention_mask(g, (*g.broadcastable(scores.shape[:-1]), scores.shape[-1]))
        hidden = g.pick((-1e4, -math.inf, torch.finfo(scores.dtype).min))
        with g.builder.lenient():
            scores = g.call("masked_fill.Scalar", scores, g.call("logical_not", mask), hidden)
        g.builder.hide(scores)
    elif g.chance(0.4):
        scores = g.call("add.Tensor", scores, g.partner(scores, grow=False))
    weights = g.call("softmax.int", scores, _usually(g, -1, -2))
    return g.call("matmul", _perturbed(g, weights), value)


@recipe(CORE)
def written_out_attention(g: Draw) -> Any:
    query = g.tensor(FLOAT, (3, 4), smallest=1)
    shape = (*query.shape[:-2], _usually(g, query.shape[-2], g.width(9)), query.shape[-1])
    return _attend(g, query, g.like(shape, query.dtype), g.like(shape, query.dtype))


@recipe(2 * COMMON)
def bert_block(g: Draw) -> Any:
    heads, width = g.integer(1, 3), g.pick((2, 4, 8))
    sizes: list[Size] = [2, 1, 3, *g.style.symbols * 3]
    batch, length = g.pick(sizes), g.pick(sizes)
    hidden, dtype = heads * width, g.dtype(FLOAT)
    if g.chance(0.4):
        ids = g.index((batch, length), 9)
        x = g.call("embedding", g.weight((9, hidden), dtype), ids)
    else:
        x = g.like((batch, length, hidden), dtype)

    def split_heads() -> Value:
        y = g.call("view", dense(g, x, hidden), (batch, length, _usually(g, heads, -1), width))
        return g.call("transpose.int", y, 1, 2)

    projections = [split_heads() for _ in "qkv"]
    y = (
        g.call("scaled_dot_product_attention", *projections)
        if g.chance(0.4)
        else _attend(g, *projections)
    )
    y = g.call("reshape", g.call("transpose.int", y, 1, 2), (batch, length, hidden))
    x = normalise_layer(g, g.call("add.Tensor", dense(g, y, hidden), x))
    if g.chance(0.5):
        y = dense(g, _activate(g, dense(g, x, 2 * hidden)), hidden)
        x = normalise_layer(g, g.call("add.Tensor", y, x))
    return x


@recipe(2 * COMMON)
def dlrm_block(g: Draw) -> Any:
    features, width = g.tensor(FLOAT, 2, smallest=1), g.width(8)
    bottom = g.call("relu", dense(g, features, width))
    batch, embedded = bottom.shape[0], []
    for _ in range(g.integer(1, 3)):
        table = g.weight((g.width(9), width), features.dtype)
        if is_static([batch]) and g.chance(0.4):
            embedded.append(bag_of(g, table, least(batch)))
        else:
            embedded.append(g.call("embedding", table, g.index((batch,), table.shape[0])))
    stacked = g.call("view", g.call("cat", [bottom, *embedded], 1), (batch, -1, width))
    products = g.call("bmm", stacked, g.call("transpose.int", stacked, 1, 2))
    pairs = [
        g.filled((len(each),), torch.int64, exactly(each), weight_odds=1)
        for each in np.tril_indices(len(embedded) + 1, _usually(g, -1, 0))
    ]
    joined = g.call("cat", [bottom, g.call("index.Tensor", products, [None, *pairs])], 1)
    return g.call("sigmoid", dense(g, joined, 1))


@recipe(COMMON)
def rotary_embedding(g: Draw) -> Any:
    x = g.tensor(FLOAT, (2, 4), smallest=1)
    require(is_static(x.shape[-1:]) and least(x.shape[-1]) % 2 == 0)
    angles = g.like(x.shape[-2:], x.dtype)
    first, second = g.call("chunk", x, 2, -1)
    turned = g.call("cat", [g.call("neg", second, twin=False), first], -1)
    along = g.call("mul.Tensor", x, g.call("cos", angles, twin=False))
    return g.call("add.Tensor", along, g.call("mul.Tensor", turned, g.call("sin", angles)))


@recipe(CORE)
def cast_chain(g: Draw) -> Any:
    """A round trip through a narrower dtype loses something, so it must not be folded away."""
    x = start = g.tensor()
    for _ in range(g.integer(1, 2)):
        x = g.cast(x, g.any_dtype())
    return g.cast(x, _usually(g, start.dtype, g.any_dtype()))


@recipe(CORE)
def repeated_view(g: Draw) -> Any:
    """Two or three views of a kind, which optimisers merge into one."""
    x, how = g.tensor(ANY, (2, 4)), g.pick(("permute", "slice", "flip", "cat"))
    for _ in range(g.integer(2, 3)):
        if how == "permute":
            x = g.call("permute", x, g.sample(range(x.rank), x.rank))
        elif how == "slice":
            x = slice_of(g, x)
        elif how == "flip":
            x = g.call("flip", x, g.dims(x))
        else:
            x = g.call("cat", [x, g.like(x.shape, x.dtype)], g.dim(x))
    return x


@recipe(COMMON)
def split_and_rejoin(g: Draw) -> Any:
    x = g.tensor(ANY, (1, 4), smallest=1)
    dim = g.dim(x, lambda size: is_static([size]) and least(size) > 1)
    parts = g.call("chunk", x, g.integer(2, 3), dim)
    return g.call("cat", _usually(g, parts, parts[::-1], parts[1:]), _usually(g, dim, g.dim(x)))


@recipe(2 * CORE)
def algebraic_identity(g: Draw) -> Any:
    """Rewrites that hold for real numbers, though not for every dtype or value."""
    x = g.tensor(NUMBER)
    how = g.pick(("neutral", "inverse", "itself", "constants", "undone", "common"))
    if how == "neutral":
        name, number = g.pick(
            (("mul", 1), ("add", 0), ("mul", 0), ("div", 1), ("sub", 0), ("mul", -1))
        )
        other = g.pick((number, float(number)))
        if g.chance(0.3):
            other = g.call(
                "full", g.broadcastable(x.shape, grow=True), number, dtype=g.dtype(NUMBER)
            )
        return g.call(f"{name}.Tensor", x, other)
    if how == "itself":
        return g.call(
            g.pick(("sub.Tensor", "div.Tensor", "eq.Tensor", "ne.Tensor", "maximum")), x, x
        )
    if how == "inverse":
        pairs = (
            ("neg", "neg"),
            ("exp", "log"),
            ("square", "sqrt"),
            ("abs", "relu"),
            ("neg", "relu"),
        )
        inner, outer = g.pick((*pairs, ("reciprocal", "reciprocal"), ("floor", "ceil")))
        return g.call(outer, _perturbed(g, g.call(inner, x)))
    names = ("add.Tensor", "mul.Tensor", "sub.Tensor", "div.Tensor", "floor_divide")
    if how == "constants":
        for _ in range(g.integer(2, 3)):
            x = g.call(g.pick((*names, "clamp_min", "clamp_max")), x, g.number(x) or 2)
        return x
    y = g.partner(x, NUMBER, NONZERO if g.chance(0.5) else POSITIVE)
    if how == "undone":
        inner, outer = g.sample(g.pick((names[0:3:2], names[1:4:2], names[1::3])), 2)
        return g.call(outer, g.call(inner, x, y), y)
    # Nearly common subexpressions: the same op, with its operands or an option changed.
    name = g.pick(names[:4])
    first = g.call(name, x, y, twin=False)
    options = {"alpha": 2} if name in names[0:3:2] and g.chance(0.4) else {}
    second = g.call(name, *g.sample((x, y), 2), twin=False, **options)
    return g.call(g.pick(names[:3]), first, second)


@recipe(2 * COMMON)
def reduce_and_broadcast(g: Draw) -> Any:
    x = g.tensor(NUMBER, (1, 4), smallest=1)
    for _ in range(g.integer(1, 2)):
        name = g.pick(("sum.dim_IntList", "amax", "amin", "mean.dim"))
        reduced = _perturbed(g, g.call(name, x, g.dims(x), _usually(g, True, False)))
        x = _commuted(g, g.pick(("sub.Tensor", "mul.Tensor", "add.Tensor")), x, reduced)
    return x
