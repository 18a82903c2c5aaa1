"""Changes to the literal arguments of a call."""

from __future__ import annotations

from dataclasses import replace

import torch

from corpus.program import Arg, Program, Ref, refs_in, schema
from corpus.program.schema import Parameter
from fuzz.generator.choices import Reject, require
from fuzz.generator.mutation.graph import with_call
from fuzz.generator.mutation.workshop import Workshop
from reducer.refit import AXES

_INTEGERS = (0, 1, 2, -1, 3, -2, 4, 8)
_FLOATS = (0.0, 0.5, 1.0, 2.0, -1.0, 0.1, -0.5, 3.0)
_WORDS = ("floor", "trunc", "tanh", "none", "sum", "mean", "amax", "reflect", "replicate")
_LARGEST_SIZE = 4096  # a hinted integer above this would make eager allocate for a long time
_SCALAR_OPS = frozenset(("add", "sub", "mul", "div"))  # they take a number for a tensor


def change_argument(shop: Workshop) -> Program:
    call, words = shop.a_call(), set(shop.hints.words)
    named = schema.named_args(call)
    open_ones = [
        each
        for each in schema.parameters(call.op)
        if "Tensor" not in each.type or (each.name == "other" and call.operator in _SCALAR_OPS)
    ]
    parameter = shop.choices.weighted(open_ones, [1 + 4 * (p.name in words) for p in open_ones])
    new = _other(shop, parameter, old := named[parameter.name])
    require(repr(new) != repr(old))
    return with_call(shop.program, schema.with_args(call, {parameter.name: new}))


def copy_arguments(shop: Workshop) -> Program:
    """A call gets the literals that another has for the same parameters."""
    call = shop.a_call()
    own, others = schema.named_args(call), [c for c in shop.program.ops if c is not call]
    other = shop.choices.weighted(others, [1 + 9 * (each.op == call.op) for each in others])
    copied = {
        name: arg
        for name, arg in schema.named_args(other).items()
        if name in own and repr(arg) != repr(own[name]) and not any(refs_in((arg, own[name])))
    }
    require(copied)
    return with_call(shop.program, schema.with_args(call, copied))


def write_in_place(shop: Workshop) -> Program:
    call = shop.a_call()
    require(shop.allows("inplace") and isinstance(call.args[0], Ref))
    made = {each.name: each for each in shop.program.calls}.get(call.args[0].name)
    # Whether a view is a copy depends on strides, which a compiler is free to choose.
    require(made and not schema.aliased(made) and call.args[0] not in list(call.refs())[1:])
    _, name, overload = call.op.split(".")
    twin = getattr(getattr(torch.ops.aten, f"{name}_", None), overload, None)
    require(twin is not None and torch.Tag.inplace_view not in twin.tags)
    return with_call(shop.program, replace(call, op=f"aten.{name}_.{overload}"))


def a_number(shop: Workshop, whole: bool) -> int | float:
    """Mostly one that the hints name, or a neighbour, since a condition may be `<` or `>`."""
    choices = shop.choices
    hinted = [n for n in shop.hints.numbers if not whole or n == int(n)]
    if not hinted or choices.chance(0.3):
        return choices.pick(_INTEGERS if whole or choices.chance(0.4) else _FLOATS)
    number = choices.pick(hinted)
    number = choices.pick((*[number] * 4, number + 1, number - 1, -number, number * 2))
    return int(number) if whole else choices.pick((number, number, float(number)))


def _other(shop: Workshop, parameter: Parameter, old: Arg) -> Arg:
    choices, kind = shop.choices, parameter.type
    if kind.startswith("Optional") and old is not None and choices.chance(0.2):
        return None
    if "ScalarType" in kind:
        return shop.a_dtype()
    if "List[int]" in kind or "List[SymInt]" in kind:
        return _other_list(shop, parameter, old if isinstance(old, tuple) else ())
    if "List" in kind:
        raise Reject
    if "bool" in kind:
        return not old
    if "str" in kind:
        return choices.pick((*shop.hints.words, *_WORDS) if choices.chance(0.6) else _WORDS)
    if "int" in kind.lower():
        return _an_integer(shop, parameter)
    require(any(each in kind for each in ("number", "float", "Tensor")))
    number = a_number(shop, whole=False)
    return float(number) if "float" in kind else number


def _an_integer(shop: Workshop, parameter: Parameter) -> int:
    if parameter.name in AXES and shop.choices.chance(0.6):
        return shop.choices.integer(-3, 3)
    number = int(a_number(shop, whole=True))
    require(abs(number) <= _LARGEST_SIZE or parameter.name == "end")
    return number


def _other_list(shop: Workshop, parameter: Parameter, old: tuple[Arg, ...]) -> tuple[Arg, ...]:
    choices, new = shop.choices, _an_integer(shop, parameter)
    if not old:
        return (new,)
    at = choices.below(len(old))
    return choices.pick(
        (
            (*old[:at], new, *old[at + 1 :]),
            (*old[:at], new, *old[at + 1 :]),
            (new,) * len(old),
            (*old[:at], *old[at + 1 :]),
            (*old[:at], new, *old[at:]),
            tuple(choices.sample(old, len(old))),
        )
    )
