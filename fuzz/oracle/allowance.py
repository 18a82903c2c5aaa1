"""How large one call's own rounding error may be, with the ops that need more than their kind."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor

from corpus.program import Call, schema
from corpus.program.facts import Rounding, facts
from fuzz.oracle.record import Recorded
from fuzz.oracle.sums import growth, sum_error

WIDE = torch.float64
COMPOSITES = (Rounding.COMPOSITE, Rounding.LOGARITHMIC)
# A kernel computes a half type in float32 and rounds once, so it is off by fewer of its ulps.
HALF_SHARE = 0.25
_LEVEL = 8.0


def error_scale(
    call: Call,
    seen: Recorded,
    result: Tensor,
    operands: list[Tensor],
    dtype: torch.dtype,
    norm: Callable[[int], Tensor],
    half_sums: bool,
) -> Tensor:
    """For each element, the number whose ulp is the unit of its error.

    `norm` gives a norm of the terms of a sum. With `half_sums`, a half type is summed in itself.
    """
    kind, share, count = seen.kind, _share_in_float32(dtype), seen.terms.count
    in_half = half_sums and is_half(dtype)
    # Eager itself adds these terms straight to memory, in the dtype of the result.
    walk = math.sqrt(count) / 4 if is_half(dtype) and facts(call.op).atomic else 0
    gain = seen.gpu.gain(call, count, dtype) if seen.gpu else 1
    if kind is Rounding.SUMS:
        size = sum_error(seen.terms, result, norm, share, eps(dtype) if in_half else None)
        own = 1 + growth(count) * share
        return size * (max(gain / own, 1) + walk)
    size = _magnitude(call, kind, result, operands, dtype)
    if facts(call.op).slides:
        size = size + _sliding_error(call, result, operands[0]) * share
    size = size + sum(each(call, operands) for each in _INNER_ERRORS) * share
    if kind not in COMPOSITES:
        return size
    return size * max(1 + growth(count) * (1 if in_half else share) + walk, gain)


def coarsest(call: Call, seen: Recorded, dtype: torch.dtype) -> torch.dtype:
    is_trigamma = call.operator == "polygamma" and call.args[0] == 1  # eager's has nine digits
    if (facts(call.op).coarse or is_trigamma) and dtype == WIDE:
        return torch.float32
    return dtype if seen.autocast is None or dtype == WIDE else max(dtype, seen.autocast, key=eps)


def _magnitude(
    call: Call, kind: Rounding, result: Tensor, operands: list[Tensor], dtype: torch.dtype
) -> Tensor:
    """The size that a result's rounding error is relative to."""
    size = result.abs()
    if kind is Rounding.RELATIVE:
        return size
    if kind is Rounding.BASIC:
        return torch.where(is_exact(result, dtype), 0, size)
    if kind is Rounding.ABSOLUTE:
        fits = operands and operands[0].shape == result.shape
        operand = (operands[0] * 1.0).abs().to(WIDE) if fits else torch.ones(())
        if not facts(call.op).divides and call.operator != "Mod":
            # Far out, such a function has levelled off, even if it is computed in a half type.
            level = 0 if facts(call.op).is_bounded else _LEVEL
            operand = operand.clamp_max(level).maximum(operand * _share_in_float32(dtype))
        size = size + operand
        return size + (size > 0)  # zero from zero is exact
    typical = size.nan_to_num(0, 0, 0).mean()
    return size + typical + (kind is Rounding.LOGARITHMIC)


def _misplacement(call: Call, operands: list[Tensor]) -> float:
    """An interpolation rounds the position that it reads, which grows with the input's size."""
    if not facts(call.op).interpolates or not operands[0].numel():
        return 0
    return largest(operands[0]) * max(operands[0].shape)


def _score_error(call: Call, operands: list[Tensor]) -> float:
    """Attention rounds its scores, however large, and a softmax passes on a quarter of that."""
    if not facts(call.op).attends or not all(t.numel() for t in operands):
        return 0
    query, key, value = operands[:3]
    scale = call.kwargs.get("scale")
    scale = abs(scale) if isinstance(scale, int | float) else query.shape[-1] ** -0.5
    return largest(query.norm(dim=-1)) * largest(key.norm(dim=-1)) * scale * largest(value) / 4


def _centring_error(call: Call, operands: list[Tensor]) -> float:
    """A norm rounds its mean. That shifts a whole row, which no error in its elements can do."""
    if not facts(call.op).centres or not operands[0].numel():
        return 0
    x, named = operands[0], schema.named_args(call)
    if isinstance(shape := named.get("normalized_shape"), tuple):
        rows = x.flatten(-len(shape))
    else:
        groups = named.get("num_groups", named.get("group"))
        rows = x.reshape(len(x), groups if isinstance(groups, int) else x.shape[1], -1)
    variance, mean = torch.var_mean(rows, -1, correction=0)
    gain = largest(operands[1]) if named["weight"] is not None else 1
    return largest(mean / (variance + named["eps"]).sqrt()) * gain


def _offset_error(call: Call, operands: list[Tensor]) -> float:
    """Dequantising may be one product and one sum, each as large as the whole 8-bit range."""
    scales = (each for each in operands if each.is_floating_point() and each.numel())
    return 256 * max(map(largest, scales), default=0) if facts(call.op).scales else 0


def _sliding_error(call: Call, result: Tensor, x: Tensor) -> Tensor:
    """A running sum keeps the rounding of the largest square that has passed through it."""
    alpha, beta = call.kwargs.get("alpha", 1e-4), call.kwargs.get("beta", 0.75)
    greatest = x.square().amax(1, keepdim=True) * alpha / call.kwargs["size"]
    total = (x / result).abs() ** (1 / (beta or 1))
    return (result * beta * greatest / total).abs().nan_to_num(0, 0, 0)


_INNER_ERRORS = (_misplacement, _score_error, _centring_error, _offset_error)


def largest(tensor: Tensor) -> float:
    """The greatest finite magnitude."""
    return float(tensor.abs().nan_to_num(0, 0, 0).max()) if tensor.numel() else 0.0


def _share_in_float32(dtype: torch.dtype) -> float:
    """The unit of error of what the half types are computed in, in that of this dtype."""
    return eps(torch.float32) / eps(dtype) / HALF_SHARE if is_half(dtype) else 1


def is_half(dtype: torch.dtype) -> bool:
    """The 8-bit floats count too."""
    return (dtype.is_floating_point or dtype.is_complex) and dtype.to_real().itemsize < 4


def is_exact(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """Where the dtype holds the value. A float64 is taken to be exact if float32 holds it."""
    return rounded(tensor, torch.float32 if dtype == WIDE else dtype) == tensor


def rounded(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    if tensor.is_complex():
        return torch.complex(
            rounded(tensor.real, dtype.to_real()), rounded(tensor.imag, dtype.to_real())
        )
    return tensor.to(dtype).to(WIDE)


def eps(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).eps
