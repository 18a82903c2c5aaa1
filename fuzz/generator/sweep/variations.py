"""Each variation changes one thing about a sample. One that does not fit raises `Reject`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch.utils import _pytree as pytree

from corpus.printer import scenario
from corpus.program import GRADIENT, Call, CallerStep, Input, Program, Ref, edit, schema
from corpus.program.eager import evaluate, tensors_in
from fuzz.generator import data
from fuzz.generator.choices import Choices, require
from fuzz.generator.samples import Sample
from fuzz.generator.settings import Settings
from reducer import dims
from reducer.contents import map_values
from reducer.passes.dtypes import dtype_places, retype

# Around the lanes of a vector, from 8 floats to 64 bytes, and a few vectors with a tail.
_WIDTHS = (7, 9, 15, 16, 17, 31, 33, 47, 63, 64, 65, 100, 129)
_NUMBERS = (2, -3, 0, 1, -1, 0.5, -1.5, 0.1, 2.0, True)
_NONFINITE = (float("nan"), float("inf"), -float("inf"))


@dataclass(frozen=True)
class Context:
    choices: Choices
    settings: Settings

    def a_dtype(self, *other_than: torch.dtype) -> torch.dtype:
        allowed = (getattr(torch, name) for name in self.settings.allowed_dtypes)
        return self.choices.pick([each for each in allowed if each not in other_than])


@dataclass(frozen=True)
class Variation:
    """It changes a program, or with `of_a_sample` the call from which one is traced."""

    change: Callable[[Any, Context], Any]
    feature: str = ""
    of_a_sample: bool = False
    fits_onnx: bool = False


VARIATIONS: dict[str, Variation] = {}


def variation(feature: str = "", **how: bool) -> Callable[[Any], Any]:
    def declare(change: Any) -> Any:
        VARIATIONS[change.__name__] = Variation(change, feature, **how)
        return change

    return declare


def _data(program: Program) -> list[Input]:
    """The inputs that have the first one's dtype. The others are mostly indices and masks."""
    require(program.inputs)
    return [i for i in program.inputs if i.value().dtype == program.inputs[0].value().dtype]


def _changed(program: Program, chosen: list[Input], change: Callable[[Any], Any]) -> Program:
    inputs = (
        replace(each, values=tuple(map(change, each.values))) if each in chosen else each
        for each in program.inputs
    )
    return replace(program, inputs=tuple(inputs))


def _acting(program: Program, *acts: CallerStep) -> Program:
    return replace(program, acts=(*program.acts, *acts))


# Dtypes and operands


def in_dtype(name: str, program: Program, context: Context) -> Program:
    require(name in context.settings.allowed_dtypes)
    old, places = next(iter(dtype_places(program).items()), (None, []))
    require(old not in (None, new := getattr(torch, name)))
    if old and old.is_floating_point and not new.is_signed:
        program = _changed(program, [i for i in program.inputs if i.name in places], torch.abs)
    return retype(program, places, old or new, new)


for _name in Settings().allowed_dtypes:
    VARIATIONS[_name] = Variation(partial(in_dtype, _name), fits_onnx=True)


@variation(fits_onnx=True)
def any_dtype(program: Program, context: Context) -> Program:
    return in_dtype(context.choices.pick(context.settings.allowed_dtypes), program, context)


@variation("mixed")
def mixed(program: Program, context: Context) -> Program:
    require(len(found := _data(program)) > 1)
    old = found[0].value().dtype
    return retype(program, [context.choices.pick(found).name], old, context.a_dtype(old))


def _with_an_operand(sample: Sample, context: Context, new: Callable[[Any], Any]) -> Sample:
    leaves, tree = pytree.tree_flatten((sample.args, sample.kwargs))
    require(len(places := [at for at, each in enumerate(leaves) if torch.is_tensor(each)]) > 1)
    at = context.choices.pick(places[1:] * 3 + places[:1])
    require(leaves[at].numel())
    leaves[at] = new(leaves[at].flatten()[0])
    args, kwargs = pytree.tree_unflatten(leaves, tree)
    return replace(sample, args=args, kwargs=kwargs)


@variation(of_a_sample=True)
def scalar(sample: Sample, context: Context) -> Sample:
    return _with_an_operand(sample, context, lambda _: context.choices.pick(_NUMBERS))


@variation(of_a_sample=True)
def zero_dim(sample: Sample, context: Context) -> Sample:
    is_mixed = "mixed" in context.settings.allowed_features and context.choices.chance(0.5)
    dtype = context.a_dtype() if is_mixed else None
    return _with_an_operand(sample, context, lambda first: first.to(dtype, copy=True))


@variation("options")
def argument(program: Program, context: Context) -> Program:
    """Another value for a flag, a dtype, a number or a dim, which the samples may all leave out."""
    call, choices = context.choices.pick(program.ops), context.choices
    named, others = schema.named_args(call), dict[str, Any]()
    for each in schema.parameters(call.op):
        given = named[each.name]
        if type(given) is bool and each.name not in ("sparse", "pin_memory", "non_blocking"):
            others[each.name] = not given
        elif "ScalarType" in each.type:
            others[each.name] = context.a_dtype()
        elif "number" in each.type or each.type in ("float", "Optional[float]"):
            others[each.name] = choices.pick(_NUMBERS[:-1])
        elif each.name.startswith("dim") and type(given) is int:
            others[each.name] = choices.pick((0, 1, -1, -2))
    name = choices.pick(list(others))
    new = schema.with_args(call, {name: others[name]})
    return replace(program, calls=tuple(new if each is call else each for each in program.calls))


@variation("constants", fits_onnx=True)
def constant(program: Program, context: Context) -> Program:
    """Made inside the program, or held as a weight. Another argument stays, or is added."""
    chosen, choices = context.choices.pick(_data(program)), context.choices
    like, rest = chosen.value(), tuple(each for each in program.inputs if each is not chosen)
    if program.is_onnx or (rest and choices.chance(0.3)):
        held = [each for each in program.inputs[1:] if choices.chance(0.8)]
        require(held and not any(each.dynamic for each in held))
        inputs = (replace(i, role="buffer") if i in held else i for i in program.inputs)
        return replace(program, inputs=tuple(inputs))
    require(like.numel() and not chosen.dynamic)
    number = like.flatten()[0].item() if choices.chance(0.5) else choices.pick((0, 1, 2))
    call = Call(
        chosen.name, "aten.full.default", (tuple(like.shape), number), {"dtype": like.dtype}
    )
    program = replace(program, inputs=rest, calls=(call, *program.calls))
    if program.arguments:
        return program
    other = Input(next(edit.fresh_names(program, "x")), (torch.ones(()),))
    program = replace(program, inputs=(other, *rest))
    return _then(program, "aten.gt.Scalar", 0, operand=Ref(other.name))


# Values, sizes and layouts


def _filled(program: Program, context: Context, fills: Callable[[torch.dtype], Any]) -> Program:
    choices, found = context.choices, _data(program)
    require(not (dtype := found[0].value().dtype).is_complex)
    for each in found[:1] + [each for each in found[1:] if choices.chance(0.7)]:
        fill, seed = choices.pick(fills(dtype)), choices.below(2**16)
        program = map_values(program, [each.name], partial(_like, fill, seed))
    return program


def _like(fill: data.Filler, seed: int, tensor: torch.Tensor) -> torch.Tensor:
    return data.make(fill, seed, tensor.shape, tensor.dtype)


@variation("special", fits_onnx=True)
def extreme(program: Program, context: Context) -> Program:
    return _filled(program, context, data.special)


@variation("nonfinite", fits_onnx=True)
def nonfinite(program: Program, context: Context) -> Program:
    require(_data(program)[0].value().is_floating_point())
    return _filled(
        program, context, lambda t: [data.with_nonfinite(data.ordinary(t)[0], _NONFINITE)]
    )


def _a_group(program: Program, context: Context) -> tuple[dims.Dim, ...]:
    """Dims that move together, mostly with the first input's last, along which vectors run."""
    groups, first = dims.groups(program), _data(program)[0]
    last = [each for each in groups if dims.Dim(first.name, first.value().dim() - 1) in each]
    return context.choices.pick(last if last and context.choices.chance(0.7) else groups)


@variation(fits_onnx=True)
def wide(program: Program, context: Context) -> Program:
    size = (context.choices.pick(_WIDTHS),) * program.bindings
    wider = dims.with_sizes(program, dict.fromkeys(_a_group(program, context), size))

    def shuffled(tensor: torch.Tensor) -> torch.Tensor:
        """Values that repeat along the dim would hide a wrong index."""
        order = torch.randperm(tensor.numel(), generator=torch.Generator().manual_seed(0))
        return tensor.flatten()[order].view(tensor.shape)

    return _changed(wider, _data(wider), shuffled)


@variation("empty", fits_onnx=True)
def empty(program: Program, context: Context) -> Program:
    return dims.with_sizes(program, dict.fromkeys(context.choices.pick(dims.groups(program)), (0,)))


@variation("dynamic", fits_onnx=True)
def dynamic(program: Program, context: Context) -> Program:
    names = {each.name for each in program.arguments}
    groups = [g for g in dims.groups(program) if all(dim.owner in names for dim in g)]
    group = context.choices.pick(groups)
    require((size := dims.dims(program)[group[0]][0]) > 1)
    changed = dims.with_sizes(program, dict.fromkeys(group, (size, 2 * size + 1)))
    inputs = (
        replace(each, dynamic=tuple(dim.axis for dim in group if dim.owner == each.name))
        for each in changed.inputs
    )
    return replace(changed, inputs=tuple(inputs))


@variation("strided")
def strided(program: Program, context: Context) -> Program:
    choices = context.choices
    chosen = choices.pick([each for each in program.arguments if each.value().numel() > 1])
    rank = chosen.value().dim()
    dim, order = choices.below(rank), list(range(rank))[::-1]
    layouts = [partial(data.sliced, dim=dim, step=2, margin=1), partial(data.expanded, dim=dim)]
    layouts += [partial(data.permuted, order=order)] * 2 if rank > 1 else []
    require(chosen.name not in edit.written_inputs(program))
    return _changed(program, [chosen], choices.pick(layouts))


@variation("strided")
def channels_last(program: Program, context: Context) -> Program:
    require(chosen := [each for each in _data(program) if each.value().dim() > 2])
    return _changed(program, chosen, lambda t: data.permuted(t, [0, *range(2, t.dim()), 1]))


# Writes


@variation("inplace", of_a_sample=True)
def in_place(sample: Sample, context: Context) -> Sample:
    require(sample.in_place and torch.is_tensor(sample.args[0]))
    return replace(sample, function=sample.in_place or sample.function)


@variation("inplace", of_a_sample=True)
def out(sample: Sample, context: Context) -> Sample:
    results = [torch.zeros_like(each) for each in evaluate(sample.program()).outputs]
    if context.choices.chance(0.3) and results[0].dim() > 1:
        results[0] = results[0].mT.contiguous().mT
    given = results[0] if len(results) == 1 else tuple(results)
    return replace(sample, kwargs={**sample.kwargs, "out": given})


# Neighbours


def _then(program: Program, op: str, *args: Any, operand: Ref | None = None) -> Program:
    """In the place of the first output, or beside it if the operand is another."""
    call = Call(
        next(edit.fresh_names(program, "after")), op, (operand or program.outputs[0], *args)
    )
    outputs = (*program.outputs[not operand :], Ref(call.name))
    return replace(program, calls=(*program.calls, call), outputs=outputs)


@variation()
def view_before(program: Program, context: Context) -> Program:
    chosen = context.choices.pick([each for each in _data(program) if each.value().dim()])
    require(not chosen.dynamic and chosen.name not in edit.written_inputs(program))
    value = chosen.value()
    views: list[tuple[torch.Tensor, str, tuple[Any, ...]]] = [
        (value.transpose(0, -1), "transpose.int", (0, -1)),
        (torch.cat([value, value], -1), "slice.Tensor", (-1, value.shape[-1], 2**63 - 1)),
        (torch.stack([value.flip(0), value], -1), "select.int", (-1, 1)),
        (value.flatten(), "view.default", (tuple(value.shape),)),
        (value.flip(-1), "flip.default", ((-1,),)),
    ]
    base, op, args = context.choices.pick(views)
    new = replace(chosen, name=next(edit.fresh_names(program, "base")), values=(base.contiguous(),))
    inputs = tuple(new if each is chosen else each for each in program.inputs)
    call = Call(chosen.name, f"aten.{op}", (Ref(new.name), *args))
    return replace(program, inputs=inputs, calls=(call, *program.calls))


@variation()
def cast_after(program: Program, context: Context) -> Program:
    old = tensors_in(evaluate(program).outputs)[0].dtype
    new = context.a_dtype(old)
    require(new.is_floating_point or not (old.is_floating_point or old.is_complex))
    return _then(program, "aten.to.dtype", new)


@variation()
def sum_after(program: Program, context: Context) -> Program:
    """A compiler then inlines the op into a reduction, and never stores its result."""
    return _then(program, "aten.sum.dim_IntList", (context.choices.pick((0, -1)),))


# The caller


@variation("autocast")
def autocast(program: Program, context: Context) -> Program:
    dtype = getattr(torch, context.choices.pick(context.settings.autocast_dtypes))
    return replace(program, calls=tuple(replace(each, autocast=dtype) for each in program.calls))


@variation("calls")
def callers_autocast(program: Program, context: Context) -> Program:
    require("autocast" in context.settings.allowed_features and context.settings.autocast_dtypes)
    under = replace(
        program, calls=tuple(replace(c, autocast=torch.bfloat16) for c in program.calls)
    )
    before, after = ([t.dtype for t in evaluate(each).outputs] for each in (program, under))
    require(before != after)
    return _acting(program, CallerStep("call under autocast"))


@variation("gradients")
def backward(program: Program, context: Context) -> Program:
    trained = [CallerStep(GRADIENT, each.name) for each in _data(program) if edit.can_train(each)]
    require(trained and any(each.is_floating_point() for each in evaluate(program).outputs))
    return _acting(program, *trained, CallerStep(scenario.INCOMING))


@variation("gradients")
def write_between(program: Program, context: Context) -> Program:
    on = context.choices.pick(("", _data(program)[0].name))
    return _acting(backward(program, context), CallerStep(scenario.BETWEEN, on))
