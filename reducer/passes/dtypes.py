"""The pass that moves dtypes towards float32 and int64."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import torch

from corpus.program import Arg, Program
from reducer.contents import map_values
from reducer.moves import Choices, Move
from reducer.order import dtype_cost, leaves


def simplify_dtypes(program: Program) -> Iterator[Move]:
    """Change a dtype wherever it stands. In a mix of dtypes, also change it in single places."""
    places = dtype_places(program)
    for dtype in sorted(places, key=dtype_cost, reverse=True):
        names = places[dtype]
        parts = [(name,) for name in names] if len(places) > 1 and 1 < len(names) <= 4 else []
        for part in (tuple(names), *parts):
            build = partial(retype, program, part, dtype)
            yield Choices((dtype, part), _plainer(dtype), build, settled=True)


def _plainer(dtype: torch.dtype) -> list[torch.dtype]:
    """One stand-in for each family that a bug may be about: all dtypes, integers, narrow ones."""
    if dtype.is_floating_point or dtype.is_complex:
        options = [torch.float32, *([torch.float16] if dtype.itemsize <= 2 else [])]
    else:
        options = [torch.float32, torch.int64, torch.int32, torch.int8]
    return [each for each in options if dtype_cost(each) < dtype_cost(dtype)]


def dtype_places(program: Program) -> dict[torch.dtype, list[str]]:
    """For each dtype, the inputs that have it and the calls that name it."""
    places: dict[torch.dtype, list[str]] = {}
    for each in program.inputs:
        places.setdefault(each.value().dtype, []).append(each.name)
    for call in program.ops:
        for dtype in {leaf for leaf in leaves(call) if isinstance(leaf, torch.dtype)}:
            places.setdefault(dtype, []).append(call.name)
    return places


def retype(program: Program, names: Collection[str], old: torch.dtype, new: torch.dtype) -> Program:
    """The program with `new` for `old` in the named inputs and calls."""

    def change(arg: Arg) -> Arg:
        return new if arg is old else arg

    def convert(value: torch.Tensor) -> torch.Tensor:
        return (value.real if value.is_complex() else value).to(new)

    calls = tuple(
        replace(
            call,
            args=tuple(map(change, call.args)),
            kwargs={key: change(arg) for key, arg in call.kwargs.items()},
        )
        if call.name in names
        else call
        for call in program.calls
    )
    return map_values(replace(program, calls=calls), names, convert)
