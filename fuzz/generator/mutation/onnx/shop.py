"""An ONNX model being changed, and the parts of it that a change may pick."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from onnx import helper, numpy_helper

from corpus.onnx import nodes
from corpus.onnx.arrays import to_array
from corpus.program import Call, Input, Program, Ref, edit
from fuzz.generator.choices import Choices, require
from fuzz.generator.mutation.hints import Hints
from fuzz.generator.mutation.onnx.rebuild import to_draw
from fuzz.generator.onnx.grow import Plan
from fuzz.generator.onnx.schemas import signature

CONSTANT = "Constant"
_HINTED = 0.8


@dataclass(frozen=True)
class ModelShop:
    program: Program
    choices: Choices
    plan: Plan
    hints: Hints

    @cached_property
    def values(self) -> dict[Ref, Any]:
        run = edit.observe(self.program)
        made = (ref for call in self.program.calls for ref in nodes.results(call) if ref)
        refs = (*(Ref(each.name) for each in self.program.inputs), *made)
        return {ref: run[ref] for ref in refs if isinstance(run[ref], torch.Tensor)}

    @cached_property
    def constants(self) -> list[Ref]:
        names = [each.name for each in self.program.inputs if each.role != "input"]
        names += [call.name for call in self.program.calls if call.operator == CONSTANT]
        return [Ref(name) for name in names if Ref(name) in self.values]

    @property
    def calls(self) -> list[Call]:
        return [call for call in self.program.calls if call.operator != CONSTANT]

    def a_call(self) -> Call:
        """Mostly one that a pass has matched, or that the hints name."""
        named = {*self.hints.matched, *self.hints.ops}
        return self.choices.weighted(
            self.calls, [1 + 2 * (c.operator in named) for c in self.calls]
        )

    def an_operand(self, call: Call) -> Ref:
        return self.choices.pick([ref for ref in call.args if ref in self.values])

    def a_constant(self) -> Ref:
        return self.choices.pick([ref for ref in self.a_call().args if ref in self.constants])

    def a_result(self) -> Ref:
        return self.choices.pick([ref for ref in nodes.results(self.a_call()) if ref])

    def an_op(self) -> str:
        hinted = [op for op in self.hints.ops if op in self.plan.operators]
        if hinted and self.choices.chance(_HINTED):
            return self.choices.pick(hinted)
        entries = [each for each in self.plan.entries if not (each.is_recipe or each.feature)]
        return self.choices.weighted(entries, [each.weight for each in entries]).name

    def a_number(self, usual: Sequence[float]) -> float:
        is_hinted = self.hints.numbers and self.choices.chance(0.4)
        return self.choices.pick(self.hints.numbers if is_hinted else usual)

    def allows(self, feature: str) -> bool:
        return feature in self.plan.settings.allowed_features

    @property
    def fresh(self) -> str:
        return next(edit.fresh_names(self.program, "m"))

    def drawn(self, operator: str, subject: Ref | None, name: str = "") -> Call:
        require(signature(operator, opset := self.program.opset))
        return to_draw(name or self.fresh, operator, opset, subject)

    def with_call(self, call: Call, *before: Call) -> Program:
        """In place of the one with its name."""
        calls = (
            new
            for each in self.program.calls
            for new in ((*before, call) if each.name == call.name else (each,))
        )
        return replace(self.program, calls=tuple(calls))

    def with_tensor(self, name: str, tensor: torch.Tensor, form: str = "") -> Program:
        """As an "input", a "buffer" or a `CONSTANT` node. By default it stays what it was."""
        program = self.program
        was = next((each.role for each in program.inputs if each.name == name), CONSTANT)
        inputs = [each for each in program.inputs if each.name != name]
        calls = [each for each in program.calls if each.name != name]
        if (form := form or was) == CONSTANT:
            value = helper.make_attribute("value", numpy_helper.from_array(to_array(tensor)))
            op = f"onnx.{CONSTANT}.{program.opset}"
            calls.insert(0, Call(name, op, (), {"value": value.SerializeToString()}))
        else:
            inputs.append(Input(name, (tensor,), role="input" if form == "input" else "buffer"))
        return replace(program, inputs=tuple(inputs), calls=tuple(calls))
