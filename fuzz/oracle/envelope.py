"""Draws the samples that show, for each tensor, what a correct compiler may give."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from corpus.errors import InvalidProgramError
from corpus.program import Call, Program, Ref
from corpus.program.eager import evaluate
from corpus.program.edit import prune
from corpus.program.facts import facts, plain_name
from fuzz.oracle import kinks
from fuzz.oracle.allowance import is_half
from fuzz.oracle.band import Band
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.masks import downstream, is_only_random, open_choice, undefined_masks
from fuzz.oracle.noise import Noise, wide_run
from fuzz.oracle.observations import Name
from fuzz.oracle.record import observed, record
from fuzz.oracle.sums import Terms

_QUICK_SAMPLES, _QUICK_SCALE = 4, 1.5
# The last two do little but round elsewhere: larger errors step over an exact equality.
_FULL_SAMPLES, _FULL_SCALES = 72, (4.0, 2.0, 4 / 3, 1.0, 0.01, 0.0)
_REDUCING_SAMPLES, _FEW_SAMPLES, _HALF_SUM_SAMPLES = 6, 24, 12
_DEEP = 48  # inexact calls in a row. By then each element's error is a sum of many
_BUDGET, _CALL_COST = 100_000_000, 3000  # in elements. Fewer samples are drawn of a large program
_WHOLE_ERROR, _USUAL_SCALE = 1.5, 2.0  # times that of a sample with errors of up to that scale
_SEE_A_ZERO = ("sign", "sgn", "heaviside", "nonzero", "count_nonzero", "mode")
_ORDERINGS = ("lt", "le", "gt", "ge", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")


class Envelope:
    """A band for each of the program's values that has a name. It widens as samples are drawn.

    `backward` names the calls of backward passes. What follows from them may be at a kink.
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
        self._program = program = prune(replace(program, outputs=tuple(named.values())))
        self._binding, self._named, self._gpu = binding, named, gpu
        self._backward = {call.name for call in program.calls if call.name in backward}
        trace, self._seen = record(program, binding, gpu)
        for call in (c for c in program.calls if c.name in backward and c.operator == "eq"):
            self._seen[call.name] = replace(self._seen[call.name], reads_stored=True)
        eager = observed(trace)
        held = sum(getattr(each, "numel", int)() for each in trace.values.values())
        del trace
        self._affordable = max(4, _BUDGET // (held + _CALL_COST * len(program.calls) + 1))
        masks = undefined_masks(program, binding, self._seen, eager, self._affordable)
        self.bands = dict(zip(named, map(Band.around, eager, masks), strict=True))
        self._drawn = self._quick = 0
        self._knows_kinks = False
        for name, exact in zip(named, self._sample(Noise()), strict=False):
            band = self.bands[name]
            band.exact = exact if exact.shape == band.eager.shape else band.eager
            if not band.eager.is_floating_point() and band.undefined.any():
                choice = open_choice(program, self._seen, named[name])
                fits = choice and choice.accepts and choice.mask.shape == band.eager.shape
                band.choice = choice if fits and choice.accepts(band.eager).all() else None  # type: ignore[union-attr,misc]

    def admit(self, name: Name, reference: Tensor) -> None:
        """Eager need not give the same twice. On a GPU, its result there is the band's centre."""
        band = self.bands[name]
        band.add(reference, _WHOLE_ERROR)
        if self._gpu and reference.shape == band.eager.shape:
            band.eager = reference
        is_deep = any(each.depth > _DEEP for each in self._seen.values())
        if is_deep or self._affordable < _FEW_SAMPLES:
            band.pool()

    def widen(self) -> bool:
        """Draw one of the few samples that acquit most results, if any is left."""
        if self._quick == _QUICK_SAMPLES:
            return False
        self._sample(Noise(self._quick, _QUICK_SCALE))
        self._quick += 1
        return True

    def deepening(self, times: int = 1) -> Iterator[None]:
        """Draw enough samples to meet rare jumps too, and pause after each few."""
        while self.widen():
            yield
        if self._backward and not self._knows_kinks:
            self._find_kinks()
            yield
        samples = _REDUCING_SAMPLES if effort.get() is Effort.QUICK else _FULL_SAMPLES
        while self._drawn < min(times * samples, self._affordable):
            scale = _FULL_SCALES[self._drawn % len(_FULL_SCALES)]
            self._sample(Noise(_QUICK_SAMPLES + self._drawn, scale))
            self._drawn += 1
            if self._drawn % len(_FULL_SCALES) == 0:
                yield
        yield

    @cached_property
    def probes(self) -> list[dict[Name, Tensor]]:
        """A few runs that err far more than a compiler. None if they could miss a jump."""
        if self._affordable < _FEW_SAMPLES or not all(map(self._is_smooth, self._program.calls)):
            return []
        runs = []
        for run in range(6 if self._has_halves else 2):
            noise = Noise(run // 2, 1, half_sums=True, probe=-1 if run % 2 else 1)
            if not (ran := self._run(noise, kinks.by_a_hair(run) if self._backward else None)):
                return []
            runs.append(dict(zip(self._named, ran, strict=True)))
        return runs

    def _is_smooth(self, call: Call) -> bool:
        """A probe steps over an equality, and knows nothing of what is undefined or overflows."""
        seen = self._seen[call.name]
        reads_floats = any(each.is_floating_point or each.is_complex for each in seen.operands)
        tests = (
            torch.bool in seen.results and call.operator not in _ORDERINGS and not seen.reads_stored
        )
        # In a backward pass a sign is a factor, so its zero lies between what the probes give.
        tests |= (
            plain_name(call.operator).lower() in _SEE_A_ZERO and call.name not in self._backward
        )
        counts = facts(call.op).counts or facts(call.op).sees_bits
        is_open = seen.undefined and "empty" not in call.operator
        return seen.is_finite and not is_open and not (reads_floats and (tests or counts))

    @property
    def _has_halves(self) -> bool:
        dtypes = {each for seen in self._seen.values() for each in (*seen.operands, *seen.results)}
        return any(map(is_half, dtypes)) or any(call.autocast for call in self._program.calls)

    @cached_property
    def half_sums(self) -> list[Terms]:
        """The sums whose results have a half type."""
        sums = (seen for seen in self._seen.values() if seen.terms.count > 1)
        return [seen.terms for seen in sums if any(map(is_half, seen.results))]

    @cached_property
    def with_half_sums(self) -> dict[Name, Band]:
        """The bands of a compiler that sums the half types in themselves, if that changes any."""
        if not self.half_sums:
            return {}
        bands = {name: replace(band) for name, band in self.bands.items()}
        for seed in range(min(_HALF_SUM_SAMPLES, self._affordable)):
            ran = self._run(Noise(seed, max(_FULL_SCALES), half_sums=True))
            for band, tensor in zip(bands.values(), ran, strict=False):
                band.add(tensor, _WHOLE_ERROR)
        return bands

    def redrawn(self, name: Name, runs: int) -> list[Tensor]:
        """Eager's results with other random numbers, if nothing else leaves them open."""
        part = prune(replace(self._program, outputs=(self._named[name],)))
        if not is_only_random(part.calls, self._seen):
            return []
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(1)
            try:
                count = min(runs, 2 * self._affordable)
                return [observed(evaluate(part, self._binding))[0] for _ in range(count)]
            except InvalidProgramError:
                return []

    def _find_kinks(self) -> None:
        later, self._knows_kinks = downstream(self._program, self._backward), True
        bands = [self.bands[n] if ref.name in later else None for n, ref in self._named.items()]
        runs = kinks.RUNS // 4 if effort.get() is Effort.QUICK else kinks.RUNS
        for run in range(min(runs, self._affordable)):
            # No result comes back if the step has left an op's domain.
            for band, moved in zip(bands, self._run(Noise(), kinks.by_a_hair(run)), strict=False):
                if band and moved.shape == band.exact.shape and moved.is_floating_point():
                    band.sides = band.sides or kinks.Sides.of(band.exact, moved)
                    band.sides.add(moved)
            if run == 3 and not any(b and (not b.sides or b.sides.jumps.any()) for b in bands):
                break
        for band in filter(None, bands):
            band.undefined = band.undefined | ~band.exact.isfinite()
            if band.sides:
                band.undefined |= band.sides.poles
                band.sides = band.sides if band.sides.jumps.any() else None

    def _run(self, noise: Noise, move: Callable[[Tensor], Tensor] | None = None) -> list[Tensor]:
        try:
            return wide_run(self._program, self._binding, self._seen, noise, move)
        except InvalidProgramError:
            return []

    def _sample(self, noise: Noise) -> list[Tensor]:
        sample = self._run(noise)
        weight = _WHOLE_ERROR * min(1, _USUAL_SCALE / noise.scale) if noise.scale else 0
        weight = _WHOLE_ERROR if noise.scale == 0 else weight
        for band, tensor in zip(self.bands.values(), sample, strict=False):
            band.add(tensor, weight)
        # Rounding alone can break the program, as when it moves an index out of range.
        for band in self.bands.values():
            band.shapeless |= not sample
        return sample
