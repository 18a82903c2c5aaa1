"""The blocks of a transformer as exporters spell them, which ONNX Runtime fuses whole."""

from __future__ import annotations

import math

import torch

from fuzz.generator.choices import require
from fuzz.generator.onnx.draw import Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.fusions import either
from fuzz.generator.onnx.ops.layers import SMALL, varied
from fuzz.generator.onnx.schemas import signature
from fuzz.generator.onnx.style import Shape
from fuzz.generator.onnx.table import pattern

_MISS = 0.1
_ATTENTION_NODES, _NORM_NODES = 28, 8  # and so many more where a norm is spelled out


def _tokens(g: Draw) -> Shape:
    require(torch.float32 in g.style.dtypes)
    batch = g.pick(g.style.symbols) if g.on("dynamic", 0.5) else g.integer(1, 2)
    return batch, g.integer(2, 5)


def _held(g: Draw, *shape: int) -> Value:
    return g.tensor(shape, torch.float32, SMALL, constant=1)


def _scalar(g: Draw, value: float) -> Value:
    return g.constant(value * 2 if g.chance(_MISS) else value, torch.float32)


def _normed(g: Draw, x: Value) -> Value:
    scale, bias = (_held(g, x.size(-1)) for _ in range(2))
    if signature("LayerNormalization", g.style.opset) is None:
        x = g.node("Sub", x, g.node("ReduceMean", varied(x, -1), axes=[-1]))
        variance = g.node("ReduceMean", g.node("Pow", x, _scalar(g, 2)), axes=[-1])
        x = g.node("Div", x, g.node("Sqrt", g.node("Add", variance, _scalar(g, 1e-5))))
        return g.node("Add", g.node("Mul", x, scale), bias)
    return g.op("LayerNormalization", varied(x, -1), scale, bias, axis=1 if g.chance(_MISS) else -1)


def _dense(g: Draw, x: Value) -> Value:
    return g.node(
        "Add", g.node("MatMul", x, _held(g, x.size(-1), x.size(-1))), _held(g, x.size(-1))
    )


@pattern()
def encoder_attention(g: Draw) -> Value:
    """BERT's, from one layer norm to the next residual sum."""
    needed = _ATTENTION_NODES + (
        0 if signature("LayerNormalization", g.style.opset) else _NORM_NODES
    )
    require(g.graph.room - len(g.graph.calls) >= needed and "constants" not in g.style.features)
    tokens, heads, width = _tokens(g), g.integer(1, 3), g.pick((2, 4))
    x = _normed(g, g.tensor((*tokens, heads * width), torch.float32, SMALL))
    query, key, value = (
        g.node("Transpose", g.node("Reshape", _dense(g, x), [0, 0, heads, width]), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = g.node("MatMul", query, key)
    scores = g.node("Div", scores, _scalar(g, math.sqrt(width)))
    low, high = (0, 2) if g.chance(1 - _MISS) else (-1, 3)
    mask = g.filled(lambda rng, count: rng.integers(low, high, count), tokens, torch.int64, 0)
    mask = g.node("Unsqueeze", g.node("Unsqueeze", mask, axes=[1]), axes=[2])
    hidden = g.node("Sub", _scalar(g, 1), g.node("Cast", mask, to=1))
    scores = g.node("Add", scores, g.node("Mul", hidden, _scalar(g, g.pick((-10000, -10000, -3)))))
    mixed = g.node("MatMul", g.node("Softmax", scores, axis=2 if g.chance(_MISS) else 3), value)
    joined = g.node("Reshape", g.node("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, heads * width])
    return g.node("Add", _dense(g, joined), x)


@pattern()
def embeddings(g: Draw) -> Value:
    """Of words, positions and segments, summed and normalised."""
    (batch, length), width = _tokens(g), g.pick((4, 3, 8))
    require(isinstance(length, int))
    count, words = g.integer(2, 9), (batch, length)

    def looked_up(rows: int, indices: Value) -> Value:
        return g.node("Gather", _held(g, rows, width), indices)

    def ids(rows: int) -> Value:
        low = -rows if g.chance(_MISS) else 0
        return g.filled(lambda rng, n: rng.integers(low, rows, n), words, torch.int64, 0)

    x = looked_up(count, ids(count))
    places = list(range(x.size(1)))[:: -1 if g.chance(_MISS) else 1]
    x = either(g, "Add", x, looked_up(len(places) + g.integer(0, 2), g.constant([places])))
    return _normed(g, either(g, "Add", x, looked_up(2, ids(2))) if g.chance(0.6) else x)


@pattern()
def rotary(g: Draw) -> Value:
    (batch, length), half = _tokens(g), g.integer(1, 3)
    x = g.tensor((batch, g.integer(1, 2), length, 2 * half), torch.float32, SMALL)
    first, second = (g.node("Slice", x, [a], [b], [3]) for a, b in ((0, half), (half, 2**63 - 1)))
    turned = g.node("Concat", g.node("Neg", second), first, axis=-1)
    cos, sin = (g.weight((1, 1, length, 2 * half), torch.float32, SMALL) for _ in range(2))
    return g.node("Add", either(g, "Mul", x, cos), either(g, "Mul", turned, sin))
