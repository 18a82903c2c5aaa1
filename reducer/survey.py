"""What one run in eager shows about a program, remembered for as long as the program lives."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import torch

from corpus.aten.play import in_eager
from corpus.errors import InvalidProgramError
from corpus.program import Call, Program, Ref, schema
from corpus.program.eager import execute
from corpus.program.edit import observe
from reducer.contents import is_finite


@dataclass(frozen=True)
class Kind:
    """A tensor's dtype, and its shape in each binding."""

    dtype: torch.dtype
    shapes: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Survey:
    """`numbers` holds the values that are no tensors, such as sizes, in each binding."""

    tensors: Mapping[Ref, Kind]
    numbers: Mapping[Ref, tuple[Any, ...]]
    hazards: frozenset[str]


_SURVEYS: WeakKeyDictionary[Program, Survey] = WeakKeyDictionary()
# A backward pass calls CUDA's driver, which a process must not do if its forks are to use a GPU.
# With this off, it is for the predicate to turn down a scenario that eager rejects.
plays_scenarios = True


def survey(program: Program) -> Survey:
    """Raises `InvalidProgramError` unless eager runs every binding."""
    if program not in _SURVEYS:
        _SURVEYS[program] = _run(program)
    return _SURVEYS[program]


def attempt(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run a call whose arguments a pass made up, unless eager would corrupt memory on them."""
    if "embedding_bag" in call.operator:
        named = schema.named_args(replace(call, args=args, kwargs=kwargs))
        offsets, count = named["offsets"].tolist(), named["indices"].numel()
        is_closed = named.get("include_last_offset")
        if offsets != sorted(offsets) or (is_closed and offsets[1:][-1:] != [count]):
            raise ValueError("the offsets do not divide the indices into bags")
    if pooling := re.search(r"max_pool(\d)d.*_backward", call.operator):
        named = schema.named_args(replace(call, args=args, kwargs=kwargs))
        places, indices = math.prod(named["self"].shape[-int(pooling[1]) :]), named.get("indices")
        if indices is not None and not ((indices >= 0) & (indices < places)).all():
            raise IndexError("an index points outside the pooled tensor")
    return execute(call, args, kwargs)


def _run(program: Program) -> Survey:
    dtypes: dict[Ref, torch.dtype] = {}
    seen: dict[Ref, list[Any]] = {}
    hazards: set[str] = set()

    def note(ref: Ref, value: Any) -> None:
        if isinstance(value, torch.Tensor):
            dtypes[ref] = value.dtype
            seen.setdefault(ref, []).append(tuple(value.shape))
            if value.numel() == 0:
                hazards.add("empty")
            elif "nonfinite" not in hazards and not is_finite(value):
                hazards.add("nonfinite")
        elif isinstance(value, tuple | list):
            for item, each in enumerate(value):
                note(Ref(ref.name, item), each)
        else:
            seen.setdefault(ref, []).append(value)

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = attempt(call, args, kwargs)
        note(Ref(call.name), result)
        return result

    for binding in range(program.bindings):
        for each in program.inputs:
            note(Ref(each.name), each.value(binding))
        observe(program, binding, step)
    if any(ref not in dtypes for ref in program.outputs):
        raise InvalidProgramError("an output is no tensor")
    if (
        plays_scenarios
        and not program.is_flat
        and (scenario := program.dialect.to_case(program).scenario)
    ):
        in_eager(scenario)
    return Survey(
        {ref: Kind(dtype, tuple(seen[ref])) for ref, dtype in dtypes.items()},
        {ref: tuple(values) for ref, values in seen.items() if ref not in dtypes},
        frozenset(hazards),
    )
