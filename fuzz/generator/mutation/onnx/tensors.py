"""Changes to an ONNX model's constants and inputs: values, shapes, dtypes and how they are held."""

from __future__ import annotations

import math
from dataclasses import replace

import torch

from corpus.onnx import operands
from corpus.program import Input, Program, Ref, edit
from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.mutation.onnx.attributes import other_integers
from fuzz.generator.mutation.onnx.shop import CONSTANT, ModelShop

_NUMBERS = (0, 1, -1, 2, 0, 1, 0.5, -2, 3, 6)
_SIZES = (1, 2, 3, 4, 1, 5, 8)
_MOST_RANK = 5


def change_constant(shop: ModelShop) -> Program:
    choices, old = shop.choices, shop.values[ref := shop.a_constant()]
    require(old.numel())
    if ref.name in operands.positions(shop.program) and not old.is_floating_point():
        reader = next(call for call in shop.calls if ref in call.args)
        rank = shop.values[reader.args[0]].dim()
        numbers = other_integers(shop, old.long().flatten().tolist(), rank)
        new = torch.tensor(numbers).to(old.dtype)
        return shop.with_tensor(ref.name, new if old.dim() == 1 else new.reshape(old.shape))
    new, way = old.clone(), choices.below(7)
    if way < 3:
        new = torch.full(old.shape, shop.a_number(_NUMBERS)).to(old.dtype)
    elif way == 3:  # a rule may only look at the first, or at any
        new.view(-1)[choices.pick((-1, 0))] = torch.tensor(shop.a_number(_NUMBERS)).to(old.dtype)
    elif way == 4:
        new = (
            old.double() * choices.pick((-1, 1.001, 1 + 1e-5, 1000)) + choices.pick((0, 0, 1e-3))
        ).to(old.dtype)
    else:
        new = _random(shop, old.shape, old.dtype)
    return shop.with_tensor(ref.name, new)


def reshape_constant(shop: ModelShop) -> Program:
    """To a shape that broadcasts in another way, and may make the result larger."""
    choices, old = shop.choices, shop.values[ref := shop.a_constant()]
    reader = choices.pick([call for call in shop.calls if ref in call.args])
    like = tuple(shop.values[choices.pick([Ref(reader.name), shop.an_operand(reader)])].shape)
    one_axis = choices.integer(0, len(like))
    shapes = [
        (1,) * choices.integer(0, len(like) + 1),
        like[choices.integer(0, len(like)) :],
        tuple(n if at == one_axis else 1 for at, n in enumerate(like))[
            choices.integer(0, one_axis) :
        ],
        (choices.pick((1, 2, 3)), *choices.pick((like, (1,) * len(like), old.shape))),
        tuple(3 if n == 1 else 1 for n in like),
    ]
    return shop.with_tensor(ref.name, _resized(old, choices.pick(shapes)))


def change_form(shop: ModelShop) -> Program:
    """Between an input, an initialiser and a `Constant` node."""
    ref = shop.an_operand(shop.a_call())
    fixed = [each.name for each in shop.program.inputs if not each.dynamic]
    require(ref in shop.constants or ref.name in fixed)
    forms = ["buffer"] * 2 + [CONSTANT] * shop.allows("constants")
    is_setting = ref.name in operands.settings(shop.program)
    forms += ["input"] * (2 if not is_setting else shop.allows("data-dependent"))
    return shop.with_tensor(ref.name, shop.values[ref], shop.choices.pick(forms))


def change_dtype(shop: ModelShop) -> Program:
    program, choices = shop.program, shop.choices
    allowed = [getattr(torch, name) for name in shop.plan.settings.allowed_dtypes]
    hinted = [each for each in shop.hints.dtypes if each in allowed]
    usual = [
        each
        for each in (torch.int64, torch.int32, torch.float64, torch.float16, torch.float32)
        if each in allowed
    ]
    old, new = (
        choices.pick(program.arguments).value().dtype,
        choices.pick([*allowed, *usual * 3, *hinted * 5]),
    )
    kept, scale = (
        operands.positions(program),
        4 if old.is_floating_point and not new.is_floating_point else 1,
    )
    for ref in (
        each for each in shop.constants if shop.values[each].dtype == old and each.name not in kept
    ):
        program = replace(shop, program=program).with_tensor(ref.name, shop.values[ref].to(new))
    inputs = (
        replace(
            each,
            values=tuple((value * scale if scale > 1 else value).to(new) for value in each.values),
        )
        if each.role == "input" and each.value().dtype == old and each.name not in kept
        else each
        for each in program.inputs
    )
    return replace(program, inputs=tuple(inputs))


def change_values(shop: ModelShop) -> Program:
    chosen = _a_data_input(shop)
    values = tuple(_random(shop, each.shape, each.dtype) for each in chosen.values)
    return _with(shop, replace(chosen, values=values))


def change_shape(shop: ModelShop) -> Program:
    """One size, or the rank."""
    chosen, choices = _a_data_input(shop), shop.choices
    shape = list(chosen.value().shape)
    at, size = choices.integer(0, len(shape)), choices.pick((*_SIZES, *shape))
    shapes = [[*shape[:at], size, *shape[at + 1 :]], [size, *shape], shape[1:], [size] * len(shape)]
    new = choices.weighted(shapes, [4, 2, 2, 1])
    require(len(new) <= _MOST_RANK and math.prod(new) <= shop.plan.settings.max_elements)
    return _with(shop, Input(chosen.name, (_random(shop, new, chosen.value().dtype),)))


def make_dynamic(shop: ModelShop) -> Program:
    chosen = _a_data_input(shop)
    require(shop.allows("dynamic") and shop.program.bindings == 1)
    first = chosen.value()
    axis = shop.choices.pick((0, shop.choices.integer(0, first.dim() - 1)))
    shape = [size + 2 * (at == axis) for at, size in enumerate(first.shape)]
    return _with(shop, edit.input_from(chosen.name, [first, _random(shop, shape, first.dtype)]))


def _a_data_input(shop: ModelShop) -> Input:
    kept = operands.positions(shop.program)
    return shop.choices.pick([each for each in shop.program.arguments if each.name not in kept])


def _with(shop: ModelShop, new: Input) -> Program:
    inputs = (new if each.name == new.name else each for each in shop.program.inputs)
    return replace(shop.program, inputs=tuple(inputs))


def _random(shop: ModelShop, shape: list[int] | torch.Size, dtype: torch.dtype) -> torch.Tensor:
    is_special = shop.allows("special") and shop.choices.chance(0.25)
    fill = shop.choices.pick(data.special(dtype) if is_special else data.ordinary(dtype))
    if dtype.is_floating_point and shop.allows("nonfinite") and shop.choices.chance(0.05):
        fill = data.with_nonfinite(fill, (math.nan, math.inf, -math.inf))
    return data.make(fill, shop.choices.below(1 << 16), tuple(shape), dtype)


def _resized(tensor: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    require(tensor.numel())
    count = math.prod(shape)
    return tensor.flatten().repeat(count // tensor.numel() + 1)[:count].reshape(shape).clone()
