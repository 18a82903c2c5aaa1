"""The features `calls` and `errors`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from corpus.printer import numbers
from corpus.printer.changes import CHANGES
from corpus.printer.forward import input_names
from corpus.printer.scenario import RESTART, UNMARKED
from corpus.printer.sharing import sharing
from corpus.program import Input, Ref
from fuzz.generator.choices import require
from fuzz.generator.surround.aliases import share_inputs
from fuzz.generator.surround.stage import Stage


def call_again(it: Stage) -> None:
    for _ in range(1 + it.may(0.25)):
        it.choices.weighted(list(_WAYS), list(_WAYS.values()))(it)
    if it.may(0.6):
        it.act("second call")
    if it.program.bindings > 1 and it.may(0.5):
        it.act(UNMARKED)
    if "graph caches" in it.settings.offered and it.may(0.15):
        it.act(RESTART)


def _change(it: Stage, kind: str, on: str = "", other: str = "", number: int | None = None) -> None:
    it.act(kind, on, other, it.choices.below(12) if number is None else number)
    require(CHANGES[kind](it.program.acts[-1], it.program, input_names(it.program)))


def _an_argument(it: Stage) -> str:
    return it.choices.pick(it.program.arguments).name


def _of_an_argument(kind: str, it: Stage) -> None:
    _change(it, kind, _an_argument(it))


def _size(it: Stage) -> None:
    on = _an_argument(it)
    for factor in it.choices.sample((2, 1, 0, 3), it.choices.integer(1, 2)):
        _change(it, "other size", on, number=factor)


def _aliasing(it: Stage) -> None:
    if not any(sharing(it.program)):
        share_inputs(it)
    act, first, second = next(sharing(it.program))
    if it.may(0.6):  # apart in the first call, and shared in the next
        it.program = replace(it.program, acts=tuple(a for a in it.program.acts if a is not act))
    _change(it, "other aliasing", first.name, second.name)


def _number(it: Stage) -> None:
    if it.may(0.3) or not any(map(numbers.number_in, it.program.calls)):
        it.pass_through("aten.mul.Tensor", it.choices.pick((0.5, 2)))
    call = it.choices.pick([each for each in it.program.calls if numbers.number_in(each)])
    it.act(it.choices.pick((numbers.ARGUMENT, numbers.MEMBER)), call.name)
    # A tracer fixes a number at first, and leaves it open once it has changed.
    for variant in it.choices.sample(range(4), it.choices.integer(1, 3)):
        _change(it, "other number", number=variant)


def _weight(it: Stage) -> None:
    weights = [each.name for each in it.program.inputs if each.role != "input"]
    if not weights and "weights" in it.settings.allowed_features:
        role = it.choices.pick(("buffer", "parameter"))
        scale = it.new_input(like=Input("", (torch.tensor(0.75),), role=role))  # type: ignore[arg-type]
        it.pass_through("aten.mul.Tensor", scale)
        weights = [scale.name]
    _change(it, "other weight", it.choices.pick(weights))


def _of_the_model(snippet: str, kinds: tuple[str, ...], it: Stage) -> None:
    it.snippet(snippet)
    kind = it.choices.pick(kinds)
    for _ in range(1 + (kind in ("other flag", "other mode") and it.may(0.5))):
        _change(it, kind)


_OF_A_SUBMODULE = ("other submodule", "other member of a submodule", "new hook")
_WAYS: dict[Callable[[Stage], None], int] = {
    partial(_of_an_argument, "other values"): 3,
    partial(_of_an_argument, "other strides"): 3,
    partial(_of_an_argument, "other requires_grad"): 1,
    _size: 4,
    _aliasing: 3,
    _number: 5,
    _weight: 6,
    partial(_of_the_model, "flag", ("other flag",)): 1,
    partial(_of_the_model, "mode_branch", ("other mode",)): 1,
    partial(_of_the_model, "submodule", _OF_A_SUBMODULE): 3,
    partial(_of_the_model, "layers", ("other layers",)): 1,
    partial(_of_the_model, "settings", ("other member",)): 1,
    partial(_change, kind="other dtype"): 2,
    partial(_change, kind="other default dtype"): 1,
    partial(_change, kind="call under autocast"): 1,
    partial(_change, kind="other grad mode"): 1,
}


def provoke_an_error(it: Stage) -> None:
    """An op at the end, so that no compiler may drop it, gets an index out of range or a zero."""
    values = {ref: each for ref, each in it.tensors().items() if each.dim() and each.numel()}
    ref = it.choices.pick(list(values))
    if not values[ref].is_floating_point() and it.may(0.5):
        divisor = it.new_input(torch.full((1,), 3, dtype=values[ref].dtype))
        op = it.choices.pick(("floor_divide.default", "remainder.Tensor", "fmod.Tensor"))
        it.add_output(f"aten.{op}", ref, divisor)
        return _change(it, "bad input", divisor.name, number=1)
    index: Ref = it.new_input(torch.zeros(2, dtype=torch.int64))
    op, *args = it.choices.pick(
        list[Any](
            (
                ("index_select.default", ref, 0, index),
                ("index.Tensor", ref, (index,)),
                ("take.default", ref, index),
                ("index_fill.int_Scalar", ref, 0, index, 1),
                ("embedding.default", ref, index),
                ("one_hot.default", index, 3),
            )
        )
    )
    it.add_output(f"aten.{op}", *args)
    _change(it, "bad input", index.name, number=2 * it.choices.below(2))
