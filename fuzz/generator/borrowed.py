"""Gives the generator each operator that has samples and no declaration."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from typing import Any

import torch

from corpus.program import Program, map_refs, schema
from corpus.program.eager import evaluate
from corpus.program.facts import facts
from corpus.tensors import is_plain
from fuzz.generator import samples
from fuzz.generator.choices import require
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.table import RARE, TABLE, Entry, operator_name

_MOST_SAMPLES = 12
_UNFIT = {torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view, torch.Tag.dynamic_output_shape}


@cache
def _subjects() -> dict[str, list[samples.Subject]]:
    found = defaultdict(list)
    for each in samples.operators():
        if each.name not in TABLE and hasattr(torch.ops.aten, each.name):
            found[each.name].append(each)
    return found


def borrowed() -> dict[str, Entry]:
    return {name: Entry(name, "borrowed", partial(_draw, name), RARE, None) for name in _subjects()}


@cache
def _calls(name: str) -> list[Program]:
    """Programs of one call, whose results later ops can go on with."""
    found = []
    for sample in (s for each in _subjects()[name] for s in each.samples[:_MOST_SAMPLES]):
        with suppress(Exception):
            (call,) = (program := sample.program()).calls
            require(operator_name(call.op) == name and not schema.written(call))
            require(_UNFIT.isdisjoint(getattr(schema.function(call.op), "tags", ())))
            require(facts(call.op).undefined != "everything" and program.outputs)
            given = (each.value() for each in program.inputs)
            require(all(map(is_plain, (*given, *evaluate(program).outputs))))
            found.append(program)
    return found


def _draw(name: str, g: Draw) -> Any:
    program = g.pick(_calls(name))
    tensors = {each.name: each.value() for each in program.inputs}
    require(all(each.dtype in (*g.style.dtypes, torch.int64) for each in tensors.values()))
    require(all(each.numel() <= g.style.max_elements for each in tensors.values()))
    require(all(each.numel() for each in tensors.values()) or g.has("empty"))
    values = {}
    # With indices, another operand might make eager read out of bounds.
    if tensors and all(each.is_floating_point() for each in tensors.values()) and g.chance(0.7):
        first = next(iter(tensors))
        values[first] = g.tensor(FLOAT, min(tensors[first].dim(), 5))
    for key in [each for each in tensors if each not in values]:
        values[key] = g.builder.add_input([tensors[key]])
    (call,) = program.calls
    args, named = map_refs((call.args, (*call.kwargs.values(),)), lambda ref: values[ref.name])
    return g.builder.emit(call.op, args, dict(zip(call.kwargs, named, strict=True)))
