"""Judging and rebuilding the contents of input tensors, which can be hundreds of megabytes."""

from __future__ import annotations

import hashlib
import math
import struct
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import torch
from torch.utils.weak import WeakIdKeyDictionary

from corpus.program import Program
from corpus.tensors import span

# Up to this many elements, a tensor's values are weighed one by one.
SMALL = 64


@dataclass(frozen=True)
class Plainness:
    """`level` is 0 for ones, 1 for zeros, 2 for another constant or a count from 0, and else 3.

    Ones come first because stray memory is often zero: a wrong read could pass among zeros.
    """

    finite: bool
    level: int
    cost: float


# Candidates share most of their tensors, and nothing writes to those.
_DIGESTS = WeakIdKeyDictionary()
_PLAINNESS = WeakIdKeyDictionary()


def digest(tensor: torch.Tensor) -> bytes:
    if tensor not in _DIGESTS:
        memory = span(tensor).resolve_conj().resolve_neg().view(torch.uint8).numpy()
        _DIGESTS[tensor] = hashlib.sha1(memory.data, usedforsecurity=False).digest()
    return _DIGESTS[tensor]


def is_finite(tensor: torch.Tensor) -> bool:
    if not tensor.is_floating_point() or tensor.numel() == 0 or tensor.layout != torch.strided:
        return True
    wide = tensor.float() if tensor.element_size() == 1 else tensor
    return all(math.isfinite(end) for end in torch.aminmax(wide))  # one pass, no mask


def plainness(tensor: torch.Tensor) -> Plainness:
    if tensor not in _PLAINNESS:
        _PLAINNESS[tensor] = Plainness(is_finite(tensor), *_weigh(tensor.reshape(-1)))
    return _PLAINNESS[tensor]


def _weigh(flat: torch.Tensor) -> tuple[int, float]:
    head = flat[:SMALL].tolist()
    if not head:
        return 0, 0
    if len({repr(each) for each in head}) == 1:
        same = flat.isnan() if head[0] != head[0] else flat == flat[0]
        if same.all():
            cost = number_cost(head[0])
            return {1.0: 0, 0.0: 1}.get(cost, 2), cost
    if head == list(range(len(head))) and torch.equal(flat, count_up(flat)):
        return 2, 2
    return 3, sum(map(number_cost, head)) if len(flat) <= SMALL else int(flat.bool().sum())


def number_cost(number: complex) -> float:
    """How hard a number is to read: 0, 1, 2, then by digits, with NaN and infinities last."""
    if isinstance(number, complex):
        return number_cost(number.real) + 3 * number_cost(number.imag)
    if not math.isfinite(number):
        odd_bits = math.isnan(number) and struct.pack("d", number) != struct.pack("d", math.nan)
        return 200 + (number < 0 or odd_bits)
    sign = 2 if math.copysign(1, number) < 0 else 0
    if number == int(number):
        return sign + (abs(number) if abs(number) < 2 else 1 + min(math.log2(abs(number)), 64))
    digits = f"{abs(number):.7g}"
    return sign + 4 * len(digits) + (digits != "0.5")


def count_up(like: torch.Tensor) -> torch.Tensor:
    return torch.arange(like.numel()).to(like.dtype).reshape(like.shape)


def lay_out(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """`values` with the dim order, gaps and repeats of `like`, whose sizes may differ."""
    if like.is_contiguous() or like.dim() != values.dim() or values.numel() == 0:
        dense = torch.empty(values.shape, dtype=values.dtype, device="meta").stride()
        is_fresh = values.stride() == dense and values.storage_offset() == 0
        return values if is_fresh else values.clone(memory_format=torch.contiguous_format)
    strides, step, dense_step = [0] * like.dim(), 1, 1
    for dim in sorted(range(like.dim()), key=lambda dim: (like.stride(dim), like.shape[dim])):
        if like.stride(dim) == 0:
            continue
        strides[dim] = step + (like.stride(dim) > dense_step)
        step, dense_step = strides[dim] * values.shape[dim], like.stride(dim) * like.shape[dim]
    result = torch.zeros(step, dtype=values.dtype).as_strided(values.shape, strides)
    once = tuple(slice(None) if stride else slice(1) for stride in strides)
    result[once] = values[once]
    return result


def resize(tensor: torch.Tensor, shape: Sequence[int], from_end: bool = False) -> torch.Tensor:
    """The tensor cropped or repeated to a shape of the same rank."""
    if tuple(shape) == tensor.shape:
        return tensor
    if tensor.numel() == 0:
        return torch.ones(tuple(shape), dtype=tensor.dtype)
    values = tensor
    for dim, (old, new) in enumerate(zip(tensor.shape, shape, strict=True)):
        if new <= old:
            values = values.narrow(dim, old - new if from_end else 0, new)
        else:
            values = values.index_select(dim, torch.arange(new) % old)
    # The copy lets go of the large tensor that this is a corner of.
    return lay_out(values.clone(memory_format=torch.contiguous_format), tensor)


def map_values(
    program: Program, names: Collection[str], change: Callable[[torch.Tensor], torch.Tensor]
) -> Program:
    """The program with other contents in some inputs, laid out as before."""
    inputs = tuple(
        replace(each, values=tuple(lay_out(change(value), value) for value in each.values))
        if each.name in names
        else each
        for each in program.inputs
    )
    return replace(program, inputs=inputs)
