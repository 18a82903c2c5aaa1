"""Passes that simplify the arguments that a call cannot leave out."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from corpus.program import Arg, Program, Ref, edit, schema
from reducer.moves import Choices, Ladder, Move, Subsets
from reducer.order import literal_cost
from reducer.refit import AXES, refit

Site = tuple[str, str]  # a call and one of its parameters

# Above this, an integer that cannot be 1 is bisected: it may sit at the limit of some type.
_LARGE = 16


def shorten_lists(program: Program) -> Iterator[Move]:
    """Drop entries from lists of tensors and of dims, and the 1s from shapes."""
    for site, arg in _arguments(program).items():
        if not isinstance(arg, tuple) or len(arg) < 2:
            continue
        is_shape = site[1] in ("size", "shape", "repeats")
        if is_shape or site[1] in AXES or any(isinstance(each, Ref) for each in arg):
            # An entry is known by its value and its repeat, as positions shift.
            entries = [(each, arg[:at].count(each)) for at, each in enumerate(arg)]
            droppable = [entry for entry in entries if not is_shape or entry[0] == 1]
            yield Subsets(site, droppable, partial(_shorten, program, site, entries), settled=True)


def _shorten(
    program: Program,
    site: Site,
    entries: list[tuple[Arg, int]],
    dropped: Collection[tuple[Arg, int]],
) -> Program | None:
    kept = tuple(entry[0] for entry in entries if entry not in dropped)
    if not kept and site[1] in ("size", "shape"):
        kept = (1,)
    return edit.prune(refit(_with(program, {site: kept}), program)) if kept else None


def simplify_numbers(program: Program) -> Iterator[Move]:
    """Move dims to 0, and other numbers to 1 or as near to it as their sign and kind allow."""
    arguments = _arguments(program)
    plain = {site: _plainest(site[1], arg) for site, arg in arguments.items()}
    sites = [site for site, arg in arguments.items() if repr(plain[site]) != repr(arg)]

    def flatten(chosen: Collection[Site]) -> Program:
        return _with(program, {site: plain[site] for site in chosen})

    yield Subsets("plainest", sites, flatten, settled=True)
    for site, arg in arguments.items():
        build = partial(_with_one, program, site)
        if site[1] in AXES or isinstance(arg, bool) or not isinstance(arg, int | float):
            continue
        options = [each for each in _near(arg) if literal_cost(each) < literal_cost(arg)]
        yield Choices(site, [(type(each), each) for each in options], build, settled=True)
        if isinstance(arg, int) and arg > _LARGE:
            powers = range(2, (arg - 1).bit_length())
            yield Ladder((site, "power"), powers, lambda bits, build=build: build((int, 1 << bits)))  # type: ignore[misc]


def _plainest(parameter: str, arg: Arg) -> Arg:
    if isinstance(arg, tuple):
        if parameter in AXES and len(arg) > 1:
            return arg
        return tuple(_plainest(parameter, each) for each in arg)
    if type(arg) is int:
        return 0 if parameter in AXES or parameter == "index" else max(-1, min(arg, 1))
    if type(arg) is float and arg != 0:
        return 1.0
    return arg


def _near(number: float) -> list[float]:
    if isinstance(number, int):
        return [1, 2] if number < 0 else [2]
    if not math.isfinite(number) or number == int(number):
        return [1, 2.0]
    return [0.5, float(f"{number:.2g}")]


def _arguments(program: Program) -> dict[Site, Arg]:
    """Every argument that is not at its default."""
    found = {}
    for call in program.ops:
        named = schema.named_args(call)
        for each in schema.parameters(call.op):
            if not schema.is_default(each, named[each.name]):
                found[call.name, each.name] = named[each.name]
    return found


def _with_one(program: Program, site: Site, option: tuple[type, float]) -> Program:
    return _with(program, {site: option[1]})  # the type keeps 1 and 1.0 apart as options


def _with(program: Program, changes: Mapping[Site, Arg]) -> Program:
    by_call: dict[str, dict[str, Arg]] = {}
    for (name, parameter), arg in changes.items():
        by_call.setdefault(name, {})[parameter] = arg
    calls = tuple(
        schema.with_args(call, by_call[call.name]) if call.name in by_call else call
        for call in program.calls
    )
    return replace(program, calls=calls)
