"""Follows undefined elements to the outputs, by putting other values in their place."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from corpus.errors import InvalidProgramError
from corpus.program import Call, Program, Ref, schema
from corpus.program.eager import evaluate, execute, tensors_in
from corpus.program.edit import owners, prune
from corpus.tensors import unexpanded
from fuzz.oracle.open_result import Undefined
from fuzz.oracle.record import Recorded, observed

_EXTREMES = 7
_RUNS = 48  # about twenty are random, and each moves an `argmax` of two only half the time
_MOST_CHOICES, _MOST_ANSWERS = 2048, 1 << 22
_COPIES = ("clone", "alias", "detach", "Identity")


def undefined_masks(
    program: Program, binding: int, seen: dict[str, Recorded], eager: list[Tensor], runs: int
) -> list[Tensor | None]:
    """For each observed tensor, the elements that depend on an undefined one.

    None stands for a tensor whose very shape, or existence, depends on one.
    """
    masks: list[Tensor | None] = [torch.zeros_like(each, dtype=torch.bool) for each in eager]
    sources = [call for call in program.calls if seen[call.name].undefined]
    if not sources:
        return masks
    # Memory from `empty` is mostly written before it is read, which the extremes show.
    is_blank = all("empty" in call.operator for call in sources)
    # Which indices are valid is only known for operands that are the same in every run.
    later = downstream(program, [call.name for call in sources], strictly=True)
    answers = {
        id(each): _answers(each)
        for call in sources
        for each in seen[call.name].undefined
        if call.name not in later and each.mask.shape
    }
    for run in range(min(_RUNS, max(runs, _EXTREMES + 2))):
        if is_blank and run == _EXTREMES and all(m is not None and not m.any() for m in masks):
            break
        try:
            others = _scrambled(program, binding, seen, answers, run)
        except InvalidProgramError:
            touched = later | {call.name for call in sources}
            pairs = zip(program.outputs, masks, strict=True)
            return [None if ref.name in touched else mask for ref, mask in pairs]
        for at, (base, other, mask) in enumerate(zip(eager, others, masks, strict=True)):
            if mask is None or base.shape != other.shape:
                masks[at] = None
            else:
                mask |= (base != other) & ~(base.isnan() & other.isnan())
    return masks


def downstream(program: Program, names: Collection[str], *, strictly: bool = False) -> set[str]:
    """The values that follow from these calls, and unless `strictly` the calls themselves."""
    memory, found, later = owners(program), set(names), set[str]()
    for call in program.calls:
        follows = any(memory[ref.name] & found for ref in call.refs())
        if follows or call.name in found:
            written = {name for ref in schema.written(call) for name in memory[ref.name]}
            found |= {call.name, *written}
            later |= written | ({call.name} if follows else set())
    later |= {name for name, owned in memory.items() if owned & later}
    return later if strictly else later | found


def open_choice(program: Program, seen: dict[str, Recorded], output: Ref) -> Undefined | None:
    """The rule for an output that is itself a choice among ties, with nothing undefined before."""
    calls = prune(replace(program, outputs=(output,))).calls
    by_name, sources = {c.name: c for c in calls}, [c for c in calls if seen[c.name].undefined]
    while (call := by_name.get(output.name)) and call.operator in _COPIES:
        output = call.args[0]
    if [each.name for each in sources] != [output.name]:
        return None
    rules = seen[output.name].undefined
    return next((r for r in rules if r.accepts and r.result == (output.item or 0)), None)


def is_only_random(calls: Sequence[Call], seen: dict[str, Recorded]) -> bool:
    """Whether all that is undefined in them is drawn, or is blank memory to draw into."""
    rules = [each for c in calls if "empty" not in c.operator for each in seen[c.name].undefined]
    return bool(rules) and all(each.is_random for each in rules)


def _answers(undefined: Undefined) -> Tensor | None:
    """For each element and each index, whether that is a valid answer, unless they are many."""
    choices, shape = undefined.choices or 0, undefined.mask.shape
    is_few = 0 < choices <= _MOST_CHOICES and choices * shape.numel() <= _MOST_ANSWERS
    if undefined.accepts is None or not is_few:
        return None
    tried = [undefined.accepts(torch.full(shape, index)) for index in range(choices)]
    valid = torch.stack(tried, -1)
    # Where the order is open too, an index is valid in any place if it is in one.
    if undefined.distinct is not None and undefined.mask.all():
        valid = valid.any(undefined.distinct % len(shape), keepdim=True).expand_as(valid)
    return valid


def _scrambled(
    program: Program,
    binding: int,
    seen: dict[str, Recorded],
    answers: dict[int, Tensor | None],
    run: int,
) -> list[Tensor]:
    generator = torch.Generator().manual_seed(run)

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = execute(call, args, kwargs)
        for undefined in seen[call.name].undefined:
            tensor = tensors_in(result)[undefined.result]
            if (valid := answers.get(id(undefined))) is None:
                wild = _wild(tensor, undefined, run, generator)
            else:
                wild = ((torch.rand(valid.shape, generator=generator) + 1) * valid).argmax(-1)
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
