"""Passes that move dtypes towards float32 and axes towards 0, so that only needed ones are left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import onnx
import torch
from onnx import numpy_helper

from corpus.onnx import operands
from corpus.onnx.arrays import CODES, DTYPES, from_array, to_array
from corpus.onnx.load import subgraphs
from corpus.program import Call, Program
from reducer.contents import map_values
from reducer.moves import Choices, Move
from reducer.order import dtype_cost

_MOST_NODES = 24  # each refusal costs a compile, so a larger model is left as it is
_NAMING_A_DTYPE = ("to", "dtype")
_STAND_INS = (torch.float32, torch.int64, torch.int32, torch.float16, torch.int8)
_MOST_RANK = 5


def named_dtypes(call: Call) -> list[torch.dtype]:
    return [DTYPES[call.kwargs[key]] for key in _NAMING_A_DTYPE if call.kwargs.get(key) in DTYPES]


def simplify_dtypes(program: Program) -> Iterator[Move]:
    """Change a dtype wherever it holds data, or else only in the inputs, or only in casts."""
    if len(program.calls) > _MOST_NODES:
        return
    positions = operands.positions(program)
    data = [each for each in program.inputs if each.name not in positions]
    held = {each.value().dtype for each in data}
    named = {dtype for call in program.calls for dtype in named_dtypes(call)}
    for old in sorted(held | named, key=lambda each: (-dtype_cost(each), str(each))):
        options = [
            new
            for new in _STAND_INS
            if dtype_cost(new) < dtype_cost(old)
            and (new == torch.float32 or new.is_floating_point == old.is_floating_point)
        ]
        inputs = tuple(each.name for each in data if each.value().dtype == old)
        calls = tuple(call.name for call in program.calls)
        for names in (inputs + calls, *([inputs, calls] if old in held & named else [])):
            yield Choices((old, names), options, partial(_retyped, program, names, old), True)


def _retyped(
    program: Program, names: tuple[str, ...], old: torch.dtype, new: torch.dtype
) -> Program:
    def change(key: str, arg: object) -> object:
        if isinstance(arg, bytes):
            attribute = onnx.AttributeProto.FromString(arg)
            _retype(attribute, old, new)
            return attribute.SerializeToString()
        return CODES[new] if key in _NAMING_A_DTYPE and arg == CODES[old] else arg

    calls = tuple(
        replace(call, kwargs={key: change(key, arg) for key, arg in call.kwargs.items()})
        if call.name in names
        else call
        for call in program.calls
    )
    return map_values(replace(program, calls=calls), names, lambda value: value.to(new))


def _retype(attribute: onnx.AttributeProto, old: torch.dtype, new: torch.dtype) -> None:
    if attribute.name in _NAMING_A_DTYPE and attribute.i == CODES[old]:
        attribute.i = CODES[new]
    # An int64 constant is more likely a shape or an axis than data.
    if attribute.HasField("t") and attribute.t.data_type == CODES[old] and old != torch.int64:
        tensor = from_array(numpy_helper.to_array(attribute.t)).to(new)
        attribute.t.CopyFrom(numpy_helper.from_array(to_array(tensor)))
    for graph in subgraphs(attribute):
        counts_passes = attribute.name == "body" and old == torch.int64
        for value in (*graph.input[counts_passes:], *graph.output):
            if value.type.tensor_type.elem_type == CODES[old]:
                value.type.tensor_type.elem_type = CODES[new]
        for inner in (each for node in graph.node for each in node.attribute):
            _retype(inner, old, new)


def counts_from_the_end(call: Call) -> list[str]:
    return [key for key in ("axis", "axes") if min(_axes(call.kwargs.get(key, 0))) < 0]


def _axes(arg: int | tuple[int, ...]) -> tuple[int, ...]:
    return arg if isinstance(arg, tuple) else (arg if isinstance(arg, int) else 0,)


def count_axes_from_the_start(program: Program) -> Iterator[Move]:
    """The rank that an axis refers to is not always an operand's, so each is tried."""

    def counted(call: Call, key: str, rank: int) -> Program | None:
        axes = tuple(axis + rank * (axis < 0) for axis in _axes(call.kwargs[key]))
        kwargs = {**call.kwargs, key: axes if key == "axes" else axes[0]}
        calls = tuple(replace(c, kwargs=kwargs) if c is call else c for c in program.calls)
        return replace(program, calls=calls) if min(axes) >= 0 else None

    for call in program.calls if len(program.calls) <= _MOST_NODES else ():
        for key in counts_from_the_end(call):
            ranks = range(1, _MOST_RANK + 1)
            yield Choices((call.name, key), ranks, partial(counted, call, key), settled=True)
