"""The layers of one ONNX model beside those of another, such as its quantised version."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from corpus.onnx.arrays import to_array
from corpus.program import Call, Program, Ref
from corpus.program.eager import evaluate, execute, tensors_in
from fuzz.diff.errors import Alone, eager_and_exact, worst_errors
from fuzz.diff.layers import Layer
from fuzz.diff.matching import Version, pairs
from fuzz.diff.rows import Errors, Row
from fuzz.oracle.allowance import is_half, largest
from fuzz.oracle.verdict import WRONG_VALUES, Outcome
from fuzz.targets import export

_IDEALS = 3.0  # a converted layer may err this many times as much as an ideal conversion
_RUINED = 0.25  # of its result. More is wrong at any precision
_QUANTISERS = ("Quantize", "Dequantize", "QLinear", "QGemm", "Integer", "NBits")
Rounder = Callable[[Tensor], Tensor]


def _to_half(dtype: torch.dtype, tensor: Tensor) -> Tensor:
    """Its digits alone. What overflows has not survived the conversion."""
    digits, exponents = tensor.frexp()
    return digits.to(dtype).to(tensor.dtype).ldexp(exponents)


def _to_grid(bits: int, tensor: Tensor) -> Tensor:
    step = largest(tensor) / (2 ** (bits - 1) - 1)
    return (tensor / step).round() * step if step else tensor


@dataclass(frozen=True)
class _Precision:
    name: str
    weights: Rounder
    values: Rounder

    def ideally(self, program: Program) -> list[Tensor]:
        """The outputs, were nothing lost but by rounding to this precision."""

        def rounded(rounder: Rounder, tensor: Tensor) -> Tensor:
            return rounder(tensor) if tensor.is_floating_point() else tensor

        def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            result = execute(call, args, kwargs)
            return rounded(self.values, result) if torch.is_tensor(result) else result

        inputs = (
            replace(
                i, values=(rounded(self.values if i.role == "input" else self.weights, i.value()),)
            )
            for i in program.inputs
        )
        return list(evaluate(replace(program, inputs=tuple(inputs)), 0, step).outputs)


def _precision(version: Version, calls: Sequence[Call]) -> _Precision | None:
    """The coarsest that these calls work in, if it is below float32."""
    held = [version.trace[ref] for call in calls for ref in call.refs()]
    held += [version.trace.values[call.name] for call in calls]
    if quantisers := [c for c in calls if any(word in c.operator for word in _QUANTISERS)]:
        kinds = " ".join(str(getattr(to_array(each), "dtype", "")) for each in held)
        declared = [call.kwargs.get("bits", 8) for call in quantisers]
        bits = 4 if "int4" in kinds else min(declared) if "int8" in kinds else 16
        has_values = any(
            c.name in version.varying and "NBits" not in c.operator for c in quantisers
        )
        values = partial(_to_grid, max(bits, 8)) if has_values else torch.clone
        return _Precision(f"{bits} bits", partial(_to_grid, bits), values)
    halves = {each.dtype for each in tensors_in(held) if is_half(each.dtype)}
    if dtype := max(halves, key=lambda each: torch.finfo(each).eps, default=None):
        return _Precision(str(dtype).removeprefix("torch."), *[partial(_to_half, dtype)] * 2)
    return None


def between(first: Version, second: Version, given: Mapping[Ref, Ref]) -> list[Row]:
    """A row for each value of the first model that the second has too."""
    paired = pairs(first, second, given)
    theirs, refs = set(paired.values()), [ref for ref in paired if ref not in given]
    if not refs:
        return []
    own = _on_the_firsts_values(first, second, {paired[ref]: ref for ref in refs})
    eager, exact = eager_and_exact(replace(first.model, outputs=tuple(refs)))
    rows: list[Row] = []
    for ref, usual, right in zip(refs, eager, exact, strict=True):
        layer = first.layer([first.calls[ref.name]], [ref], paired.__contains__)
        other = paired[ref]
        calls = second.layer([second.calls[other.name]], [other], theirs.__contains__).calls
        lowered, before = _precision(second, calls), _precision(first, layer.calls)
        is_lower = lowered and not (before and before.name == lowered.name)
        outcome, errors = _judged(layer, own[other], lowered if is_lower else None)
        total = worst_errors([second.decoded(other, second.trace[other])], [usual], [right])
        # What is usual adds up as the model goes on.
        floor = sum(row.own.usual**2 for row in rows if row.own) + errors.usual**2
        total = replace(total, usual=max(total.usual, floor**0.5))
        rows.append(Row(layer.name, layer.op, outcome, errors, total))
    return rows


def _on_the_firsts_values(
    first: Version, second: Version, counterparts: Mapping[Ref, Ref]
) -> dict[Ref, Tensor]:
    """Run the second model, and go on after each paired value with that of the first."""
    found = {}

    def swapped(ref: Ref, value: Any) -> Any:
        if ref not in counterparts:
            return value
        found[ref], due = second.decoded(ref, value), first.trace[counterparts[ref]]
        return second.encoded(ref, due) if due.shape == value.shape else value

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = execute(call, args, kwargs)
        if isinstance(result, tuple):
            return tuple(swapped(Ref(call.name, at), each) for at, each in enumerate(result))
        return swapped(Ref(call.name), result)

    evaluate(second.model, 0, step)
    return found


def _judged(layer: Layer, actual: Tensor, precision: _Precision | None) -> tuple[Outcome, Errors]:
    if precision is None or not actual.is_floating_point():
        alone = Alone(layer.alone, export.TARGET)
        (due,) = evaluate(layer.alone).outputs
        return alone.judged([actual.to(due.dtype)]), alone.errors([actual])
    ideal, exact = precision.ideally(layer.alone), eager_and_exact(layer.alone)[1]
    errors = worst_errors([actual], ideal, exact)
    if errors.actual <= min(_IDEALS * errors.usual, _RUINED) and (
        actual.shape == exact[0].shape and (actual.isfinite() | ~exact[0].isfinite()).all()
    ):
        return Outcome("ok"), errors
    detail = (
        f"its error is {errors.actual:.2g} of its result, where rounding to {precision.name} "
        f"gives {errors.usual:.2g}"
    )
    if actual.shape != exact[0].shape:
        detail = f"its shape is {tuple(actual.shape)}, expected {tuple(exact[0].shape)}"
    elif lost := int((~actual.isfinite() & exact[0].isfinite()).sum()):
        detail = f"{lost} of its {actual.numel()} elements are not finite in {precision.name}"
    return Outcome("mismatch", detail, signature=WRONG_VALUES), errors
