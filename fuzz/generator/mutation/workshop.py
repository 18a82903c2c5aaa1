"""A program being changed, and the ways to add an op to it or to make it run again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from corpus.errors import InvalidProgramError
from corpus.program import Call, Input, Program, Ref, edit
from corpus.program.eager import execute
from fuzz.generator.builder import Builder, Full, Value
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.draw import Draw
from fuzz.generator.grow import Plan
from fuzz.generator.mutation.hints import Hints
from fuzz.generator.sizes import Dynamic
from fuzz.generator.style import Style
from fuzz.generator.table import TABLE, operator_name
from reducer.refit import refit
from reducer.survey import Kind, survey

_FEATURE_ODDS = {"options": 0.6, "mixed": 0.12, "weights": 0.25, "special": 0.15, "constants": 0.1}
_HINTED, _TRIES, _MOST_REDRAWS = 0.8, 6, 3
_GLUE = 4  # the ops that one draw may add, with those that make its operands fit
_INPUT_ELEMENTS = 256


@dataclass
class Workshop:
    """Each method gives a new program, or raises `Reject` or `InvalidProgramError`."""

    program: Program
    choices: Choices
    plan: Plan
    hints: Hints
    mate: Program | None = None  # to splice with

    @property
    def kinds(self) -> dict[Ref, Kind]:
        return dict(survey(self.program).tensors)

    def a_call(self) -> Call:
        """One that the hints name, more often than not."""
        named = {operator_name(op) for op in (*self.hints.ops, *self.hints.matched)}
        calls = [call for call in self.program.ops if call.op.startswith("aten.")]
        return self.choices.weighted(calls, [1 + 2 * (operator_name(c.op) in named) for c in calls])

    def an_input(self) -> Input:
        return self.choices.pick(self.program.inputs)

    def an_op(self) -> str:
        hinted = [op for op in self.hints.ops if operator_name(op) in self.plan.operators]
        if hinted and self.choices.chance(_HINTED):
            return self.choices.pick(hinted)
        entries = [each for each in self.plan.entries if not each.is_recipe]
        return self.choices.weighted(entries, [each.weight for each in entries]).name

    def a_dtype(self) -> torch.dtype:
        allowed = [getattr(torch, name) for name in self.plan.settings.allowed_dtypes]
        hinted = [each for each in self.hints.dtypes if each in allowed]
        return self.choices.pick(hinted if hinted and self.choices.chance(_HINTED) else allowed)

    def allows(self, feature: str) -> bool:
        return feature in self.plan.settings.allowed_features

    def added(self, op: str, operands: Sequence[Ref], at: int) -> tuple[Program, Ref]:
        """With a new call of `op` before the call at that index, and its result, as yet unread."""
        program = self.program
        runs = [edit.observe(_before(program, at), b) for b in range(program.bindings)]
        tensors = [[run[ref] for run in runs] for ref in operands]
        fragment, result = self._fragment(op, tensors)
        given = {f"in{number}": ref for number, ref in enumerate(operands)}
        return grafted(program, fragment, given, at, result)

    def _fragment(self, op: str, operands: list[list[torch.Tensor]]) -> tuple[Program, Ref]:
        """A draw picks its own overload and operands, so it may take several to get those asked."""
        name, found = operator_name(op), []
        require(name in self.plan.operators and name in TABLE)
        for _ in range(_TRIES):
            builder = Builder(self._style(operands), _GLUE, self._admits)
            values = [builder.add_input(each) for each in operands]
            builder.state.unread = values[::-1]
            with suppress(Reject, Full):
                result = TABLE[name].draw(Draw(self.choices, builder))
                result = self.choices.pick(result) if isinstance(result, list) else result
                calls = builder.state.calls
                read = {ref for call in calls for ref in call.refs()}
                require(isinstance(result, Value) and calls)
                require(all(each.ref in read for each in values[:1]))
                flaws = (
                    builder.state.ops - 1,
                    "." in op and not calls[-1].op.endswith(op),
                    sum(each.ref not in read for each in values),
                    bool(values) and next(calls[-1].refs(), None) != values[0].ref,
                )
                fragment = Program(tuple(builder.state.inputs), tuple(calls), (result.ref,))
                found.append((flaws, fragment))
                if not any(flaws):
                    break
        require(found)
        best = min(found, key=lambda each: each[0])[1]
        return best, best.outputs[0]

    def _admits(self, call: Call, operands: Sequence[Value]) -> bool:
        return operator_name(call.op) in self.plan.operators

    def _style(self, operands: list[list[torch.Tensor]]) -> Style:
        settings, bindings = self.plan.settings, range(self.program.bindings)
        features = {f for f, odds in _FEATURE_ODDS.items() if self.choices.chance(odds)}
        first = [each[0].dtype for each in operands]
        first += [self.a_dtype()] if self.hints.dtypes and self.choices.chance(0.5) else []
        dtypes = [*first, *(getattr(torch, name) for name in settings.allowed_dtypes)]
        symbols = [
            Dynamic(sizes)
            for each in self.program.inputs
            for sizes in zip(*(each.value(b).shape for b in bindings), strict=True)
            if len(set(sizes)) > 1
        ]
        require(symbols or len(bindings) == 1)
        return Style(
            frozenset(filter(self.allows, features)),
            tuple(dict.fromkeys(dtypes)),
            tuple(symbols),
            None,
            min(_INPUT_ELEMENTS, settings.max_elements),
            settings.max_elements,
        )

    def replaced(self, call: Call, op: str, keeps: int) -> Program:
        """With a new draw of `op` in the call's place, on at most so many of its operands."""
        program, at = self.program, self.program.calls.index(call)
        known = survey(_before(program, at)).tensors
        made = {each.name for each in program.calls}
        operands = [ref for ref in dict.fromkeys(call.refs()) if ref in known]
        operands.sort(key=lambda ref: ref.name not in made)
        grown, result = self.added(op, operands[:keeps], at)
        used = {*grown.outputs, *(ref for each in grown.calls for ref in each.refs())}
        changed = edit.substitute(grown, {ref: result for ref in used if ref.name == call.name})
        calls = tuple(each for each in changed.calls if each.name != call.name)
        return edit.prune(replace(changed, calls=calls))

    def mended(self, changed: Program) -> Program:
        """Made to run: by other literals, or else by new draws of the calls that do not."""
        for _ in range(_MOST_REDRAWS):
            if (broken := _first_broken(changed)) is None:
                return changed
            with suppress(InvalidProgramError, LookupError):
                return refit(changed, self.program)
            require(operator_name(broken.op) in TABLE)
            changed = replace(self, program=changed).replaced(broken, broken.op[5:], 1)
        return changed


def grafted(
    program: Program, other: Program, given: dict[str, Ref], at: int, result: Ref
) -> tuple[Program, Ref]:
    """With `other`'s calls before the call at that index. `given` replaces some of its inputs."""
    fresh = edit.fresh_names(program, "m")
    names = {each.name: next(fresh) for each in other.inputs} | {
        call.name: next(fresh) for call in other.calls
    }

    def renamed(ref: Ref) -> Ref:
        return given.get(ref.name) or Ref(names[ref.name], ref.item)

    inputs = [replace(i, name=names[i.name]) for i in other.inputs if i.name not in given]
    new = [replace(call.map_refs(renamed), name=names[call.name]) for call in other.calls]
    calls = (*program.calls[:at], *new, *program.calls[at:])
    return replace(program, inputs=(*program.inputs, *inputs), calls=calls), renamed(result)


def _before(program: Program, at: int) -> Program:
    return Program(program.inputs, program.calls[:at], ())


def _first_broken(program: Program) -> Call | None:
    last: list[Call] = []

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        last[:] = [call]
        return execute(call, args, kwargs)

    try:
        for binding in range(program.bindings):
            edit.observe(program, binding, step)
    except InvalidProgramError:
        require(last)
        return last[0]
    return None
