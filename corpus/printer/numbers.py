"""Literals that a program gets as an argument of `forward`, or holds as a member of its model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from corpus.program import Call, Program, schema

ARGUMENT, MEMBER = "number_argument", "number_member"
_TEXTS = {ARGUMENT: "number", MEMBER: "self.number"}
_TYPES = ("number", "float", "Tensor", "Optional[number]", "Optional[float]")


class Named:
    """A number that is printed by its name."""

    text: str


class _Float(Named, float):
    pass


class _Int(Named, int):
    pass


@dataclass(frozen=True)
class Number:
    call: str
    parameter: str
    value: int | float


def number_in(call: Call) -> Number | None:
    named = schema.named_args(call)
    for each in schema.parameters(call.op):
        if each.type in _TYPES and type(value := named[each.name]) in (int, float):
            return Number(call.name, each.name, value)
    return None


def named_numbers(program: Program) -> dict[str, Number]:
    """By the kind of act. A program has at most one of each."""
    calls = {call.name: call for call in program.calls} if program.acts else {}
    acts = (act for act in program.acts if act.kind in _TEXTS and act.on in calls)
    return {act.kind: number for act in acts if (number := number_in(calls[act.on]))}


def passed(numbers: Mapping[str, Number]) -> list[str]:
    return [_TEXTS[ARGUMENT]] if ARGUMENT in numbers else []


def with_named(call: Call, numbers: Mapping[str, Number]) -> Call:
    for kind, number in numbers.items():
        if number.call == call.name:
            named = _Float(number.value) if isinstance(number.value, float) else _Int(number.value)
            named.text = _TEXTS[kind]
            return schema.with_args(call, {number.parameter: named})
    return call
