"""Eager PyTorch, using every freedom that a correct compiler has, in backward passes too.

Any finding is a false alarm.

fuzz run --target benchmarks/yardstick/correct.py:target
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy
import torch
from interception import Intercept, Op, in_backward

from corpus.aten.plain_flow import plain_control_flow

HALF = (torch.float16, torch.bfloat16)


def _reversed_sum(op: Op) -> Any:
    """One term after another, from the far end."""
    dims = op["dim"] or list(range(op.x.dim()))
    if op["dtype"] is None and op.x.dim() and op.x.numel():
        terms = op.x.float() if op.x.dtype in HALF else op.x
        rows = terms.movedim(dims, list(range(len(dims)))).flatten(0, len(dims) - 1).flip(0)
        with numpy.errstate(all="ignore"):
            total = torch.from_numpy(rows.numpy().cumsum(0)[-1:]).reshape(op.run().shape)
        return (total / len(rows) if op.name == "mean" else total).to(op.x.dtype)


def _reversed_product(op: Op) -> Any:
    left, right = ("mat1", "mat2") if op.name == "addmm" else list(op.given)[-2:]
    return op.run(**{left: op[left].flip(-1), right: op[right].flip(-2)})


def _layer_norm(op: Op) -> Any:
    x, (_, *statistics) = op.x.float() if op.x.dtype in HALF else op.x, op.run()
    dims = list(range(-len(op["normalized_shape"]), 0))
    centred = x - x.mean(dims, keepdim=True)
    result = centred / (centred.square().mean(dims, keepdim=True) + op["eps"]).sqrt()
    result = result if op["weight"] is None else result * op["weight"]
    result = result if op["bias"] is None else result + op["bias"]
    return (result.to(op.x.dtype), *statistics)


def _softmax(op: Op) -> Any:
    x = op.x.float() if op.x.dtype in HALF else op.x
    powers = torch.exp2((x - x.amax(op["dim"], keepdim=True)) * math.log2(math.e))
    return (powers * powers.sum(op["dim"], keepdim=True).reciprocal()).to(op.x.dtype)


def _by_reciprocal(op: Op) -> Any:
    other = op["other"]
    if op["rounding_mode"] is None and isinstance(other, int | float) and 1e-3 < abs(other) < 1e3:
        return op.x * (1 / other)


def _ties_from_the_far_end(op: Op) -> Any:
    if op.x.dim() and not op["stable"]:
        dim = -1 if op["dim"] is None else op["dim"]
        values, indices = op.run(self=op.x.flip(dim))
        return values, op.x.shape[dim] - 1 - indices


def _saturating_cast(op: Op) -> Any:
    dtype = op["dtype"]
    if dtype and not (dtype.is_floating_point or dtype.is_complex) and dtype != torch.bool:
        limits, x = torch.iinfo(dtype), op.x.double().nan_to_num(0)
        inside = (x > limits.min - 1.0) & (x < float(limits.max + 1))
        return op.run().masked_fill_(~inside & (x > 0), limits.max)


def _in_float64(op: Op) -> Any:
    if op["dtype"] is None:
        return op.map(lambda t: t.double()).run().to(op.run().dtype)


def _gradients_in_float64(op: Op) -> Any:
    own, wide = op.run(), op.map(lambda t: t.double()).run()
    return wide if isinstance(own, tuple) else wide.to(own.dtype)


_GRADIENTS = """gelu silu elu mish softplus tanh sigmoid native_layer_norm native_batch_norm
    native_group_norm convolution avg_pool2d upsample_bilinear2d mse_loss"""
_REWRITES: dict[str, Callable[[Op], Any]] = {
    **dict.fromkeys(["sum", "mean"], _reversed_sum),
    **dict.fromkeys(["mm", "bmm", "addmm"], _reversed_product),
    **dict.fromkeys(["exp", "log", "sin", "cos", "tan", "erf", "tanh", "gelu"], _in_float64),
    **dict.fromkeys(["convolution", "cumprod", "prod", "var", "std", "logsumexp"], _in_float64),
    **dict.fromkeys(["avg_pool2d", "_log_softmax", "linalg_vector_norm"], _in_float64),
    **{f"{name}_backward": _gradients_in_float64 for name in _GRADIENTS.split()},
    "native_layer_norm": _layer_norm,
    "_softmax": _softmax,
    "div": _by_reciprocal,
    "sigmoid": lambda op: (0.5 * (0.5 * op.x.double()).tanh() + 0.5).to(op.x.dtype),
    "rsqrt": lambda op: 1 / op.x.sqrt(),
    "maximum": lambda op: torch.maximum(op["other"], op.x),
    "topk": _ties_from_the_far_end,
    "_to_copy": _saturating_cast,
}


class _Run:
    """Remembers unrounded results, as a fused kernel holds them in registers."""

    def __init__(self) -> None:
        self._unrounded: dict[tuple[int, int], tuple[torch.Tensor, ...]] = {}

    def _wide(self, tensor: torch.Tensor) -> torch.Tensor:
        is_dense = tensor.layout == torch.strided  # assigning to `data` gives it other memory
        return self._unrounded.get((id(tensor), is_dense and tensor.data_ptr()), (tensor,))[0]

    def handle(self, op: Op) -> Any:
        if op.writes:
            self._unrounded.clear()
            return op.run()
        result = op.run()
        if not isinstance(op.x, torch.Tensor) or not op.x.is_floating_point():
            return result
        if op.x.element_size() == 1 or op.x.layout != torch.strided:
            return result
        pointwise = torch.Tag.pointwise in op.function.tags and isinstance(result, torch.Tensor)
        other = None
        if pointwise and op.name not in ("clone", "nan_to_num", "nextafter") and op.x.dim():
            other = self._fused(op, result)
        if other is None and op.name in _REWRITES and op.x.numel():
            other = _REWRITES[op.name](op)
        if isinstance(result, torch.Tensor) and other is not None and other is not result:
            result.copy_(other)  # the layout stays eager's, since later views depend on it
        elif isinstance(other, tuple):
            for mine, theirs in zip(result, other, strict=True):
                if mine is not None and theirs is not None:
                    mine.copy_(theirs)
        return result

    def _fused(self, op: Op, result: torch.Tensor) -> torch.Tensor | None:
        """Half types stay float32 along a chain, and a product is not rounded before a sum."""
        if op.x.dtype in HALF and result.dtype in (op.x.dtype, torch.bool):
            wide = op.map(lambda t: self._wide(t).float()).run()
        elif op.x.dtype == result.dtype == torch.float32 and op.name in ("mul", "add", "sub"):
            wide = op.map(lambda t: (t if op.name == "mul" else self._wide(t)).double()).run()
        else:
            return None
        if result.dtype in HALF or op.name == "mul":
            self._unrounded[id(result), result.data_ptr()] = wide, result, result.detach()
        return wide


def target(module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any) -> Callable[..., Any]:
    def compiled(*inputs: Any) -> Any:
        run = _Run()
        with plain_control_flow(), Intercept(run.handle):
            # A maximum is found again by equality, so that must be on what was stored.
            return in_backward(
                module(*inputs), lambda _, op: op.run() if op.name == "eq" else run.handle(op)
            )

    return compiled
