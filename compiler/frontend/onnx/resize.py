"""ONNX's Resize."""

import functools
import operator
from collections.abc import Callable

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.node import Node, imports
from compiler.ir.dtypes import F32, F64, I64
from compiler.ir.sizes import Size, maximum
from compiler.ir.value import Value, apply, clamp, full, iota, where
from compiler.lowering.indexing import take_slices
from compiler.lowering.resampling import blend, cubic_weights, linear_weights
from compiler.lowering.views import wrap_dims

_ROUNDINGS: dict[str, Callable[[Value], Value]] = {
    "round_prefer_floor": lambda at: apply("ceil", at - 0.5),
    "round_prefer_ceil": lambda at: apply("floor", at + 0.5),
    "floor": lambda at: apply("floor", at),
    "ceil": lambda at: apply("ceil", at),
}


def _sources(node: Node, size: Size, new: Size, scale: Value) -> Value:
    """Where in the input each output position lies."""
    mode, at = node.get("coordinate_transformation_mode", "half_pixel"), iota((new,), 0).to(F64)
    exact_length = scale * size
    if mode == "asymmetric" or node.opset < 11:
        return at / scale
    if mode == "align_corners":
        return at * (size - 1) / maximum(new - 1, 1)
    centered = (at + 0.5) / scale - 0.5
    if mode == "pytorch_half_pixel":
        return where(full((), new, I64) > 1, centered, 0)
    if mode == "half_pixel_symmetric":
        return centered + (1 - new / exact_length) * size / 2
    if mode != "half_pixel":
        raise UnsupportedError(f"the coordinate mode {mode}")
    return centered


def _resize_dim(node: Node, x: Value, dim: int, new: Size, scale: Value) -> Value:
    size, mode = x.shape[dim], node.get("mode", "nearest")
    source = _sources(node, size, new, scale)
    if mode == "nearest":
        default = "round_prefer_floor" if node.opset >= 11 else "floor"
        return take_slices(x, dim, _ROUNDINGS[node.get("nearest_mode", default)](source).to(I64))
    if mode == "linear":
        source = clamp(source, 0, size - 1)
    left = apply("floor", source)
    fraction = source - left
    weights = linear_weights(fraction)
    if mode == "cubic":
        weights = cubic_weights(fraction, node.get("cubic_coeff_a", -0.75))
        if node.get("exclude_outside"):
            inside = [(left + k >= 0) & (left + k < size) for k in range(-1, 3)]
            weights = [where(keep, w, 0) for keep, w in zip(inside, weights, strict=True)]
            weights = [w / functools.reduce(operator.add, weights) for w in weights]
    return blend(x, dim, left.to(I64), [weight.to(x.dtype) for weight in weights])


@imports("Resize Upsample")
def _resize(node: Node, x: Value, *given: Value | None) -> Value:
    scales, sizes = (*given, None, None)[node.opset >= 11 :][:2]
    if node.get("antialias") or node.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise UnsupportedError("antialiasing, or keeping the aspect ratio")
    interpolates = node.get("mode", "nearest") != "nearest"
    if interpolates and not x.dtype.is_float:
        raise UnsupportedError(f"interpolation of {x.dtype}")
    dims = wrap_dims(node.get("axes", range(x.rank)), x.rank)
    lengths, factors = node.listed(sizes), node.listed(scales, "scales")
    result = x.widened()
    for number, dim in reversed(list(enumerate(dims))):
        size = x.shape[dim]
        if lengths:
            new, scale = lengths[number], full((), lengths[number], F64) / size
        else:
            factor = factors[number]
            new = (
                size * int(factor)
                if factor == int(factor)
                else int(full((), int(size) * factor, F32).attr)
            )
            scale = full((), factor, F64)
        if new != size or (not lengths and factors[number] != 1):
            result = _resize_dim(node, result, dim, new, scale)
    return result.to(x.dtype)
