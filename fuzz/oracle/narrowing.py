"""Allows for what a target documents: 64-bit types computed in 32 bits, integers that saturate."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch

from corpus.program import Call, Program
from corpus.program.eager import evaluate, execute, tensors_in
from corpus.program.facts import Rounding, facts
from corpus.program.schema import rounding_of
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.record import Recorded
from fuzz.targets.target import Target

_SMALL = (torch.int8, torch.uint8, torch.int16, torch.uint16)
_INT32 = torch.iinfo(torch.int32)


def as_documented(envelope: Envelope, target: Target) -> Envelope:
    """Float64 is judged as float32. Nothing is judged once a value has left the range."""
    if not (target.narrows or target.saturates):
        return envelope
    is_beyond = _leaves_the_range(envelope._program, envelope._binding, target)
    for band in envelope.bands.values():
        band.shapeless |= is_beyond
        if target.narrows and band.eager.dtype == torch.float64:
            band.add(band.eager.float())
    if target.narrows:
        envelope._seen.update({name: _narrow(each) for name, each in envelope._seen.items()})
    return envelope


def _narrow(seen: Recorded) -> Recorded:
    def narrow(dtypes: tuple[torch.dtype, ...]) -> tuple[torch.dtype, ...]:
        return tuple(torch.float32 if each == torch.float64 else each for each in dtypes)

    return replace(seen, operands=narrow(seen.operands), results=narrow(seen.results))


def _leaves_the_range(program: Program, binding: int, target: Target) -> bool:
    found = False

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        nonlocal found
        wide = _in_int64(call, args, kwargs) if target.saturates else []
        data = _data(call, args)
        found |= target.narrows and any(map(_exceeds_32_bits, data))  # before a write changes them
        results = tensors_in(result := execute(call, args, kwargs))
        found |= target.narrows and any(map(_exceeds_32_bits, results))
        found |= any(
            own.dtype in _SMALL and own.shape == true.shape and bool((own.long() != true).any())
            for own, true in zip(results, wide, strict=False)
        )
        return result

    evaluate(program, binding, step)
    return found


def _data(call: Call, args: tuple[Any, ...]) -> list[Any]:
    """Not the bounds of a slice, which say "to the end" with the largest int64."""
    if rounding_of(call) is Rounding.MOVES:
        return tensors_in(args[:1])
    return [*tensors_in(args), *(each for each in args if type(each) is int)]


def _exceeds_32_bits(value: Any) -> bool:
    value = torch.as_tensor(value)
    if value.dtype == torch.float64:
        return bool((value.abs() > torch.finfo(torch.float32).max).any())
    if value.dtype != torch.int64:
        return False
    return bool(((value < _INT32.min) | (value > _INT32.max)).any())


def _in_int64(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    """What the call would give if its small integers had room, if it has any."""
    changed = False

    def widen(arg: Any) -> Any:
        nonlocal changed
        if isinstance(arg, tuple):
            return tuple(map(widen, arg))
        if getattr(arg, "dtype", arg) in _SMALL:
            changed = True
            return arg.long() if isinstance(arg, torch.Tensor) else torch.int64
        return arg.clone() if isinstance(arg, torch.Tensor) else arg

    if call.namespace == "onnx":
        return tensors_in(args[0].double().trunc()) if call.operator.startswith("Cast") else []
    wide_args, wide_kwargs = widen(args), {key: widen(arg) for key, arg in kwargs.items()}
    if not changed or facts(call.op).sees_bits:
        return []
    try:
        return tensors_in(execute(call, wide_args, wide_kwargs))
    except (RuntimeError, IndexError, TypeError):
        return []
