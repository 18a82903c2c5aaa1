"""What a caller changes before it calls a program again. Each act here adds one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import torch

from corpus.printer.numbers import ARGUMENT, MEMBER, named_numbers
from corpus.printer.sharing import sharing
from corpus.printer.syntax import number
from corpus.program import PYTHON, CallerStep, Program


@dataclass(frozen=True)
class Change:
    """`arguments` has an expression for those that change, where `{x}` is the input named x."""

    before: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    context: str = ""
    after: str = ""
    getter: str = "get_inputs"
    raises: bool = False


Rule = Callable[[CallerStep, Program, Mapping[str, str]], Change | None]
CHANGES: dict[str, Rule] = {}
SAME_CALL = "second call"  # it changes nothing


def _change(kind: str) -> Callable[[Rule], Rule]:
    return lambda rule: CHANGES.setdefault(kind, rule)


def _argument(act: CallerStep, program: Program) -> torch.Tensor | None:
    return next((each.value() for each in program.arguments if each.name == act.on), None)


def _of_one(kind: str, spell: Callable[[torch.Tensor, int], str]) -> None:
    @_change(kind)
    def rule(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
        value = _argument(act, program)
        text = "" if value is None else spell(value, act.number)
        return Change(arguments={act.on: text.replace("$", f"{{{act.on}}}")}) if text else None


def _of_snippet(kind: str, snippet: str, *variants: str) -> None:
    @_change(kind)
    def rule(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
        is_there = any(call.op == f"{PYTHON}.{snippet}" for call in program.calls)
        return Change(variants[act.number % len(variants)]) if is_there else None


def _strides(value: torch.Tensor, variant: int) -> str:
    if not value.is_contiguous():
        return "$.contiguous()"
    if value.dim() > 1 and variant % 3 == 0:
        return "$.mT.contiguous().mT"
    return "torch.stack([$, $], -1)[..., 1]" if variant % 3 < 2 else "torch.stack([$, $])[1]"


def _bad(value: torch.Tensor, variant: int) -> str:
    return ("$ + 1000", "$ * 0", "$ - 1000")[variant % 3]


_of_one("other values", lambda v, _: "$ / 2" if v.is_floating_point() else "$.roll(1)")
_of_one("other strides", _strides)
_of_snippet("other flag", "flag", "model.flag = not model.flag")
_of_snippet("other mode", "mode_branch", "model.train(not model.training)")
_of_snippet(
    "other submodule",
    "submodule",
    "model.act = torch.nn.Sigmoid()",
    "model.act.forward = torch.sigmoid",
    'vars(model)["act"] = torch.nn.Sigmoid()',
    "model.act.__class__ = torch.nn.Sigmoid",
)
_of_snippet("other member of a submodule", "submodule", "model.act.beta = 2.0")
_of_snippet(
    "new hook",
    "submodule",
    "model.act.register_forward_hook(lambda module, args, out: out / 2)",
    "model.act.register_forward_pre_hook(lambda module, args: args[0] / 2)",
)
_of_snippet(
    "other layers",
    "layers",
    "model.layers.append(torch.nn.Sigmoid())",
    "model.layers[0] = torch.nn.Sigmoid()",
    "model.layers.insert(0, torch.nn.Sigmoid())",
)
_of_snippet(
    "other member",
    "settings",
    'model.settings["factors"][0] += 2',
    'model.settings["factors"].append(4)',
    'model.settings = {"factors": (2.5,)}',
)
CHANGES[SAME_CALL] = lambda *_: Change()
CHANGES["other default dtype"] = lambda *_: Change(
    "torch.set_default_dtype(torch.float64)", after="torch.set_default_dtype(torch.float32)"
)
# A compiled backward pass keeps the autocast of its forward pass, which is documented.
CHANGES["call under autocast"] = lambda _, program, __: (
    None if program.trains else Change(context='torch.autocast("cpu")')
)
CHANGES["other grad mode"] = lambda act, program, _: Change(
    context="torch.no_grad()" if program.trains else "torch.inference_mode()"
)


@_change("bad input")
def _bad_input(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    if (value := _argument(act, program)) is None:
        return None
    return Change(
        arguments={act.on: _bad(value, act.number).replace("$", f"{{{act.on}}}")}, raises=True
    )


@_change("other size")
def _size(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    """Every dim that is as long as the first of this input, to 0, 1, or longer than it is."""
    if (value := _argument(act, program)) is None or not value.dim() or not len(value):
        return None
    arguments = {}
    for each in program.arguments:
        text = f"{{{each.name}}}"
        for dim in (at for at, size in enumerate(each.value().shape) if size == len(value)):
            if act.number < 2:
                text += f".narrow({dim}, 0, {act.number})"
            else:
                text = f"torch.cat([{text}] * {act.number}, {dim})"
            arguments[each.name] = text
    return Change(arguments=arguments)


@_change("other dtype")
def _dtype(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    floats = [each for each in program.inputs if each.value().is_floating_point()]
    if {each.value().dtype for each in floats} != {torch.float32}:
        return None
    arguments = {each.name: f"{{{each.name}}}.double()" for each in floats if each.role == "input"}
    has_weights = len(arguments) < len(floats)
    return Change(
        "model.double()" if has_weights else "",
        arguments,
        after="model.float()" if has_weights else "",
    )


@_change("other requires_grad")
def _requires_grad(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    if (value := _argument(act, program)) is None or not value.is_floating_point():
        return None
    return Change(
        arguments={act.on: f"{{{act.on}}}.requires_grad_(not {{{act.on}}}.requires_grad)"}
    )


@_change("other aliasing")
def _aliasing(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    if any(second.name == act.other and second.role == "input" for *_, second in sharing(program)):
        return Change(arguments={act.other: f"{{{act.other}}}.clone()"})
    values = [each.value() for each in program.arguments if each.name in (act.on, act.other)]
    if len(values) == 2 and len({(value.shape, value.dtype) for value in values}) == 1:
        view = ("", "[...]")[act.number % 2]
        return Change(arguments={act.other: f"{{{act.on}}}{view}"})
    return None


@_change("other number")
def _number(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    numbers = named_numbers(program)
    if not (kind := next((each for each in (ARGUMENT, MEMBER) if each in numbers), None)):
        return None
    value = numbers[kind].value
    others = (value + 1, value + 2, float(value) if type(value) is int else value * 4, -value)
    text = number(others[act.number % len(others)])
    return Change(f"model.number = {text}") if kind == MEMBER else Change("", {ARGUMENT: text})


@_change("other weight")
def _weight(act: CallerStep, program: Program, names: Mapping[str, str]) -> Change | None:
    weight = next((each for each in program.inputs if each.name == act.on), None)
    if weight is None or weight.role == "input" or not weight.value().is_floating_point():
        return None
    w = f"model.{names[weight.name]}"
    anew = f"torch.nn.Parameter({w} / 2, {w}.requires_grad)"
    variants = (
        f"{w}.detach().div_(2)",
        f"{w} = {anew}" if weight.role == "parameter" else f"{w} = {w} / 2",
        f"{w}.data = {w}.data / 2",
        f"{w}.data.div_(2)",
    )
    return Change(variants[act.number % len(variants)])
