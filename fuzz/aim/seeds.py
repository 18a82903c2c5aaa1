"""Cuts a user's model into subgraphs that are small enough to mutate, and hold none of its data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import torch

from corpus.errors import InputError
from corpus.program import PYTHON, QUANTISED, Call, Program, Ref, codec, edit
from fuzz.aim.records import Seed
from fuzz.aim.redraw import redrawn
from reducer import dims
from reducer.survey import survey

_PIECE_OPS, _WHOLE_OPS, _MOST_PIECES = 6, 12, 200
_ELEMENTS = 16384
_SMALL_SIZES = (16, 8, 12, 24, 6, 4)  # unequal, so that dims which differed mostly still do
_NAMESPACES = ("aten", "prims", "onnx", "operator", "sym", PYTHON, QUANTISED)  # no custom ops


def kept(program: Program, marks: bytes = b"", fails: bool = False) -> Seed:
    """Of two programs, the one with fewer calls is smaller, whatever their tensors."""
    size = 32 * (len(program.calls) + len(program.acts)) + program.elements.bit_length()
    language = "onnx" if program.is_onnx else "python" if program.is_python else "torch"
    return Seed(codec.dumps(program), language, size, marks, fails)


def pieces(model: Program) -> list[Seed]:
    """Each run of ops once, however many layers repeat it."""
    found = []
    for piece in _slices(edit.anonymous(model)):
        if all(call.namespace in _NAMESPACES for call in piece.calls):
            small = _shrunk(piece)
            if small.elements <= 8 * _ELEMENTS and small.arguments and (new := redrawn(small)):
                found.append(kept(new))
        if len(found) == _MOST_PIECES:
            break
    return found


def _slices(model: Program) -> Iterator[Program]:
    if len(model.ops) <= _WHOLE_OPS:
        yield model
        if len(model.ops) <= _PIECE_OPS:
            return
    runs = [edit.observe(model, binding) for binding in range(model.bindings)]
    made, tensors = {call.name: call for call in model.calls}, survey(model).tensors
    given, seen = {each.name: each for each in model.inputs}, set()
    for ref in (each for each in tensors if each.name in made):
        names = _behind(made[ref.name], made)
        calls = tuple(call for call in model.calls if call.name in names)
        if (key := tuple(call.op for call in calls)) in seen:
            continue
        seen.add(key)
        fresh, inputs, changes = edit.fresh_names(model, "cut"), [], {}
        with suppress(InputError):
            for read in dict.fromkeys(r for c in calls for r in c.refs() if r.name not in names):
                values = [run[read] for run in runs]
                if read.name in given:
                    inputs.append(given[read.name])
                elif isinstance(values[0], torch.Tensor):
                    inputs.append(edit.input_from(next(fresh), [v.clone() for v in values]))
                    changes[read] = Ref(inputs[-1].name)
                else:
                    raise InputError("as a literal, the value would hold the model's data")
            piece = edit.substitute(Program(tuple(inputs), calls, (ref,)), changes)
            if inputs and not piece.arguments:
                piece = replace(piece, inputs=(replace(inputs[0], role="input"), *inputs[1:]))
            edit.observe(piece)
            yield piece


def _behind(last: Call, made: dict[str, Call]) -> set[str]:
    """The nearest calls that lead to this one."""
    found = [last.name]
    for name in found:
        for ref in made[name].refs():
            room = sum(made[each].is_op for each in found) < _PIECE_OPS
            if ref.name in made and ref.name not in found and (room or not made[ref.name].is_op):
                found.append(ref.name)
    return set(found)


def _shrunk(piece: Program) -> Program:
    """Equal sizes move together, the largest first, as far as the piece still runs."""
    sizes = dims.dims(piece)
    for old, new in zip(sorted(set(sizes.values()), reverse=True), _SMALL_SIZES, strict=False):
        if piece.elements > _ELEMENTS and old[0] > new:
            moved = {d: dims.at_size(d, new, piece.bindings) for d in sizes if sizes[d] == old}
            with suppress(InputError, RuntimeError):
                piece = dims.with_sizes(piece, moved)
    return piece
