"""For each element that a caller can see, the range of results that a correct compiler may give."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from corpus.errors import InvalidProgramError
from corpus.program import Program, Ref
from corpus.tensors import same
from fuzz.oracle.allowance import WIDE
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.kinks import kink_masks
from fuzz.oracle.masks import undefined_masks
from fuzz.oracle.noise import wide_run
from fuzz.oracle.observations import Name
from fuzz.oracle.record import observed, record

ULPS = 2  # accepted without further thought, and added to every envelope
_SLACK = 1.0  # a result must be further outside the samples than this many times their spread
_QUICK_SAMPLES, _QUICK_SCALE = 4, 1.5
# The last two do little but round elsewhere: larger errors step over an exact equality.
_FULL_SAMPLES, _FULL_SCALES = 72, (4.0, 2.0, 4 / 3, 1.0, 0.01, 0.0)
_HASTY_SAMPLES = 6
# Rare jumps may then pass for bugs, so whatever fails in haste must be checked again without.
haste: ContextVar[bool] = ContextVar("haste", default=False)
_ELEMENT_BUDGET = 100_000_000  # fewer samples are drawn of a program that holds much data


def ulp(values: Tensor, dtype: torch.dtype) -> Tensor:
    limits = torch.finfo(dtype)
    return (values.abs() + limits.tiny) * limits.eps


@dataclass
class Band:
    """What the samples of one tensor have shown."""

    eager: Tensor
    exact: Tensor  # the float64 result
    low: Tensor  # over the finite samples
    high: Tensor
    nonfinite: Tensor  # some sample was NaN or infinite
    varies: Tensor  # some sample was not what eager gave
    undefined: Tensor
    shapeless: bool = False  # even the shape has no single right answer

    @classmethod
    def around(cls, eager: Tensor, undefined: Tensor | None) -> Band:
        none = torch.zeros(eager.shape, dtype=torch.bool)
        far = torch.full(eager.shape, math.inf, dtype=WIDE)
        undefined_here = none if undefined is None else undefined
        band = cls(eager, eager, far, -far, none, none, undefined_here, undefined is None)
        band.add(eager)
        return band

    def add(self, sample: Tensor) -> None:
        if sample.shape != self.eager.shape:
            self.shapeless = True
            return
        sample = sample.to(self.eager.dtype)
        self.varies = self.varies | ~same(sample, self.eager)
        if sample.is_floating_point():
            finite, sample = sample.isfinite(), sample.to(WIDE)
            self.nonfinite = self.nonfinite | ~finite
            self.low = torch.where(finite, self.low.minimum(sample), self.low)
            self.high = torch.where(finite, self.high.maximum(sample), self.high)

    @property
    def masked(self) -> Tensor:
        """Elements that nothing can be said about."""
        if self.shapeless:
            return torch.ones_like(self.undefined)
        if self.eager.is_floating_point():
            return self.undefined | (self.nonfinite & self.low.isfinite())
        return self.undefined | self.varies

    @property
    def allowed(self) -> Tensor:
        """How far from eager's result a correct one may lie."""
        if not self.eager.is_floating_point():
            return torch.zeros(self.eager.shape, dtype=WIDE)
        eager = self.eager.to(WIDE)
        reach = (self.high - eager).maximum(eager - self.low) + _SLACK * (self.high - self.low)
        return (reach + ULPS * ulp(eager, self.eager.dtype)).nan_to_num(0, 0, 0)

    def outside(self, actual: Tensor) -> Tensor:
        inside = same(actual, self.eager) | self.masked
        if self.eager.is_floating_point():
            inside |= (actual.to(WIDE) - self.eager.to(WIDE)).abs() <= self.allowed
            inside |= self.nonfinite & self.varies & ~actual.isfinite()
        return ~inside


class Envelope:
    """A band for each of the program's values that has a name. It widens as samples are drawn.

    `backward` names the calls of backward passes. What follows from them is masked at kinks.
    With `gpu`, the bands are for results from a GPU. The samples are drawn on the CPU all the same.
    """

    def __init__(
        self,
        program: Program,
        binding: int,
        named: Mapping[Name, Ref],
        backward: Collection[str] = (),
        gpu: GpuRounding | None = None,
    ) -> None:
        self._backward, self._gpu = backward, gpu
        self._program = program = replace(program, outputs=tuple(named.values()))
        self._binding = binding
        trace, self._seen = record(program, binding, gpu)
        eager = observed(trace)
        masks = undefined_masks(program, binding, self._seen, eager)
        self.bands = dict(zip(named, map(Band.around, eager, masks), strict=True))
        self._held = sum(getattr(each, "numel", int)() for each in trace.values.values())
        self._drawn = self._quick = 0
        for band, exact in zip(self.bands.values(), self._sample(0, None), strict=False):
            band.exact = exact if exact.shape == band.eager.shape else band.eager

    def admit(self, name: Name, reference: Tensor) -> None:
        """Eager need not give the same twice. On a GPU, its result there is the band's centre."""
        band = self.bands[name]
        band.add(reference)
        if self._gpu and reference.shape == band.eager.shape:
            band.eager = reference

    def widen(self) -> bool:
        """Draw one of the few samples that acquit most results, if any is left."""
        if self._quick == _QUICK_SAMPLES:
            return False
        self._sample(self._quick, _QUICK_SCALE)
        self._quick += 1
        return True

    def deepen(self, times: int = 1) -> None:
        """Draw enough samples to meet rare jumps too. Only a suspect result is worth that."""
        while self.widen():
            pass
        if self._backward:
            kinks = kink_masks(self._program, self._seen, self._backward)
            for band, mask in zip(self.bands.values(), kinks, strict=True):
                band.undefined = (
                    band.undefined | mask if mask.shape == band.eager.shape else band.undefined
                )
            self._backward = ()
        samples = _HASTY_SAMPLES if haste.get() else _FULL_SAMPLES
        count = max(4, min(times * samples, _ELEMENT_BUDGET // max(self._held, 1)))
        for seed in range(self._drawn, count):
            self._sample(_QUICK_SAMPLES + seed, _FULL_SCALES[seed % len(_FULL_SCALES)])
        self._drawn = max(self._drawn, count)

    def _sample(self, seed: int, scale: float | None) -> list[Tensor]:
        try:
            sample = wide_run(self._program, self._binding, self._seen, seed, scale)
        except InvalidProgramError:
            # Rounding alone can break the program, as when it moves an index out of range.
            for band in self.bands.values():
                band.shapeless = True
            return []
        for band, tensor in zip(self.bands.values(), sample, strict=True):
            band.add(tensor)
        return sample
