"""Passes that simplify what the inputs hold."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import partial

import torch

from corpus.program import Program
from reducer.contents import SMALL, count_up, map_values, plainness
from reducer.moves import Choices, Move, Subsets

Change = Callable[[torch.Tensor], torch.Tensor]

# A tensor whose values matter is zeroed in at most this many parts.
_PARTS = 4
# With more inputs than this, trying each on its own costs more than it gains.
_MOST_INPUTS = 8


def fill_inputs(program: Program) -> Iterator[Move]:
    """Fill all inputs with ones, zeros or a count. Failing that, spread their extreme values."""
    names = [each.name for each in program.inputs]
    patterns = [torch.ones_like, _ones_or_first_index, torch.zeros_like, count_up]
    yield Choices("all", patterns, partial(_fill, program, names))
    # With the value that matters in every element, any crop keeps it.
    data = [i.name for i in program.inputs if any(plainness(v).level > 2 for v in i.values)]
    yield Choices("extreme", [_fill_extreme], partial(_fill, program, data), settled=True)


def simplify_values(program: Program) -> Iterator[Move]:
    """Take one input at a time: fill it, else round it, else zero parts of it."""
    if len(program.inputs) > _MOST_INPUTS:
        names = [each.name for each in program.inputs]
        yield Subsets("ones", names, lambda chunk: _fill(program, chunk, torch.ones_like), True)
    for each in program.inputs:
        worst = max(map(plainness, each.values), key=lambda found: (found.level, found.cost))
        if worst.level == 0:
            continue
        fill = partial(_fill, program, [each.name])
        changes: list[Change] = [torch.ones_like, torch.zeros_like]
        if worst.level > 1:
            changes += [count_up if each.value().numel() > 2 else _fill_two, _fill_minus_one]
            changes += [_round_to_integers, _round_to_tenths] * each.value().is_floating_point()
            changes += [_plain_nans] if not worst.finite else []
        yield Choices(each.name, changes, fill, settled=True)
        is_ugly = not worst.finite or worst.cost > 8 * min(each.value().numel(), SMALL)
        if worst.level > 2 and is_ugly:
            build = partial(_zero_parts, program, each.name)
            yield Subsets((each.name, "parts"), range(_PARTS), build, settled=True)


def _fill(program: Program, names: Collection[str], change: Change) -> Program:
    """Change the named inputs, but for those that are already as plain as can be."""
    return map_values(program, names, lambda v: change(v) if plainness(v).level else v)


def _ones_or_first_index(value: torch.Tensor) -> torch.Tensor:
    return torch.full_like(value, value.dtype not in (torch.int64, torch.int32))


def _fill_extreme(value: torch.Tensor) -> torch.Tensor:
    if value.numel() == 0:
        return value
    flat = value.reshape(-1)
    magnitudes = flat.abs() if flat.is_floating_point() else flat.double().abs()
    return torch.full_like(value, flat[magnitudes.argmax()].item())  # NaN counts as the largest


def _fill_two(value: torch.Tensor) -> torch.Tensor:
    return count_up(value) if value.numel() == 2 else torch.full_like(value, 2)


def _fill_minus_one(value: torch.Tensor) -> torch.Tensor:
    return torch.full_like(value, -1) if value.dtype.is_signed and (value < 0).any() else value


def _plain_nans(value: torch.Tensor) -> torch.Tensor:
    """A NaN with a sign or a payload can only be printed as bits."""
    return value.masked_fill(value.isnan(), torch.nan)


def _round_to_integers(value: torch.Tensor) -> torch.Tensor:
    return value.round() + 0  # adding zero turns -0.0 into 0.0


def _round_to_tenths(value: torch.Tensor) -> torch.Tensor:
    return value.double().round(decimals=1).to(value.dtype)


def _zero_parts(program: Program, name: str, parts: Collection[int]) -> Program:
    def zero(value: torch.Tensor) -> torch.Tensor:
        flat = value.reshape(-1).clone()
        for part in parts:
            flat.tensor_split(_PARTS)[part].zero_()
        return flat.reshape(value.shape)

    return map_values(program, [name], zero)
