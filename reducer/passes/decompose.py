"""The pass that looks inside a composite op for the part of it that fails."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from corpus.aten.capture import decompose
from corpus.program import PYTHON, Call, Program, Ref, edit, map_refs, schema
from corpus.program.eager import execute, resolve, tensors_in
from corpus.tensors import copy_tensor
from reducer.moves import Detour, Move
from reducer.order import is_core
from reducer.passes import ops
from reducer.survey import survey

# A program that is still longer than this has not been understood well enough for this to help.
_MOST_OPS = 3


def decompose_ops(program: Program) -> Iterator[Move]:
    """Spell an op in core ATen ops, and keep that if the failure needs no more ops than before."""
    for call in program.ops if len(program.ops) <= _MOST_OPS else ():
        if not (is_core(call) or call.autocast or schema.aliased(call) or call.namespace == PYTHON):
            yield Detour(call.name, partial(_decompose, program, call), ops.PASSES)


def _decompose(program: Program, call: Call) -> Program | None:
    at, tensors = program.calls.index(call), survey(program).tensors
    values = edit.observe(Program(program.inputs, program.calls[:at], ())).values
    operands = [ref for ref in dict.fromkeys(call.refs()) if ref in tensors]

    def run(*given: torch.Tensor) -> list[torch.Tensor]:
        renamed = call.map_refs(lambda r: Ref("", operands.index(r)) if r in operands else r)
        return tensors_in(execute(call, *resolve(renamed, {**values, "": given})))

    examples: Any = resolve(replace(call, args=tuple(operands), kwargs={}), values)[0]
    try:
        parts = edit.prune(whole := decompose(run, [copy_tensor(each) for each in examples]))
    except Exception:  # decompositions cover only some arguments, and fail in any way on the rest
        return None
    # One op among views and casts is the same op under another name.
    if sum(not schema.aliased(c) and c.operator != "_to_copy" for c in parts.ops) < 2:
        return None

    fresh = edit.fresh_names(program, "part")
    given = {each.name: ref for each, ref in zip(whole.arguments, operands, strict=True)}
    constants = [each for each in parts.inputs if each.name not in given]
    names = {each.name: next(fresh) for each in constants}
    names |= {each.name: next(fresh) for each in parts.calls}

    def rename(ref: Ref) -> Ref:
        return given.get(ref.name) or Ref(names[ref.name], ref.item)

    inputs = (*program.inputs, *(replace(each, name=names[each.name]) for each in constants))
    inner = [replace(each.map_refs(rename), name=names[each.name]) for each in parts.calls]
    inner = [replace(each, blocks=call.blocks, origin=call.origin) for each in inner]
    calls = (*program.calls[:at], *inner, *program.calls[at + 1 :])
    results = [ref for ref in tensors if ref.name == call.name]
    changes = dict(zip(results, map_refs(parts.outputs, rename), strict=True))
    return edit.substitute(replace(program, inputs=inputs, calls=calls), changes)
