"""Finds the ops of a reduced program that could be any other.

A stale guard or a lost side effect needs some op to be there, and does not care which. Left as they
are, such ops would make one bug look like many.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from corpus.errors import InputError
from corpus.program import PYTHON, Call, Program, Ref, edit, schema
from reducer.driver import Judge
from reducer.survey import survey

STAND_IN = "any"  # how the name of such a call starts
_MOST_OPS = 5
# Pairs of unlike ops: the first stays if both fail, which no bug of a single op explains.
_WRITES = [(("mul_.Tensor", 2), ("add_.Tensor", 1))]
_VIEWS = [
    (("unsqueeze.default", 0), ("expand.default", None)),
    (("select.int", 0, -1), ("slice.Tensor", 0, -1)),
]
_OF_ONE = [(("mul.Tensor", 2), ("add.Tensor", 1)), (("sin.default",), ("atan.default",))]
_OF_TWO = [(("add.Tensor",), ("sub.Tensor",)), (("mul.Tensor",), ("atan2.default",))]


def with_stand_ins(program: Program, judge: Judge) -> Program:
    calls = [call for call in program.ops if call.namespace != PYTHON]
    for call in calls if not program.is_flat and len(calls) <= _MOST_OPS else ():
        for pair in _variants(program, call.name):
            if all(judge([each])[0] for each in pair[::-1]):
                program = _marked(pair[0], call.name)
                break
    return program


def _variants(program: Program, name: str) -> Iterator[list[Program]]:
    call = next((each for each in program.calls if each.name == name), None)
    if call is None or name.startswith(STAND_IN):
        return
    operands = [ref for ref in dict.fromkeys(call.refs()) if ref in survey(program).tensors]
    options = (
        _WRITES if schema.written(call) else (_VIEWS if schema.aliased(call) else []) + _OF_ONE
    )
    for pair, count in [*((p, 1) for p in options), *((p, 2) for p in _OF_TWO)]:
        try:
            if len(operands) >= count:
                yield [_with(program, call, operands[:count], each) for each in pair]
        except (InputError, RuntimeError):
            continue


def _with(program: Program, call: Call, operands: list[Ref], form: tuple[Any, ...]) -> Program:
    op, args = form[0], form[1:]
    if args == (None,):
        args = ((2, *[-1] * len(survey(program).tensors[operands[0]].shapes[0])),)
    new = replace(call, op=f"aten.{op}", args=(*operands, *args), kwargs={})
    calls = tuple(new if each is call else each for each in program.calls)
    results = {ref: Ref(call.name) for ref in survey(program).tensors if ref.name == call.name}
    changed = edit.prune(edit.substitute(replace(program, calls=calls), results))
    survey(changed)
    return changed


def _marked(program: Program, old: str) -> Program:
    name = next(edit.fresh_names(program, STAND_IN))
    calls = tuple(replace(c, name=name) if c.name == old else c for c in program.calls)
    acts = tuple(replace(act, on=name) if act.on == old else act for act in program.acts)
    return edit.substitute(replace(program, calls=calls, acts=acts), {Ref(old): Ref(name)})
