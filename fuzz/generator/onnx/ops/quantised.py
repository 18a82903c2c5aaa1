"""Quantised ops, and the pairs of quantise and dequantise that optimisers turn into them."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.windows import image, window
from fuzz.generator.onnx.style import Shape
from fuzz.generator.onnx.table import COMMON, CORE, op, pattern

_BYTES = (torch.uint8, torch.int8)
_SCALES = (0.125, 0.0625, 0.25, 0.03125, 0.5, 0.05, 0.02, 1.0)
# A fused kernel may round a tie the other way, so no two of these have a simple ratio.
_CALIBRATED = (0.0471, 0.0213, 0.1187, 0.3313, 0.0079)
# x86 without VNNI adds pairs of 8-bit products in 16 bits, so runtimes ask for weights of 7 bits.
SEVEN_BITS = Domain(-63, 63)
_BETWEEN = """Relu Transpose Reshape MaxPool Sigmoid Softmax Clip Slice Gather Unsqueeze Squeeze
    LeakyRelu AveragePool GlobalAveragePool Resize Split Flatten Pad Abs Neg Tile ReduceMax"""


def grid(g: Draw, dtype: torch.dtype | None = None) -> tuple[Value, Value]:
    """A scale and a zero point."""
    dtype = dtype or g.pick([each for each in _BYTES if each in g.style.dtypes])
    zero = g.pick((0, 3, -128, -5, 127) if dtype.is_signed else (128, 0, 120, 3, 255))
    return g.constant(a_scale(g), torch.float32), g.constant(zero, dtype)


def a_scale(g: Draw) -> float:
    return g.pick(_CALIBRATED if g.in_pattern else _SCALES)


def _per_axis(g: Draw, name: str, x: Value, dtype: torch.dtype) -> dict[str, Any]:
    """The operands after the first, by their names."""
    scale_name, zero_name = (each.name for each in g.signature(name).operands[1:])
    if not (x.rank and g.has(name, "axis") and g.on("options", 0.4)):
        scale, zero = grid(g, dtype)
        return {scale_name: scale, zero_name: None if g.on("options", 0.2) else zero}
    axis = g.axis(x.rank)
    count = x.size(axis)
    require(0 < count <= 8)
    scales = g.constant([a_scale(g) for _ in range(count)], torch.float32)
    zeros = g.constant([g.integer(0, 9) for _ in range(count)], dtype)
    return {scale_name: scales, zero_name: zeros, "axis": axis}


def floats(g: Draw, ranks: tuple[int, ...] = SOME_RANK) -> Value:
    require(torch.float32 in g.style.dtypes)
    return g.operand("DynamicQuantizeLinear", ranks, filled=True, domain=Domain(-1000, 1000))


def _bytes(g: Draw, name: str, ranks: tuple[int, ...] = SOME_RANK) -> Value:
    return g.operand(name, ranks, filled=True, dtypes=_BYTES)


@op("QuantizeLinear", COMMON)
def quantise(g: Draw, name: str) -> Value:
    x = floats(g)
    return g.node(name, x, **_per_axis(g, name, x, g.dtype(_BYTES)))


@op("DequantizeLinear", COMMON)
def dequantise(g: Draw, name: str) -> Value:
    require(torch.float32 in g.style.dtypes)
    x = _bytes(g, name)
    return g.node(name, x, **_per_axis(g, name, x, x.dtype))


@op("DynamicQuantizeLinear")
def quantise_dynamically(g: Draw, name: str) -> Value:
    x = floats(g)
    require(all(each.any() for each in x.held))  # or the scale is zero
    return g.nodes(name, 3, x)[0]


def _weights(g: Draw, shape: Shape, dtype: torch.dtype) -> Value:
    return g.weight(shape, dtype, SEVEN_BITS)


@op("MatMulInteger QLinearMatMul")
def integer_matmul(g: Draw, name: str) -> Value:
    x = _bytes(g, name, (2, 3))
    weight = _weights(g, (x.shape[-1], g.integer(1, 5)), x.dtype)
    return _product(g, name, x, weight, {})


@op("ConvInteger QLinearConv")
def integer_conv(g: Draw, name: str) -> Value:
    x = image(g, name, (4,))
    kernel, moves = window(g, name, x, is_pool=False)
    return _product(g, name, x, _weights(g, (g.integer(1, 3), x.size(1), *kernel), x.dtype), moves)


def _product(g: Draw, name: str, x: Value, weight: Value, moves: dict[str, Any]) -> Value:
    if name.endswith("Integer"):
        zeros = [g.maybe(lambda: g.constant(g.integer(0, 9), x.dtype), 0.7) for _ in range(2)]
        return g.node(name, x, weight, *zeros, **moves)
    # The sums are divided by an odd number, so that none is a tie.
    sizes = (0.25, 0.125, g.pick((3, 15, 63, 127)) / 32)
    scales = [g.constant(size, torch.float32) for size in sizes]
    zeros = [g.constant(zero, x.dtype) for zero in (g.integer(0, 9), 0, g.pick((0, 3, 120)))]
    given = (x, scales[0], zeros[0], weight, scales[1], zeros[1], scales[2], zeros[2])
    return g.node(name, *given, **moves)


def pair(g: Draw, x: Value, own: tuple[Value, Value]) -> Value:
    """A near miss dequantises on another grid."""
    back = grid(g, own[1].dtype) if g.chance(0.12) else own
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *own), *back)


@pattern()
def quantise_and_back(g: Draw) -> Value:
    x, own = floats(g), grid(g)
    if g.chance(0.5):
        x = g.then(x, g.pick(("Relu", "Clip")))
    x = pair(g, x, own)
    return pair(g, x, grid(g, own[1].dtype)) if g.chance(0.3) else x


@pattern(CORE // 2)
def quantised_op(g: Draw) -> Value:
    x, own = floats(g, (4, 2, 3)), grid(g)
    x = pair(g, x, own)
    if g.chance(0.3):
        other = pair(g, g.other(x.shape, x.dtype, Domain(-5, 5)), grid(g, own[1].dtype))
        name = g.pick(("Add", "Mul", "Concat"))
        x = g.node(name, x, other, axis=g.axis(x.rank) if name == "Concat" else None)
    else:
        x = g.then(x, g.pick(_BETWEEN.split()))
    return pair(g, x, own if g.chance(0.5) else grid(g, own[1].dtype))


@pattern()
def quantised_product(g: Draw) -> Value:
    x, own = floats(g, (4, 2, 3)), grid(g)
    x, is_conv = pair(g, x, own), x.rank == 4
    kernel, moves = window(g, "Conv", x, is_pool=False) if is_conv else ([], {})
    shape = (g.integer(1, 4), x.size(1), *kernel) if is_conv else (x.size(-1), g.integer(1, 4))
    held = _weights(g, shape, own[1].dtype)
    weight = g.node("DequantizeLinear", held, **_per_axis(g, "DequantizeLinear", held, held.dtype))
    y = g.node("Conv" if is_conv else "MatMul", x, weight, **moves)
    y = g.node("Relu", y) if g.chance(0.3) else y
    return pair(g, y, grid(g, own[1].dtype))
