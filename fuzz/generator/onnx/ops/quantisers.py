"""Layers as quantising tools write them: static, dynamic, and of weights alone."""

from __future__ import annotations

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.layers import SMALL
from fuzz.generator.onnx.ops.quantised import SEVEN_BITS, a_scale, floats, grid, pair
from fuzz.generator.onnx.ops.windows import window
from fuzz.generator.onnx.table import pattern

_MISS = 0.12


def _scales(g: Draw, channels: int, per_channel: bool) -> torch.Tensor:
    scales = torch.tensor([a_scale(g) / 8 for _ in range(channels)])
    return scales if per_channel else scales[0]


@pattern()
def static_layer(g: Draw) -> Value:
    """Symmetric weights for each channel, and an int32 bias on the product of the two scales."""
    x, own, channels = floats(g, (4, 2)), grid(g), g.integer(1, 4)
    is_conv, flips = x.rank == 4, g.chance(0.5)
    kernel, moves = window(g, "Conv", x, is_pool=False) if is_conv else ([], {"transB": int(flips)})
    axis = 0 if is_conv or flips else 1
    shape = (channels, x.size(1), *kernel) if axis == 0 else (x.size(1), channels)
    per_channel = g.has("DequantizeLinear", "axis") and g.chance(0.7)
    scales = _scales(g, channels, per_channel)

    def restored(held: Value, scales: torch.Tensor, axis: int) -> Value:
        zero = g.constant(torch.zeros_like(scales).int().tolist(), held.dtype)
        scale = g.constant(scales.tolist(), torch.float32)
        return g.node("DequantizeLinear", held, scale, zero, axis=axis if per_channel else None)

    weight, bias = restored(g.tensor(shape, torch.int8, SEVEN_BITS, 1), scales, axis), None
    if g.chance(0.75):
        product = scales * own[0].held[0] * (3 if g.chance(_MISS) else 1)
        bias = restored(g.tensor((channels,), torch.int32, Domain(-900, 900), 1), product, 0)
    y = g.node("Conv" if is_conv else "Gemm", pair(g, x, own), weight, bias, **moves)
    y = g.then(y, g.pick(("Relu", "Clip"))) if g.chance(0.3) else y
    return pair(g, y, grid(g, own[1].dtype))


@pattern()
def dynamic_layer(g: Draw) -> Value:
    x, columns = floats(g, (2, 3)), g.integer(1, 4)
    require(all(each.any() for each in x.held))
    small, scale, zero = g.nodes("DynamicQuantizeLinear", 3, x)
    weight = g.tensor((x.size(-1), columns), g.pick((torch.int8, torch.uint8)), SEVEN_BITS, 1)
    scales = _scales(g, columns, g.chance(0.5))
    zeros = g.constant(torch.full(scales.shape, g.pick((0, 0, 5))).tolist(), weight.dtype)
    sums = g.node("Cast", g.node("MatMulInteger", small, weight, zero, zeros), to=TensorProto.FLOAT)
    y = g.node("Mul", sums, g.node("Mul", scale, g.constant(scales.tolist(), torch.float32)))
    return g.node("Add", y, g.weight((columns,), torch.float32, SMALL)) if g.chance(0.5) else y


@pattern()
def blocked_weights(g: Draw) -> Value:
    """Of 4 or 8 bits, with a scale for each block of a column. The last block may be short."""
    require(g.has("DequantizeLinear", "block_size") and torch.float32 in g.style.dtypes)
    block, columns = g.pick((16, 32, 16, 4)), g.integer(1, 5)
    rows = block * g.integer(1, 2) - g.pick((0, 0, 3))
    x = g.tensor((*g.shape(g.integer(1, 2), elements=6), rows), torch.float32, SMALL)
    code = g.pick((TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8, TensorProto.UINT8))
    rng, blocks = np.random.default_rng(g.choices.below(100)), (-(-rows // block), columns)

    def numbers(shape: tuple[int, ...]) -> Value:
        low = -8 if code in (TensorProto.INT4, TensorProto.INT8) else 0
        array = rng.integers(low, low + 16, shape).astype(helper.tensor_dtype_to_np_dtype(code))
        value = helper.make_attribute("value", numpy_helper.from_array(array))
        return g.nodes("Constant", 1, value=value.SerializeToString())[0]

    scales = g.tensor(blocks, torch.float32, Domain(0.01, 0.3), 1)
    zeros = numbers(blocks) if g.chance(0.5) else None
    weight = g.node(
        "DequantizeLinear", numbers((rows, columns)), scales, zeros, axis=0, block_size=block
    )
    return g.node("MatMul", x, weight)
