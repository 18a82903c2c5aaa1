"""Changes to a node's attributes and optional inputs, made blindly from its schema."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch

from corpus.onnx import nodes, operands
from corpus.onnx.arrays import CODES
from corpus.program import Call, Program, Ref
from fuzz.generator import data
from fuzz.generator.choices import Reject, require
from fuzz.generator.mutation.onnx.shop import ModelShop
from fuzz.generator.onnx.schemas import signature

_INTEGERS = (0, 1, -1, 2, 1, 0, -2, 3)
_FLOATS = (0.0, 1.0, 0.5, 2.0, -1.0, 0.1, 3.0)
# A schema only names these in prose.
_WORDS = {
    "auto_pad": "SAME_UPPER SAME_LOWER VALID NOTSET",
    "mode": "constant edge reflect wrap nearest linear cubic",
    "reduction": "none add mul max min sum mean",
    "direction": "LEFT RIGHT forward reverse",
    "coordinate_transformation_mode": "half_pixel asymmetric align_corners pytorch_half_pixel",
}


def change_attribute(shop: ModelShop) -> Program:
    choices = shop.choices
    call = choices.pick([call for call in (shop.a_call() for _ in range(4)) if _declared(call)][:1])
    declared, kwargs = _declared(call), dict(call.kwargs)
    name = choices.weighted([*declared], [1 + (each in shop.hints.words) for each in declared])
    if name in kwargs and not declared[name].required and choices.chance(0.25):
        del kwargs[name]
    else:
        kwargs[name] = _other(shop, call, name, declared[name])
    if kwargs.get("auto_pad", "NOTSET") != "NOTSET":  # the two exclude each other
        kwargs.pop("auto_pad" if name == "pads" else "pads", None)
    return shop.with_call(replace(call, kwargs=kwargs))


def to_defaults(shop: ModelShop) -> Program:
    """Many rules only take a node that sets nothing."""
    call = shop.choices.pick(
        [call for call in (shop.a_call() for _ in range(4)) if call.kwargs][:1]
    )
    optional = {name for name, each in _declared(call).items() if not each.required}
    kept = {name: arg for name, arg in call.kwargs.items() if name not in optional}
    return shop.with_call(replace(call, kwargs=kept))


def copy_attributes(shop: ModelShop) -> Program:
    call = shop.a_call()
    other = shop.choices.pick([each for each in shop.calls if each is not call])
    copied = {name: arg for name, arg in nodes.attributes(other).items() if name in _declared(call)}
    return shop.with_call(replace(call, kwargs={**call.kwargs, **copied}))


def _declared(call: Call) -> dict[str, Any]:
    schema = operands.schema_of(call.op)
    return dict(sorted(schema.attributes.items())) if schema else {}


def _other(shop: ModelShop, call: Call, name: str, declared: Any) -> Any:
    choices, kind, old = shop.choices, declared.type.name, call.kwargs.get(name)
    own = signature(call.operator, nodes.opsets_of(call.op)[""])
    if own and name in own.free and choices.chance(0.8):
        return choices.pick(own.free[name])
    if name in ("to", "dtype"):
        return CODES[getattr(torch, choices.pick(shop.plan.settings.allowed_dtypes))]
    if kind == "INT":
        return int(shop.a_number(_INTEGERS))
    if kind == "FLOAT":
        return float(shop.a_number(_FLOATS))
    if kind == "STRING":
        return choices.pick(_WORDS.get(name, "").split())
    require(kind == "INTS" and call.args and call.args[0] in shop.values)
    rank = shop.values[call.args[0]].dim()
    usual = {"pads": (0,) * 2 * (rank - 2), "perm": tuple(range(rank))[::-1], "axes": (0,)}
    return tuple(other_integers(shop, old or usual.get(name, (1,) * (rank - 2)), rank))


def other_integers(shop: ModelShop, old: Any, rank: int) -> list[int]:
    """`rank` is that of the tensor whose axes they may be."""
    choices, new = shop.choices, list(old)
    at, way = choices.integer(0, len(new) - 1), choices.below(9)
    if way < 3:
        new[at] = int(shop.a_number(_INTEGERS))
    elif way == 3:
        new[at] += choices.pick((1, -1)) if abs(new[at]) < 2**31 else 0
    elif way == 4:
        new[at] += -rank if 0 <= new[at] < rank else rank if -rank <= new[at] < 0 else 0
    elif way == 5:
        new = choices.sample(new, len(new))
    elif way == 6:
        new = [int(shop.a_number(_INTEGERS))] * len(new)
    elif way == 7:  # all but one do nothing
        plain = choices.pick((0, 0, 1))
        new = [each if place == at else plain for place, each in enumerate(new)]
    else:
        new = choices.pick(([*new, int(shop.a_number(_INTEGERS))], new[1:] or new))
    return new


def change_optional(shop: ModelShop) -> Program:
    """An optional input comes or goes."""
    choices, places = shop.choices, []
    for call in shop.calls:
        own = signature(call.operator, nodes.opsets_of(call.op)[""])
        places += [
            (call, at, each)
            for at, each in enumerate(own.operands if own else ())
            if each.is_optional
        ]
    call, at, operand = choices.pick(places)
    args, program = [*call.args, *[None] * (at + 1 - len(call.args))], shop.program
    if args[at] is None:
        tensor = _guess(shop, call, operand.dtypes)
        args[at], program = Ref(shop.fresh), shop.with_tensor(shop.fresh, tensor, "buffer")
    else:
        args[at] = None
    while args and args[-1] is None:
        args.pop()
    return replace(shop, program=program).with_call(replace(call, args=tuple(args)))


def _guess(shop: ModelShop, call: Call, dtypes: frozenset[torch.dtype]) -> torch.Tensor:
    """Such an operand is mostly one number, or one for each channel, column or axis."""
    choices, near = (
        shop.choices,
        [shop.values[r] for r in (*call.args, Ref(call.name)) if r in shop.values],
    )
    if not near:
        raise Reject
    dtype = next(d for d in (*(each.dtype for each in near), torch.int64, *CODES) if d in dtypes)
    last, counts = near[-1].shape, [each.shape for each in near[1:-1] if each.dim() == 1]
    shape = choices.pick([(), (), last[1:2], last[-1:], *counts])
    if choices.chance(0.5) or not dtype.is_floating_point:
        return torch.full(
            shape, shop.a_number(_FLOATS if dtype.is_floating_point else _INTEGERS)
        ).to(dtype)
    return data.make(data.ordinary(dtype)[0], choices.below(100), shape, dtype)
