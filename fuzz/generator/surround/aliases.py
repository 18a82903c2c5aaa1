"""The feature `aliases`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch

from corpus.printer import sharing
from corpus.printer.scenario import WRITE
from corpus.program import PYTHON, Input, Program, Ref, edit, schema
from fuzz.generator.builder import WRITABLE_VIEWS
from fuzz.generator.choices import require
from fuzz.generator.surround.stage import Stage

_COPIES = (("aten.clone.default",), ("aten.mul.Tensor", 1), ("aten.add.Tensor", 0))


def share(it: Stage) -> None:
    before = it.program
    if it.may(0.6):
        share_inputs(it)
    if it.may(0.15):
        _tie_weights(it)
    for _ in range(it.choices.integer(0, 2)):
        _return_a_relative(it, it.choices.pick(list(it.tensors())))
    if it.may(0.2):
        it.snippet(it.choices.pick(it.snippets_of("aliases")))
    if it.may(0.7) and not _unsure(it.program):
        it.act(WRITE)
    require(it.program is not before)


def _unsure(program: Program) -> set[str]:
    """Memory that an op copies or views as the strides fall, and those are a compiler's choice."""
    memory = edit.owners(program)
    calls = [c for c in program.calls if c.operator not in WRITABLE_VIEWS and not schema.written(c)]
    refs = [ref for call in calls for ref in schema.aliased(call)]
    refs += [call.args[0] for call in calls if call.op == f"{PYTHON}.dropout"]
    return {name for ref in refs for name in memory[ref.name]}


def _twin(it: Stage, first: Input) -> Input:
    """A second input like the first, which takes over some of its readers."""
    new = it.new_input(like=first)
    calls = tuple(
        call.map_refs(lambda ref: new if ref.name == first.name and it.may(0.4) else ref)
        for call in it.program.calls
    )
    it.program = replace(it.program, calls=calls)
    return it.program.inputs[-1]


def share_inputs(it: Stage) -> None:
    arguments = [each for each in it.program.arguments if 0 not in each.value().stride()]
    first = it.choices.pick(arguments)
    alike = [e for e in arguments if e is not first and e.value().dtype == first.value().dtype]
    second = it.choices.pick(alike) if alike and it.may(0.5) else _twin(it, first)
    written = edit.written_inputs(it.program) & {first.name, second.name}
    target, other = it.choices.sample([Ref(first.name), Ref(second.name)], 2)
    if (written or it.may(0.75)) and "inplace" in it.settings.allowed_features:
        require(not _unsure(it.program) & {first.name, second.name})
        if not written:
            at = it.choices.integer(0, len(it.program.calls))
            is_bool = first.value().dtype == torch.bool
            write = ("aten.logical_not_.default",) if is_bool else ("aten.mul_.Tensor", 2)
            it.insert(at, write[0], target, *write[1:])
    read = {ref for call in it.program.calls for ref in call.refs()}
    for ref in (ref for ref in (target, other) if ref not in read or it.may(0.4)):
        _return_a_relative(it, ref)
    it.act(it.choices.pick(sharing.SHARING), first.name, second.name)
    require(any(sharing.sharing(it.program)))


def _tie_weights(it: Stage) -> None:
    first = it.choices.pick([each for each in it.program.inputs if each.role != "input"])
    second = _twin(it, first)
    it.add_output("aten.clone.default", Ref(second.name))
    it.act(sharing.SAME, first.name, second.name)


def _return_a_relative(it: Stage, ref: Ref) -> None:
    """The value itself, a view of it, or a copy that a compiler might take for it."""
    views: list[tuple[Any, ...]] = [("aten.unsqueeze.default", 0), ("aten.detach.default",)]
    if (value := it.tensors().get(ref)) is None:
        value = next(each.value() for each in it.program.inputs if each.name == ref.name)
    if value.dim() and len(value) > 1:
        views += [("aten.select.int", 0, 1), ("aten.slice.Tensor", 0, 1)] * 2
    if value.dim() > 1:
        views += [("aten.transpose.int", 0, 1), ("aten.diagonal.default",)]
    if it.may(0.2):
        it.returning(ref)
    else:
        op, *args = it.choices.pick(_COPIES if it.may(0.3) else views)
        it.add_output(op, ref, *args)
