"""Passes that shrink sizes and drop dims."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import torch

from corpus.program import Input, Program
from reducer.contents import plainness
from reducer.dims import Dim, Sizes, at_size, dims, groups, runs_at, with_sizes
from reducer.moves import Choices, Ladder, Move
from reducer.refit import refit

_MOST_LINKED = 5


def shrink_all_dims(program: Program) -> Iterator[Move]:
    """Cap every size at once, best with the dims of size 1 gone too. Empty dims get an element."""

    def cap(option: tuple[int, bool]) -> Program:
        limit, squeeze = option
        sizes = {
            dim: at_size(dim, max(1, min(*old, limit)), program.bindings)
            for dim, old in dims(program).items()
        }
        capped = with_sizes(program, sizes)
        return _change_rank(capped, _squeeze) if squeeze else capped

    options = [(1, True), (1, False), (2, False)]
    largest = max((max(sizes) for sizes in dims(program).values()), default=0)
    yield Choices("all", options + ([(8, False)] if largest > 16 else []), cap)


def shrink_dims(program: Program) -> Iterator[Move]:
    """Bisect each set of dims that move together to the size at which the failure starts."""
    sizes = dims(program)
    # Where values matter, those that do may lie at the far end.
    has_data = {i.name for i in program.inputs if any(plainness(v).level > 2 for v in i.values)}

    def shrink(group: tuple[Dim, ...], from_end: bool, size: int) -> Program:
        new = at_size(group[0], size, program.bindings)
        if group[0].dynamic and size > min(sizes[group[0]]):
            new = tuple(map(min, new, sizes[group[0]]))
        return with_sizes(program, dict.fromkeys(group, new), from_end)

    for group in groups(program):
        rungs = range(2 if group[0].dynamic else 1, max(sizes[group[0]]))
        if group[0].dynamic and len(set(sizes[group[0]])) > 1:
            rungs = range(2, max(rungs.stop - 1, 3))
        yield Ladder(group, rungs or range(1, 2), partial(shrink, group, False), bold=True)
        if any(dim.owner in has_data for dim in group):
            yield Ladder((group, "end"), rungs, partial(shrink, group, True), bold=True)


def shrink_linked_dims(program: Program) -> Iterator[Move]:
    """Shrink pairs of unequal sizes that cannot move alone, keeping their ratio or difference."""
    sizes = {group: dims(program)[group[0]][0] for group in groups(program) if not group[0].dynamic}

    def at(changes: dict[tuple[Dim, ...], int]) -> dict[Dim, Sizes]:
        return {dim: (size,) * program.bindings for each, size in changes.items() for dim in each}

    def scale(first: tuple[Dim, ...], second: tuple[Dim, ...], factor: int) -> Program:
        common = math.gcd(sizes[first], sizes[second])
        return with_sizes(program, at({g: sizes[g] // common * factor for g in (first, second)}))

    def shift(first: tuple[Dim, ...], second: tuple[Dim, ...], size: int) -> Program:
        return with_sizes(program, at({first: sizes[first] - sizes[second] + size, second: size}))

    stuck = [g for g, size in sizes.items() if size and not runs_at(program, at({g: size // 2}))]
    for pair in combinations(stuck[:_MOST_LINKED], 2):
        common = math.gcd(*(sizes[group] for group in pair))
        yield Ladder((pair, "ratio"), range(1, common), partial(scale, *pair), bold=True)
        yield Ladder((pair, "difference"), range(1, sizes[pair[1]]), partial(shift, *pair), True)


def drop_rank(program: Program) -> Iterator[Move]:
    """Flatten the inputs, or drop their dims of size 1: from all of them, and then one by one."""
    ranks = tuple(each.value().dim() for each in program.inputs)
    change = partial(_change_rank, program)
    yield Choices(("all", ranks), [_flatten, _squeeze, _drop_first], change)
    for each in program.inputs:
        if each.value().dim() > 1:
            shape = each.value().shape
            # Neighbours of size 1 give the same shape, whichever goes.
            axes = [a for a, size in enumerate(shape) if size == 1 and shape[a - 1 : a] != (1,)]
            build = partial(_drop_axis, program, each.name)
            yield Choices((each.name, len(shape)), axes, build, settled=True)


def _change_rank(program: Program, change: Callable[[Input], Input]) -> Program:
    return refit(replace(program, inputs=tuple(map(change, program.inputs))), program)


def _drop_axis(program: Program, name: str, axis: int) -> Program:
    return _change_rank(program, lambda each: _without(each, axis) if each.name == name else each)


def _flatten(each: Input) -> Input:
    if each.value().dim() == 1:
        return each
    values = tuple(map(torch.flatten, each.values))
    return replace(each, values=values, dynamic=(0,) if each.dynamic else ())


def _squeeze(each: Input) -> Input:
    for axis in reversed(range(each.value().dim())):
        each = _without(each, axis)
    return each if each.value().dim() else _flatten(each)


def _drop_first(each: Input) -> Input:
    return _without(each, 0)


def _without(each: Input, axis: int) -> Input:
    """The input without one dim, if that is fixed at size 1 and not its only one."""
    if each.value().dim() < 2 or each.value().shape[axis] != 1 or axis in each.dynamic:
        return each
    dynamic = tuple(other - (other > axis) for other in each.dynamic)
    return replace(each, values=tuple(v.squeeze(axis) for v in each.values), dynamic=dynamic)
