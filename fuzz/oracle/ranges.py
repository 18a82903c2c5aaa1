"""The elements of a value that a narrower type cannot hold, and what may come in their place."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call
from corpus.program.eager import execute, tensors_in
from corpus.program.facts import facts

_SMALL = (torch.int8, torch.uint8, torch.int16, torch.uint16)
_INT32, _FLOAT32 = torch.iinfo(torch.int32), torch.finfo(torch.float32)


@dataclass(frozen=True)
class Excess:
    """Two forms that a value may take, which is out of range at `mask`."""

    mask: Tensor
    wrapped: Tensor
    saturated: Tensor
    extremes: tuple[float, ...]

    def substitute(self, number: int, generator: torch.Generator) -> Tensor:
        """The two likely forms, then each extreme, then a mix of all that with random values."""
        fixed = [self.wrapped, self.saturated]
        fixed += [torch.full_like(self.wrapped, each) for each in self.extremes]
        if number < len(fixed):
            return torch.where(self.mask, fixed[number], fixed[min(number, 1)])
        shape, low = self.mask.shape, max(self.extremes[0], -100)
        small = torch.randint(int(low), 100, shape, generator=generator).to(self.wrapped.dtype)
        picks = torch.randint(len(fixed) + 2, (1, *shape), generator=generator)
        mixed = torch.stack([*fixed, small, small]).gather(0, picks)[0]
        return torch.where(self.mask, mixed, self.saturated)


def beyond_32_bits(value: Tensor) -> Excess | None:
    if value.dtype == torch.float64:
        size = value.abs()
        # A conversion that saturates does so to an infinity too.
        is_large, is_tiny = size > _FLOAT32.max, size < _FLOAT32.tiny
        if not (is_large | (is_tiny & (size > 0))).any():
            return None
        # All that can become of a tiny one is zero, so it needs no wild values.
        flushed = torch.where(is_tiny, value * 0, value)
        infinite = torch.where(is_large, value * math.inf, flushed)
        largest = torch.where(is_large, value.sign() * _FLOAT32.max, flushed)
        return Excess(is_large, infinite, largest, (-_FLOAT32.max, _FLOAT32.max, math.nan))
    if value.dtype not in (torch.int64, torch.uint64):
        return None
    bits, least = value.view(torch.int64), _INT32.min if value.dtype.is_signed else 0
    # A uint64 may well be held in a signed type.
    if not (mask := (bits < least) | (bits > _INT32.max)).any():
        return None
    saturated = bits.clamp(least, _INT32.max) if least else bits.masked_fill(mask, _INT32.max)
    wrapped = bits.int().long() if least else bits & 0xFFFFFFFF
    return Excess(mask, wrapped, saturated, (least, _INT32.max, 1))


def wrapped_small(own: Tensor, true: Tensor) -> Excess | None:
    """For a result, and what it would have been with room."""
    if own.dtype not in _SMALL or own.shape != true.shape:
        return None
    if not (mask := own.long() != true).any():
        return None
    limits = torch.iinfo(own.dtype)
    saturated = true.double().nan_to_num(0).clamp(limits.min, limits.max).long()
    return Excess(mask, own.long(), saturated, (limits.min, limits.max, 1))


def with_room(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    """What the call would give if its small integers had room, if it has any."""
    changed = False

    def widen(arg: Any) -> Any:
        nonlocal changed
        if isinstance(arg, tuple):
            return tuple(map(widen, arg))
        if getattr(arg, "dtype", arg) in _SMALL:
            changed = True
            return arg.long() if isinstance(arg, Tensor) else torch.int64
        return arg.clone() if isinstance(arg, Tensor) else arg

    if call.namespace == "onnx" and call.operator.startswith("Cast"):
        return [each.double().trunc() for each in tensors_in(args[0])]
    row = facts(call.op)
    # A quantiser saturates by definition, and the complement of an unsigned number fits.
    if row.sees_bits or row.quantises or call.operator in ("bitwise_not", "BitwiseNot"):
        return []
    wide_args, wide_kwargs = widen(args), {key: widen(arg) for key, arg in kwargs.items()}
    try:
        return tensors_in(execute(call, wide_args, wide_kwargs)) if changed else []
    except Exception:  # it takes no int64, which each of ONNX's kernels says in its own way
        return []
