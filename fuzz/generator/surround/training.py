"""The feature `gradients`."""

from __future__ import annotations

from dataclasses import replace

import torch

from corpus.printer import scenario
from corpus.program import GRADIENT, PYTHON, QUANTISED, Call, edit, schema
from fuzz.generator.choices import require
from fuzz.generator.surround.python import add_block
from fuzz.generator.surround.stage import Stage


def train(it: Stage) -> None:
    inputs = [each for each in it.program.inputs if edit.can_train(each)]
    chosen = [each for each in inputs if not it.may(0.25)]
    require(chosen)
    # These have no backward formula. Eager's gradient is that of whatever their Python calls.
    require(all(call.namespace != QUANTISED for call in it.program.calls))
    for each in chosen:
        it.act(GRADIENT, each.name)
    if it.may(0.6):
        it.program = replace(it.program, calls=tuple(map(_in_training, it.program.calls)))
    if it.may(0.8):
        it.act(scenario.STRIDED if it.may(0.25) else scenario.INCOMING)
    if it.may(0.15):  # a value that is both returned and read gets a gradient from each side
        it.returning(it.choices.pick([r for r in it.tensors(True) if r not in it.program.outputs]))
    if len(it.program.outputs) > 1 and it.may(0.25):
        it.act(scenario.UNUSED, it.choices.pick(it.program.outputs).name)
    if it.may(0.08):
        it.pass_through("aten.detach.default")
    if it.may(0.08):
        add_block(it, "no_grad")
    if "seeded draws" in it.settings.offered and it.may(0.05):
        it.snippet("dropout")
    elif it.may(0.25):
        it.choices.pick((_twice, _second_order, _steps, _accumulate, _dropout_mask))(it)


def _in_training(call: Call) -> Call:
    flag = {"batch_norm": "training", "instance_norm": "use_input_stats"}.get(call.operator)
    return schema.with_args(call, {flag: True}) if flag else call


def _twice(it: Stage) -> None:
    it.act(scenario.TWICE)


def _second_order(it: Stage) -> None:
    it.act(scenario.SECOND_ORDER)


def _steps(it: Stage) -> None:
    it.act(scenario.STEPS, number=it.choices.below(2))


def _accumulate(it: Stage) -> None:
    require(any(each.role == "parameter" for each in scenario.trained(it.program)))
    it.act("second call")


def _dropout_mask(it: Stage) -> None:
    noise = it.new_input(torch.linspace(-1, 1, 40))
    it.act(GRADIENT, noise.name)
    it.add_output(f"{PYTHON}.dropout_mask", noise)
