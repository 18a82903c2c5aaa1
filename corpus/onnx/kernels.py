"""Kernels in place of those of ONNX's evaluator that are missing or wrong.

A repro that needs one holds its source, so each uses nothing but NumPy, onnx and `IMPORTS`.
"""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx.reference.ops import load_op

IMPORTS = ("from typing import Any", "import ml_dtypes", "from onnx.reference.ops import load_op")


class DequantizeLinear(load_op("", "DequantizeLinear")):
    """The evaluator has none before opset 19. Later opsets only add to what it takes."""

    op_domain = ""


class QuantizeLinear(load_op("", "QuantizeLinear")):
    """The evaluator wraps a quotient that int32 cannot hold, where it must saturate."""

    op_domain = ""

    def _run(self, x: np.ndarray, scale: np.ndarray, zero: Any = None, **named: Any) -> Any:
        axis, block = named["axis"], named.get("block_size")
        as_dtype = onnx.helper.tensor_dtype_to_np_dtype
        dtype = as_dtype(named.get("output_dtype") or 2) if zero is None else zero.dtype
        if "int" not in dtype.name:
            return super()._run(x, scale, zero, **named)

        def spread(grid: np.ndarray) -> np.ndarray:
            if grid.size == 1:
                return grid.reshape(())
            if block:
                return grid.repeat(block, axis).take(range(x.shape[axis]), axis)
            return grid.reshape(x.shape[axis], *[1] * (x.ndim - 1 - axis % x.ndim))

        if precision := named.get("precision"):
            x, scale = x.astype(as_dtype(precision)), scale.astype(as_dtype(precision))
        steps = np.rint((x / spread(scale)).astype(np.float64))
        steps = steps if zero is None else steps + spread(zero).astype(np.float64)
        limits = ml_dtypes.iinfo(dtype)
        return (steps.clip(limits.min, limits.max).astype(np.int32).astype(dtype),)


class LRN(load_op("", "LRN")):
    """The evaluator divides `alpha` by the size in float32, also for a float64 operand."""

    op_domain = ""

    def _run(self, x: np.ndarray, alpha: Any = None, **named: Any) -> Any:
        return super()._run(x, float(alpha), **named)


class MatMulInteger(load_op("", "MatMulInteger")):
    """The evaluator takes a zero point for each row as one for each column."""

    op_domain = ""

    def _run(self, a: np.ndarray, b: np.ndarray, a_zero: Any = None, b_zero: Any = None) -> Any:
        is_by_row = a_zero is not None and a_zero.ndim == 1 and a.ndim > 1
        return super()._run(a, b, a_zero[:, None] if is_by_row else a_zero, b_zero)


class QLinearMatMul(load_op("", "QLinearMatMul")):
    """The evaluator takes a grid for each row as one for each column."""

    op_domain = ""

    def _run(self, a: np.ndarray, a_scale: np.ndarray, a_zero: np.ndarray, *rest: Any) -> Any:
        grid = (v[:, None] if v.ndim == 1 and a.ndim > 1 else v for v in (a_scale, a_zero))
        return super()._run(a, *grid, *rest)


class ConvInteger(load_op("", "ConvInteger")):
    """The evaluator takes a zero point for each channel only in two spatial dims."""

    op_domain = ""

    def _run(
        self, x: np.ndarray, w: np.ndarray, x_zero: Any = None, w_zero: Any = None, **named: Any
    ) -> Any:
        if w_zero is not None:
            w = w.astype(np.int32) - w_zero.reshape(-1, *[1] * (w.ndim - 1))
        return super()._run(x, w, x_zero, **named)


class QLinearConv(load_op("", "ConvInteger")):
    """The evaluator takes a scale for each channel only in two spatial dims."""

    op_domain = ""

    def _run(
        self,
        x: np.ndarray,
        x_scale: np.ndarray,
        x_zero: np.ndarray,
        w: np.ndarray,
        w_scale: np.ndarray,
        w_zero: np.ndarray,
        y_scale: np.ndarray,
        y_zero: np.ndarray,
        bias: Any = None,
        **named: Any,
    ) -> Any:
        by_channel = (-1, *[1] * (w.ndim - 2))
        w = w.astype(np.int32) - w_zero.reshape(*by_channel, 1)
        (sums,) = super()._run(x, w, x_zero, **named)
        sums = sums if bias is None else sums + bias.reshape(by_channel)
        steps = np.rint(sums * (x_scale * w_scale.reshape(by_channel) / y_scale)) + y_zero
        limits = np.iinfo(y_zero.dtype)
        return (steps.clip(limits.min, limits.max).astype(y_zero.dtype),)


class GridSample(load_op("", "GridSample")):
    """The evaluator truncates each term of an integer image, and not only their sum."""

    op_domain = ""

    def _run(self, x: np.ndarray, grid: np.ndarray, mode: Any = None, **named: Any) -> Any:
        mode = (mode or "linear").removeprefix("bi")  # as it was spelled before opset 20
        wide = x.astype(np.float64) if x.dtype.kind in "iu" and mode != "nearest" else x
        return (super()._run(wide, grid, mode=mode, **named)[0].astype(x.dtype),)


class Resize(load_op("", "Resize")):
    """The evaluator takes the nearest element through float64, which drops an int64's digits."""

    op_domain = ""

    def _run(self, x: np.ndarray, *rest: Any, **named: Any) -> Any:
        if x.dtype not in (np.int64, np.uint64) or named["mode"] != "nearest":
            return super()._run(x, *rest, **named)
        places = np.arange(x.size, dtype=np.float64).reshape(x.shape)
        (at,) = super()._run(places, *rest, **named | {"extrapolation_value": -1.0})
        outside = np.array(named["extrapolation_value"]).astype(x.dtype)
        return (np.where(at < 0, outside, x.ravel()[at.round().astype(np.int64)]),)


class MaxPool(load_op("", "MaxPool")):
    """The evaluator misplaces the padding and the indices, mostly where all strides are 1."""

    op_domain = ""

    @staticmethod
    def windows(shape: tuple[int, ...], named: dict[str, Any]) -> Any:
        """For each result, where its window's elements lie in the flat input, and their indices.

        The last dim runs over a window. Padding is -1.
        """
        rank, auto = len(shape) - 2, named.get("auto_pad") or "NOTSET"
        pads = (auto == "NOTSET" and named.get("pads")) or [0] * 2 * rank
        strides, dilations = (named.get(key) or [1] * rank for key in ("strides", "dilations"))
        taps, inside = [], np.array(True)
        for dim, (size, kernel) in enumerate(zip(shape[2:], named["kernel_shape"], strict=True)):
            stride, reach = strides[dim], (kernel - 1) * dilations[dim] + 1
            before, padding = pads[dim], pads[dim] + pads[dim + rank]
            if auto.startswith("SAME"):
                padding = max((size - 1) // stride * stride + reach - size, 0)
                before = (padding + (auto == "SAME_LOWER")) // 2
            spare = stride - 1 if named.get("ceil_mode") and auto == "NOTSET" else 0
            count = (size + padding - reach + spare) // stride + 1
            if named.get("ceil_mode") and (count - 1) * stride >= size + before:
                count -= 1
            if count < 1:
                raise ValueError("the window is larger than the padded input")
            at = np.arange(count)[:, None] * stride - before + np.arange(0, reach, dilations[dim])
            others = [each for each in range(2 * rank) if each % rank != dim]
            taps.append(np.expand_dims(at, others))
            inside = inside & (taps[-1] >= 0) & (taps[-1] < size)
        planes = np.arange(shape[0] * shape[1]).reshape(*shape[:2], *[1] * (rank + 1))

        def flat(order: Any) -> np.ndarray:
            at = np.ravel_multi_index(taps, shape[2:], "clip", order)
            at, real = (each.reshape(*at.shape[:rank], -1) for each in (at, inside))
            return np.where(real, planes * np.prod(shape[2:]) + at, -1)

        return flat("C"), flat("F" if named.get("storage_order") else "C")

    def _run(self, x: np.ndarray, **named: Any) -> Any:
        places, indices = self.windows(x.shape, named)
        values = x.ravel()[places]
        ranked = np.where(places < 0, -np.inf, values.astype(np.float64))
        is_best = ((ranked == ranked.max(-1, keepdims=True)) | np.isnan(ranked)) & (places >= 0)
        first = is_best.argmax(-1)[..., None]
        results = (np.take_along_axis(each, first, -1)[..., 0] for each in (values, indices))
        return tuple(results)[: len(self.output)]


class OneHot(load_op("", "OneHot")):
    """The evaluator matches no class with an index or a depth that is not whole."""

    op_domain = ""

    def _run(self, indices: np.ndarray, depth: np.ndarray, values: np.ndarray, **named: Any) -> Any:
        return super()._run(indices.astype(np.int64), depth.astype(np.int64), values, **named)


KERNELS = {
    each.__name__: each
    for each in (
        *(DequantizeLinear, QuantizeLinear, MatMulInteger, QLinearMatMul, ConvInteger, QLinearConv),
        *(GridSample, Resize, MaxPool, OneHot, LRN),
    )
}
