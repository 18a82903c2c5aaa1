"""Cuts a model into its layers, each a small program on the operands that the reference gave it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import torch

from corpus.program import Arg, Call, Input, Program, Ref, edit, schema
from corpus.program.eager import execute
from corpus.program.facts import Rounding, plain_name
from corpus.tensors import copy_tensor

_CLONE = "aten.clone.default"
_MOST_OPS = 3  # that a row names


@dataclass(frozen=True)
class Layer:
    name: str
    calls: tuple[Call, ...]
    results: tuple[Ref, ...]  # what the model goes on with
    alone: Program  # gives the same, in order

    @property
    def op(self) -> str:
        ops = [call for call in self.calls if call.is_op]
        work = [call for call in ops if schema.rounding_of(call) is not Rounding.MOVES]
        names = list(dict.fromkeys(plain_name(call.operator) for call in work or ops))
        return " + ".join(names[:_MOST_OPS] + (["..."] if names[_MOST_OPS:] else []))


class Cutter:
    """One run of a model in its reference, at its first sizes."""

    def __init__(self, model: Program) -> None:
        inputs = (replace(i, values=i.values[:1], dynamic=(), symbols=()) for i in model.inputs)
        self.model = model = replace(model, inputs=tuple(inputs))
        self.writes = any(map(schema.written, model.calls))
        self.calls = {call.name: call for call in model.calls}
        self._weights = {each.name: each for each in model.inputs if each.role != "input"}
        self._read: dict[str, dict[Ref, Any]] = {}
        self.trace = edit.observe(model, 0, self._step)
        self.varying = {each.name for each in model.arguments}
        for call in model.calls:
            if any(ref.name in self.varying for ref in call.refs()):
                self.varying.add(call.name)
        self._settings = set[str]()
        if model.is_onnx:
            from corpus.onnx.operands import settings  # it needs an extra

            self._settings = settings(model)

    def _step(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        read = self._read[call.name] = dict(edit.operand_values(call, args, kwargs))
        for ref, value in read.items() if self.writes else ():
            if torch.is_tensor(value) and ref.name not in self._weights:
                read[ref] = copy_tensor(value)
        return execute(call, args, kwargs)

    def tensors_of(self, call: Call) -> list[Ref]:
        value = self.trace.values[call.name]
        items = list(enumerate(value)) if isinstance(value, tuple | list) else [(None, value)]
        return [Ref(call.name, at) for at, each in items if torch.is_tensor(each)]

    def layer(
        self,
        calls: Sequence[Call],
        results: Sequence[Ref],
        is_cut: Callable[[Ref], bool] = lambda ref: True,
    ) -> Layer:
        """An operand that is not cut, or cannot be an input, brings along the call that made it."""
        own, kept = {call.name for call in calls}, dict[str, Call]()
        inputs: dict[Ref, Input] = {}

        def take(reader: Call, ref: Ref) -> Arg:
            value = self._read[reader.name][ref]
            if ref.name in own:
                return ref
            if ref.name in self._weights:
                return Ref(inputs.setdefault(ref, self._weights[ref.name]).name)
            if isinstance(value, bool | int | float):
                return value
            if ref.name in self.calls and not (torch.is_tensor(value) and is_cut(ref)):
                keep(self.calls[ref.name])
                return ref
            is_fed = ref.name in self.varying and ref.name not in self._settings
            fed = Input(f"operand__{len(inputs)}", (value,), role="input" if is_fed else "buffer")
            return Ref(inputs.setdefault(ref, fed).name)

        def keep(call: Call) -> None:
            if call.name not in kept:
                kept[call.name] = call.map_refs(lambda ref: take(call, ref))

        for call in calls:
            keep(call)
        alone = Program(tuple(inputs.values()), tuple(kept.values()), tuple(results))
        ordered = tuple(self.calls[name] for name in kept)
        return Layer(calls[-1].origin or calls[-1].name, ordered, alone.outputs, _unwritten(alone))

    def layers(self) -> list[Layer]:
        """The calls that one module makes in a row are one layer. Any other call is its own."""
        ops = [call for call in self.model.ops if not self._is_a_weight(call)]
        together = (lambda c: c.name) if self.model.is_onnx else (lambda c: c.origin or c.name)
        runs = [list(run) for _, run in groupby(ops, together)]
        place = {call.name: at for at, run in enumerate(runs) for call in run}
        crossing = {*self.model.outputs}
        crossing |= {r for c in ops for r in c.refs() if place.get(r.name) != place[c.name]}
        found = []
        for run in runs:
            made = [(call, ref) for call in run for ref in self.tensors_of(call)]
            if results := [ref for call, ref in made if ref in crossing or schema.written(call)]:
                found.append(self.layer(run, results))
        return found

    def _is_a_weight(self, call: Call) -> bool:
        return call.operator in ("Constant", "Identity") and call.name not in self.varying

    def exposed(self, layers: Sequence[Layer]) -> Program:
        """The whole model, giving what each layer has given."""
        if not self.writes:
            return replace(self.model, outputs=tuple(r for each in layers for r in each.results))
        last, calls, outputs = {each.calls[-1].name: each for each in layers}, [], []
        fresh = edit.fresh_names(self.model, "exposed")
        for call in self.model.calls:
            calls.append(call)
            for ref in last[call.name].results if call.name in last else ():
                calls.append(Call(next(fresh), _CLONE, (ref,)))
                outputs.append(Ref(calls[-1].name))
        return replace(self.model, calls=tuple(calls), outputs=tuple(outputs))


def _unwritten(alone: Program) -> Program:
    """Its operands were the model's own values, so a write to one is no write to an argument."""
    written = edit.written_inputs(alone) & {each.name for each in alone.arguments}
    copies = tuple(Call(f"{name}_copy", _CLONE, (Ref(name),)) for name in sorted(written))
    alone = edit.substitute(alone, {each.args[0]: Ref(each.name) for each in copies})
    return replace(alone, calls=(*copies, *alone.calls))


def up_to(model: Program, layers: Sequence[Layer], count: int) -> Program:
    """The model's first layers, giving only what the rest of it reads."""
    end = [call.name for call in model.calls].index(layers[count - 1].calls[-1].name) + 1
    later = {*model.outputs, *(ref for call in model.calls[end:] for ref in call.refs())}
    outputs = [ref for each in layers[:count] for ref in each.results if ref in later]
    outputs = outputs or list(layers[count - 1].results)
    return edit.prune(replace(model, calls=model.calls[:end], outputs=tuple(outputs)))
