"""Follows undefined elements to the outputs, by putting other values in their place."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from corpus.errors import InvalidProgramError
from corpus.program import Call, Program
from corpus.program.eager import evaluate, execute, tensors_in
from corpus.tensors import unexpanded
from fuzz.oracle.record import Recorded, observed
from fuzz.oracle.undefined import Undefined

_EXTREMES = 7
_RUNS = 48  # about twenty are random, and each moves an `argmax` of two only half the time


def undefined_masks(
    program: Program, binding: int, seen: dict[str, Recorded], eager: list[Tensor]
) -> list[Tensor | None]:
    """For each observed tensor, the elements that depend on an undefined one.

    None stands for a tensor whose very shape, or existence, depends on one.
    """
    masks: list[Tensor | None] = [torch.zeros_like(each, dtype=torch.bool) for each in eager]
    if not any(each.undefined for each in seen.values()):
        return masks
    # Memory from `empty` is mostly written before it is read, which the extremes show.
    is_blank = all("empty" in c.operator for c in program.calls if seen[c.name].undefined)
    for run in range(_RUNS):
        if is_blank and run == _EXTREMES and all(m is not None and not m.any() for m in masks):
            break
        try:
            others = _scrambled(program, binding, seen, run)
        except InvalidProgramError:
            return [None] * len(eager)
        for at, (base, other, mask) in enumerate(zip(eager, others, masks, strict=True)):
            if mask is None or base.shape != other.shape:
                masks[at] = None
            else:
                mask |= (base != other) & ~(base.isnan() & other.isnan())
    return masks


def _scrambled(program: Program, binding: int, seen: dict[str, Recorded], run: int) -> list[Tensor]:
    generator = torch.Generator().manual_seed(run)

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = execute(call, args, kwargs)
        for undefined in seen[call.name].undefined:
            tensor = tensors_in(result)[undefined.result]
            wild = _wild(tensor, undefined, run, generator)
            where, first = undefined.mask.expand(tensor.shape), unexpanded(tensor)
            tensor[first].copy_(torch.where(where, wild, tensor)[first])
        return result

    return observed(evaluate(program, binding, step))


def _wild(tensor: Tensor, undefined: Undefined, run: int, generator: torch.Generator) -> Tensor:
    """The extremes of the dtype in the first runs, and then random values, some of them its own."""
    dtype = tensor.dtype
    extremes: list[float]
    if undefined.choices is not None:
        extremes, low, high = [0, undefined.choices - 1], 0, undefined.choices
    elif dtype == torch.bool:
        extremes, low, high = [0, 1], 0, 2
    elif tensor.is_floating_point() or tensor.is_complex():
        extremes, low, high = [0, 1, math.nan, math.inf, -math.inf, 1000, -1000], -8, 8
    else:
        extremes, low, high = [0, 1, torch.iinfo(dtype).min, torch.iinfo(dtype).max], -100, 100
    if run < len(extremes):
        return torch.full(tensor.shape, extremes[run], dtype=dtype)
    if run % 2 and undefined.choices is None:
        return tensor.flatten()[torch.randint(tensor.numel(), tensor.shape, generator=generator)]
    return torch.randint(low, high, tensor.shape, generator=generator).to(dtype)
