"""Measures and judges what was given for one layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from corpus.errors import InputError
from corpus.program import Program
from corpus.program.edit import observe
from fuzz.diff.rows import Errors
from fuzz.oracle.allowance import WIDE, eps, largest
from fuzz.oracle.compare import compare
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.noise import Noise, wide_run
from fuzz.oracle.observations import OUTPUT, Name, Observations, numbered
from fuzz.oracle.record import observed, record
from fuzz.oracle.values import numbers
from fuzz.oracle.verdict import Outcome
from fuzz.targets.target import Target

T = TypeVar("T")


def relative_error(actual: Any, exact: Tensor) -> float:
    """A result of another shape, and each element that is wrongly not finite, is off by all."""
    if not torch.is_tensor(actual) or (got := numbers(actual)).shape != exact.shape:
        return 1.0
    got, exact = got.to(WIDE), exact.to(WIDE)
    unit = largest(exact) or 1.0
    is_same = (got == exact) | (got.isnan() & exact.isnan())
    errors = ((got - exact) / unit).nan_to_num(1, 1, 1).masked_fill(is_same, 0).clamp(-1e99, 1e99)
    return float(errors.norm()) / (float((exact / unit).nan_to_num(0, 0, 0).norm()) or 1.0)


def worst_errors(actual: Sequence[Any], usual: Sequence[Tensor], exact: Sequence[Tensor]) -> Errors:
    """The usual error is never taken for less than that of rounding the result."""
    found = []
    for got, eager, right in zip(actual, usual, exact, strict=True):
        least = eps(eager.dtype) / 8 if eager.is_floating_point() else 0.0
        found.append(Errors(relative_error(got, right), max(relative_error(eager, right), least)))
    return max(found, key=lambda each: each.actual)


def eager_and_exact(program: Program) -> tuple[list[Tensor], list[Tensor]]:
    """The outputs of the reference, and those of a run in float64."""
    trace, seen = record(program, 0)
    eager = observed(trace)
    del trace
    return eager, wide_run(program, 0, seen, Noise())


@dataclass
class Alone:
    """One layer's own program, as the judge's reference."""

    program: Program
    target: Target
    is_cheap = False

    @cached_property
    def _envelope(self) -> Envelope:
        return Envelope(self.program, 0, numbered(OUTPUT, self.program.outputs))

    def with_envelope(self, names: Sequence[Name], work: Callable[[Envelope], T]) -> T:
        return work(self._envelope)

    def rerun(self, mode: object) -> Observations:
        raise InputError("a layer is only judged by its envelope")

    def errors(self, actual: Sequence[Any]) -> Errors:
        bands = self._envelope.bands.values()
        return worst_errors(actual, [each.eager for each in bands], [each.exact for each in bands])

    def judged(self, actual: Sequence[Any]) -> Outcome:
        expected = observe(self.program).outputs
        return compare(numbered(OUTPUT, expected), numbered(OUTPUT, actual), self)
