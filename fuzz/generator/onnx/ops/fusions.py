"""Layers as exporters spell them out, which optimisers fuse into one op. Some nearly are."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import Draw, all_of
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.layers import SMALL, varied
from fuzz.generator.onnx.ops.windows import image
from fuzz.generator.onnx.table import CORE, pattern

_ACTIVATIONS = ("Relu", "Clip", "Sigmoid", "LeakyRelu", "Tanh", "HardSigmoid")
_MISS = 0.12  # the odds of each detail that makes a pattern something else
_MILD = Domain(-30, 30)


def number(g: Draw, value: float, x: Value) -> Value:
    """A constant of a pattern. A near miss has another value, or a shape that broadcasts."""
    if g.chance(_MISS):
        value = g.pick((value + 1, value * 2, value * 1.02 if x.dtype.is_floating_point else 3))
    shape = g.pick(((1,), (1,) * (x.rank + 1), g.broadcast_with(x.shape))) if g.chance(0.25) else ()
    return g.filled(all_of(value), shape, x.dtype, 0.95)


def either(g: Draw, operator: str, left: Value, right: Value) -> Value:
    """In any order if that is the same, and else in the wrong one as a near miss."""
    swaps = g.chance(0.4 if operator in ("Add", "Mul", "Max", "Min", "Sum") else _MISS / 2)
    return g.node(operator, *((right, left) if swaps else (left, right)))


def _floats(g: Draw, ranks: Sequence[int] = (2, 3, 4, 1), domain: Domain = _MILD) -> Value:
    return g.operand("Tanh", ranks, filled=True, domain=domain)


def _last_axis(g: Draw, x: Value) -> int:
    return g.axis(x.rank) if g.chance(2 * _MISS) else g.pick((-1, x.rank - 1))


def _per_channel(g: Draw, x: Value) -> Value:
    shape = (1,) * g.integer(0, 1) + (x.shape[1],) + (1,) * (x.rank - 2)
    return g.weight(g.broadcast_with(x.shape) if g.chance(0.35) else shape, x.dtype)


@pattern(CORE)
def after_conv(g: Draw) -> Value:
    x = g.then(image(g, "Conv"), "ConvTranspose" if g.chance(0.1) else "Conv")
    for _ in range(g.integer(1, 3)):
        name = g.pick(("BatchNormalization", "Add", "Mul", "activation", "residual", "Sub"))
        if name == "residual":
            x = either(g, "Add", x, g.tensor(x.shape, x.dtype))
        elif name in ("Add", "Mul", "Sub"):
            x = either(g, name, x, _per_channel(g, x))
        else:
            x = g.then(x, g.pick(_ACTIVATIONS) if name == "activation" else name)
    return x


@pattern(CORE // 2)
def before_a_window(g: Draw) -> Value:
    name = g.pick(("Conv", "MaxPool", "AveragePool"))
    x = image(g, name, elements=40)
    if g.chance(0.2):
        return g.then(either(g, g.pick(("Mul", "Add")), x, _per_channel(g, x)), name)
    halves = [[0, int(g.chance(_MISS / 2))] + [g.integer(0, 2) for _ in x.shape[2:]] for _ in "ab"]
    value = number(g, 0, x) if g.chance(0.5) else None
    require(value is None or not value.rank)
    mode = g.pick(("edge", "constant")) if g.chance(2 * _MISS) else None
    return g.then(g.node("Pad", x, halves[0] + halves[1], value, mode=mode), name)


def _transposed(g: Draw, x: Value) -> Value:
    order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    return g.then(x, "Transpose") if g.chance(0.3) else g.node("Transpose", x, perm=order)


def _scaled(g: Draw, x: Value) -> Value:
    return either(g, g.pick(("Mul", "Div")), x, number(g, g.pick((2, 0.5, 8, 3)), x))


@pattern(CORE)
def around_a_product(g: Draw) -> Value:
    x = _floats(g, (2, 3, 4))
    before = g.pick((None, _transposed, _scaled, None))
    x = before(g, x) if before else x
    if g.chance(0.3):
        width = x.shape[-1] if g.chance(0.5) else g.integer(1, 4)
        other = g.other((*g.broadcast_to(x.shape[:-2]), width, x.shape[-1]), x.dtype)
        x = g.node("MatMul", x, _transposed(g, _scaled(g, other) if g.chance(0.2) else other))
    else:
        x = g.then(x, "Gemm" if x.rank == 2 and g.chance(0.5) else "MatMul")
    for _ in range(g.integer(0 if before else 1, 2)):
        name = g.pick(("Add", "Add", "scale", "Relu", "Transpose", "BatchNormalization", "Sum"))
        if name in ("Add", "Sum"):
            shape = g.broadcast_with(x.shape) if g.chance(0.5) else x.shape[-1:]
            x = either(g, name, x, g.weight(shape, x.dtype))
        elif name == "scale":
            x = _scaled(g, x)
        else:
            x = g.then(x, g.pick(_ACTIVATIONS) if name == "Relu" else name)
    return x


def _with_bias(g: Draw, x: Value) -> Value:
    return either(g, "Add", x, g.weight(x.shape[-1:], x.dtype, SMALL)) if g.chance(0.3) else x


@pattern()
def gelu(g: Draw) -> Value:
    x = _with_bias(g, _floats(g, domain=data.MODERATE))
    if g.chance(0.4):
        cube = either(g, "Mul", g.node("Pow", x, number(g, 3, x)), number(g, 0.044715, x))
        inner = either(g, "Mul", either(g, "Add", x, cube), number(g, math.sqrt(2 / math.pi), x))
        curve = g.node("Tanh", inner)
    else:
        curve = g.node("Erf", g.node("Div", x, number(g, math.sqrt(2), x)))
    gate = either(g, "Add", curve, number(g, 1, x))
    if g.chance(0.5):
        return either(g, "Mul", either(g, "Mul", x, number(g, 0.5, x)), gate)
    return either(g, "Mul", either(g, "Mul", x, gate), number(g, 0.5, x))


@pattern()
def self_gated(g: Draw) -> Value:
    """Swish and its relatives. In a near miss, the gate is another tensor's."""
    x = _floats(g, domain=data.MODERATE)
    source, way = g.tensor(x.shape, x.dtype, SMALL) if g.chance(_MISS) else x, g.integer(0, 4)
    if way == 0:
        gate = g.node("Sigmoid", source)
    elif way == 1:
        gate = g.node("Sigmoid", either(g, "Mul", source, number(g, 1.702, x)))
    elif way == 2:
        gate = g.op("HardSigmoid", source)
    elif way == 3:
        gate = g.node("Tanh", g.node("Softplus", source))
    else:
        clipped = g.node("Clip", either(g, "Add", source, number(g, 3, x)), 0.0, g.pick((6.0, 5.0)))
        gate = g.node("Div", clipped, number(g, 6, x))
    return either(g, "Mul", x, gate)


@pattern(CORE // 2)
def spelled_norm(g: Draw) -> Value:
    x = _floats(g, (3, 2, 4))
    require(x.dtype in (torch.float32, torch.float64))
    if g.chance(0.25):
        x = _with_bias(g, either(g, "Add", x, g.tensor(g.broadcast_to(x.shape), x.dtype, SMALL)))
    axes = [-2, -1] if g.chance(_MISS) else [_last_axis(g, x)]
    varied(x, -1)
    if g.chance(0.65):
        x = either(g, "Sub", x, g.node("ReduceMean", x, axes=axes))
    square = g.node("Mul", x, x) if g.chance(0.2) else g.node("Pow", x, number(g, 2, x))
    variance = g.node("ReduceMean", square, axes=[_last_axis(g, x)] if g.chance(_MISS) else axes)
    epsilon = number(g, g.pick((1e-5, 1e-2, 0.5)), x)
    x = either(g, "Div", x, g.node("Sqrt", either(g, "Add", variance, epsilon)))
    for name in ("Mul", "Add")[: g.pick((2, 1, 2, 0))]:
        shape = g.broadcast_with(x.shape) if g.chance(2 * _MISS) else x.shape[-len(axes) :]
        x = either(g, name, x, g.weight(shape, x.dtype))
    return x


@pattern()
def residual_norm(g: Draw) -> Value:
    x = _with_bias(g, _floats(g, (3, 2)))
    shape = g.broadcast_with(x.shape) if g.chance(0.3) else x.shape
    return g.then(either(g, "Add", x, g.tensor(shape, x.dtype, SMALL)), "LayerNormalization")


@pattern()
def spelled_softmax(g: Draw) -> Value:
    x = _floats(g, domain=data.MODERATE)
    axes = [_last_axis(g, x)]
    if g.chance(0.5):
        x = g.node("Sub", x, g.node("ReduceMax", x, axes=axes))
    powers = g.node("Exp", x)
    total = g.node("ReduceSum", powers, axes=[_last_axis(g, x)] if g.chance(_MISS) else axes)
    return g.node("Div", powers, total)


@pattern()
def spelled_attention(g: Draw) -> Value:
    query = _floats(g, (4, 3), Domain(-5, 5))
    shape = (*query.shape[:-2], g.integer(1, 4), query.shape[-1])
    key, value = (g.tensor(shape, query.dtype, SMALL) for _ in range(2))
    scores = _scaled(g, g.node("MatMul", query, _transposed(g, key)))
    if g.chance(0.4):
        mask = g.other(g.broadcast_to(scores.shape), scores.dtype, SMALL)
        scores = either(g, "Add", scores, mask)
    elif g.chance(0.4):
        mask = g.other(g.broadcast_to(scores.shape), torch.bool)
        scores = g.node("Where", mask, scores, number(g, -100, scores))
    return g.node("MatMul", g.node("Softmax", scores, axis=_last_axis(g, scores)), value)
