"""Makes a new ONNX model by changing one that was worth keeping. This needs the `onnx` extra."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from corpus.errors import InputError
from corpus.onnx.strict import has_one_meaning
from corpus.program import Program, Ref
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.mutation.hints import ANY_OP, Hints
from fuzz.generator.mutation.onnx import attributes, tensors, wiring
from fuzz.generator.mutation.onnx.rebuild import rebuilt, to_draw
from fuzz.generator.mutation.onnx.shop import ModelShop
from fuzz.generator.onnx import grow
from fuzz.generator.onnx.style import draw_style
from fuzz.generator.settings import Settings

_AGAIN, _HINTED, _SMALL, _MORE_NODES = 0.3, 8, 5, 3
_VALUES = "to_array initializer raw_data all allclose item const_value values"
# Each change; its weight to get past a condition, and to vary a match; the words that call for it;
# and whether it is blind to what the operators allow.
_CHANGES: list[tuple[Callable[[ModelShop], Program], int, int, str, bool]] = [
    (wiring.append, 4, 2, ANY_OP, False),
    (wiring.insert, 5, 2, ANY_OP, False),
    (wiring.swap_op, 3, 1, ANY_OP, True),
    (wiring.redraw, 4, 6, "attribute attributes attrs", False),
    (wiring.remove, 2, 1, "", True),
    (wiring.crop, 1, 1, "", False),
    (wiring.second_reader, 1, 4, "consumers uses users", False),
    (wiring.twin, 1, 2, "", False),
    (wiring.expose, 1, 3, "output outputs", False),
    (wiring.share, 2, 2, "input inputs", True),
    (wiring.swap_operands, 2, 2, "input inputs", True),
    (wiring.change_opset, 1, 2, "opset_import opset version", True),
    (attributes.change_attribute, 4, 10, "attribute attributes attrs ints i f s", True),
    (attributes.to_defaults, 3, 1, "attribute attributes attrs", True),
    (attributes.copy_attributes, 1, 1, "attribute attributes attrs", True),
    (attributes.change_optional, 2, 6, "len", True),
    (tensors.change_constant, 5, 9, _VALUES, True),
    (tensors.reshape_constant, 2, 6, "dims size ndim shape", True),
    (tensors.change_form, 2, 3, "initializer", False),
    (tensors.change_dtype, 1, 4, "dtype data_type elem_type", True),
    (tensors.change_shape, 2, 5, "shape dim ndim", True),
    (tensors.make_dynamic, 1, 2, "dim_param", True),
    (tensors.change_values, 0, 2, "", True),
]


def mutated(parent: Program | None, choices: Choices, settings: Settings, hints: Hints) -> Program:
    """With no parent, a model of the hinted operators. It may raise as eager would."""
    plan = grow.plan(settings)
    if parent is None:
        return (
            _chain(choices, plan, hints)
            if hints.ops and choices.chance(0.6)
            else _grown(choices, plan, hints)
        )
    shop = ModelShop(parent, choices, plan, hints)
    if len(shop.calls) > _SMALL and choices.chance(0.7 if hints.matched else 0.4 * bool(hints.ops)):
        return _changed(shop, wiring.crop, is_blind=False)
    program = _changed_somehow(shop)
    while choices.chance(_AGAIN):
        with suppress(Reject, InputError):
            program = _changed_somehow(replace(shop, program=program))
    return program


def _changed_somehow(shop: ModelShop) -> Program:
    said = {*shop.hints.pressing}
    weights = [
        varying if shop.hints.matched else seeking * _HINTED ** bool(said & {*words.split()})
        for _, seeking, varying, words, _ in _CHANGES
    ]
    change, *_, is_blind = shop.choices.weighted(_CHANGES, weights)
    return _changed(shop, change, is_blind)


def _changed(shop: ModelShop, change: Callable[[ModelShop], Program], is_blind: bool) -> Program:
    room = max(shop.plan.settings.max_ops, len(shop.program.calls))
    program = rebuilt(change(shop), shop.choices, shop.plan, room)
    require(not is_blind or has_one_meaning(program))
    return program


def _chain(choices: Choices, plan: grow.Plan, hints: Hints) -> Program:
    """A pass reads a chain from its end as often as from its start."""
    ops = [choices.pick(hints.ops) for _ in range(choices.integer(1, 3))]
    if hints.chain and choices.chance(0.6):
        first = choices.below(len(hints.chain)) * choices.chance(0.4)
        ops = list(hints.chain[first : first + choices.integer(1, 5)])[:: choices.pick((1, -1))]
    opset = draw_style(choices, plan.settings, plan.opsets, lambda name: 1).opset
    calls = [
        to_draw(f"m{at}", op, opset, Ref(f"m{at - 1}") if at else None) for at, op in enumerate(ops)
    ]
    return rebuilt(
        Program((), tuple(calls), (Ref(calls[-1].name),)), choices, plan, plan.settings.max_ops
    )


def _grown(choices: Choices, plan: grow.Plan, hints: Hints) -> Program:
    """By the generator, with its patterns, from few other operators than the hinted ones."""
    wanted = {*hints.ops, *(choices.pick(sorted(plan.operators)) for _ in range(_MORE_NODES))}
    entries = tuple(each for each in plan.entries if each.is_recipe or each.name in wanted)
    narrowed = replace(plan, operators=plan.operators & {*wanted, "Constant"}, entries=entries)
    try:
        return grow.generate(choices, narrowed)
    except InputError:  # these operators do not go together
        raise Reject from None
