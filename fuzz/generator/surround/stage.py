"""A program that is being surrounded, with the edits that the features share."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from corpus.printer.snippets import SNIPPETS
from corpus.program import PYTHON, Call, CallerStep, Input, Program, Ref, edit
from corpus.program.eager import evaluate
from fuzz.generator.choices import Choices, require
from fuzz.generator.settings import Settings
from fuzz.generator.table import operator_name


@dataclass
class Stage:
    program: Program
    choices: Choices
    features: Collection[str]
    settings: Settings

    def act(self, kind: str, on: str = "", other: str = "", number: int = 0) -> None:
        self.program = replace(
            self.program, acts=(*self.program.acts, CallerStep(kind, on, other, number))
        )

    def may(self, odds: float) -> bool:
        return self.choices.chance(odds)

    def fresh(self, stem: str) -> str:
        return next(edit.fresh_names(self.program, stem))

    def tensors(self, floats: bool = False) -> dict[Ref, torch.Tensor]:
        """The values that are read or returned, in the first binding."""
        program, trace = self.program, evaluate(self.program)
        refs = (*(ref for call in program.calls for ref in call.refs()), *program.outputs)
        found = {ref: trace[ref] for ref in refs if isinstance(trace[ref], torch.Tensor)}
        plain = {r: v for r, v in found.items() if "float8" not in str(v.dtype)}
        return {
            ref: value for ref, value in plain.items() if value.is_floating_point() or not floats
        }

    def new_input(self, *values: torch.Tensor, like: Input | None = None) -> Ref:
        name = self.fresh("extra")
        new = replace(like, name=name) if like else Input(name, values)
        self.program = replace(self.program, inputs=(*self.program.inputs, new))
        return Ref(name)

    def insert(self, at: int, op: str, *args: Any) -> Ref:
        """A call before the one at that place, in the blocks that its neighbours share."""
        calls, settings = self.program.calls, self.settings
        if not op.startswith(PYTHON):
            names = [[*map(operator_name, n)] for n in (settings.ops, settings.exclude_ops)]
            require(operator_name(op) not in names[1])
            require(not names[0] or operator_name(op) in names[0])
        is_inside = 0 < at < len(calls) and calls[at - 1].blocks == calls[at].blocks
        call = Call(self.fresh("added"), op, args, blocks=calls[at].blocks if is_inside else ())
        self.program = replace(self.program, calls=(*calls[:at], call, *calls[at:]))
        return Ref(call.name)

    def add_output(self, op: str, *args: Any) -> Ref:
        return self.returning(self.insert(len(self.program.calls), op, *args))

    def returning(self, ref: Ref) -> Ref:
        self.program = replace(self.program, outputs=(*self.program.outputs, ref))
        return ref

    def place_after(self, ref: Ref) -> int:
        return 1 + next((at for at, c in enumerate(self.program.calls) if c.name == ref.name), -1)

    def pass_through(self, op: str, *more: Any) -> None:
        """Hand some float value to `op`, whose result its later readers get."""
        ref = self.choices.pick(list(self.tensors(floats=True)))
        at = self.place_after(ref)
        new, program = self.insert(at, op, ref, *more), self.program
        rest = edit.substitute(replace(program, calls=program.calls[at + 1 :]), {ref: new})
        self.program = replace(rest, calls=(*program.calls[: at + 1], *rest.calls))

    def snippet(self, name: str) -> None:
        inputs = [Ref(each.name) for each in self.program.arguments]
        more = [self.choices.pick(inputs)] if "$x" in SNIPPETS[name].lines else []
        self.pass_through(f"{PYTHON}.{name}", *more)

    def snippets_of(self, feature: str) -> Sequence[str]:
        return [
            name
            for name, each in SNIPPETS.items()
            if each.feature == feature and (self.program.trains or not each.trains)
        ]
