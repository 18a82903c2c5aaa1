"""Passes that drop what a plain model does without: symbols, shape arithmetic, optional parts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import onnx
import torch

from corpus.onnx import nodes, operands
from corpus.onnx.write import symbols
from corpus.program import Call, Input, Program, Ref, edit
from reducer.contents import count_up, map_values, plainness, resize
from reducer.dims import keep_bindings
from reducer.moves import Choices, Move, Subsets
from reducer.survey import survey

# Each refusal costs a compile, so a large model's sites are tried all at once or not at all.
_MOST_SPLIT = 24
_OPTIONAL = onnx.defs.OpSchema.FormalParameterOption.Optional


def _at_sites(
    key: str, sites: Sequence[Any], build: Callable[[Any], Program], program: Program
) -> Move:
    if len(program.calls) > _MOST_SPLIT:
        return Choices((key, "all"), [tuple(sites)] if sites else [], build, settled=True)
    return Subsets(key, sites, build, settled=True)


def fix_symbolic_dims(program: Program) -> Iterator[Move]:
    """Give every symbol its size, else keep one binding, share symbols, or fix some of them."""
    if not program.is_dynamic:
        return
    yield Choices("static", range(program.bindings), partial(make_static, program), settled=True)
    if len(program.calls) > _MOST_SPLIT:
        return
    shared = replace(program, inputs=tuple(replace(each, symbols=()) for each in program.inputs))
    yield Choices("shared", [None], lambda _: shared, settled=True)
    groups: dict[str, list[tuple[str, int]]] = {}
    for dim, symbol in symbols(program).items():
        groups.setdefault(symbol, []).append(dim)
    for group in map(tuple, groups.values()):
        options = [group, *((dim,) for dim in group if len(group) > 1)]
        yield Choices(group, options, partial(_fix, program), settled=True)
    if program.bindings > 1:
        one = [(binding,) for binding in range(program.bindings)]
        yield Choices("one binding", one, partial(_keep, program), settled=True)


def make_static(program: Program, binding: int = 0) -> Program:
    single = keep_bindings(program, (binding,))
    inputs = tuple(replace(each, dynamic=(), symbols=()) for each in single.inputs)
    return replace(single, inputs=inputs)


def _keep(program: Program, bindings: tuple[int, ...]) -> Program:
    return keep_bindings(_fix(program, ()), bindings)


def _fix(program: Program, dims: Collection[tuple[str, int]]) -> Program:
    """With these dims at their first size, and the others named, so that none merge."""
    names, inputs = symbols(program), []
    for each in program.inputs:
        left = tuple(axis for axis in each.dynamic if (each.name, axis) not in dims)
        first = each.value().shape
        values = tuple(
            resize(
                value, [n if axis in left else first[axis] for axis, n in enumerate(value.shape)]
            )
            for value in each.values[: None if left else 1]
        )
        named = tuple(names[each.name, axis] for axis in left)
        inputs.append(replace(each, values=values, dynamic=left, symbols=named))
    return replace(program, inputs=tuple(inputs))


def fold_constants(program: Program) -> Iterator[Move]:
    """Turn `Constant` nodes into initialisers, and then arithmetic on shapes and constants."""
    build = partial(fold, program)
    literal = [call.name for call in program.calls if call.operator == "Constant"]
    yield _at_sites("constants", literal, build, program)
    yield _at_sites("arithmetic", foldable(program), build, program)
    # These are what a cut has left of an op's settings.
    settings = operands.settings(program)
    fed = [each.name for each in program.arguments if each.name in settings]
    yield _at_sites("settings", fed, build, program)


def foldable(program: Program) -> list[str]:
    """The calls that read no data of an input, but at most its shape."""
    known = {each.name for each in program.inputs if each.role != "input"}
    found = []
    for call in program.calls:
        if call.operator in ("Shape", "Size") or all(ref.name in known for ref in call.refs()):
            known.add(call.name)
            found.append(call.name)
    return found


def fold(program: Program, names: Collection[str]) -> Program:
    """Make initialisers of those of the named values that are the same in every binding."""
    traces = [edit.observe(program, binding) for binding in range(program.bindings)]
    read = {ref for call in program.calls for ref in call.refs()} - set(program.outputs)
    fresh, inputs = edit.fresh_names(program, "folded"), list(program.inputs)
    changes = {}
    for ref in survey(program).tensors:
        if ref.name in names and ref in read:
            first, *others = (trace[ref] for trace in traces)
            if all(torch.equal(first, other) for other in others):
                inputs.append(Input(next(fresh), (first,), role="buffer"))
                changes[ref] = Ref(inputs[-1].name)
    return edit.prune(edit.substitute(replace(program, inputs=tuple(inputs)), changes))


def fill_data(program: Program) -> Iterator[Move]:
    """Fill all inputs and initialisers but the settings of ops with ones, zeros or a count."""

    def ones_or_first_index(value: torch.Tensor) -> torch.Tensor:
        return torch.full_like(value, value.dtype not in (torch.int32, torch.int64))

    names = [name for name in data_inputs(program) if _is_irregular(program, name)]
    patterns = [torch.ones_like, ones_or_first_index, torch.zeros_like, count_up]
    yield Choices("all", patterns, partial(map_values, program, names))


def data_inputs(program: Program) -> list[str]:
    settings = operands.settings(program)
    return [each.name for each in program.inputs if each.name not in settings]


def _is_irregular(program: Program, name: str) -> bool:
    return any(plainness(v).level for i in program.inputs if i.name == name for v in i.values)


def drop_optional(program: Program) -> Iterator[Move]:
    """Drop optional inputs, attributes and outputs, and ONNX Runtime as a node's reference."""
    if len(program.calls) > _MOST_SPLIT:
        return
    read = {*program.outputs, *(ref for call in program.calls for ref in call.refs())}
    sites = [(call.name, part) for call in program.calls for part in _optional_parts(call, read)]

    def without(chosen: Collection[tuple[str, int | str]]) -> Program:
        result = program
        for name, part in chosen:
            calls = tuple(_without(c, part) if c.name == name else c for c in result.calls)
            result = replace(result, calls=calls)
            if part == nodes.OUTPUTS:
                result = edit.substitute(result, {Ref(name, 0): Ref(name)})
        return edit.prune(result)

    yield Subsets("optional", sites, without, settled=True)


def _optional_parts(call: Call, read: Collection[Ref]) -> Iterator[int | str]:
    """The places of inputs, and the names of keyword arguments."""
    schema = operands.schema_of(call.op)
    if schema is None:
        yield from nodes.attributes(call)
        return
    for at, (parameter, arg) in enumerate(zip(schema.inputs, call.args, strict=False)):
        if arg is not None and parameter.option == _OPTIONAL:
            yield at
    if call.operator != "Constant":
        yield from (key for key in nodes.attributes(call) if not schema.attributes[key].required)
    if nodes.STAND_IN in call.kwargs:
        yield nodes.STAND_IN
    later = nodes.results(call)[1:]
    if later and schema.outputs[-1].option == _OPTIONAL and not any(r in read for r in later):
        yield nodes.OUTPUTS


def _without(call: Call, part: int | str) -> Call:
    if isinstance(part, str):
        return replace(call, kwargs={key: arg for key, arg in call.kwargs.items() if key != part})
    args = [None if at == part else arg for at, arg in enumerate(call.args)]
    while args and args[-1] is None:
        args.pop()
    return replace(call, args=tuple(args))
