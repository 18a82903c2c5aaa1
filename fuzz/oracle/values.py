"""Judges the numbers of one observation that is not within a few ulps of eager's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from corpus.tensors import dense, real, same
from fuzz.oracle import chance
from fuzz.oracle.allowance import WIDE, largest
from fuzz.oracle.band import BROAD, EAGERS, Band
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.observations import OUTPUT, Name
from fuzz.oracle.shake import plainly_wrong
from fuzz.oracle.verdict import RANDOM, RMS, Difference

_MOST_EXCESS = 1e18  # beyond this the result was exact, and a ratio says nothing
_NEAR_MISS, _NEAR_MISS_DEPTH = 3, 5
_MOSTLY, _FAR = 0.9, 3
_LIKE_EAGERS = 2.0  # times its error: eager itself has summed in the half type
_OPEN = "an output that differs has no single right answer"
_BLIND = "an output is so sensitive to rounding that zeros would have passed for it"
_FAR_OFF = "an output is far off, but so sensitive that rounding may explain it"
_FAR_SHARE, _FAR_MULTIPLE = 0.1, 10  # of the whole result, and of eager's error


@dataclass(frozen=True)
class Ruling:
    difference: Difference | None = None
    doubt: str = ""  # why it could not be judged
    skipped: int = 0  # elements that differ, and were not judged
    error: float | None = None  # as a multiple of eager's
    is_coarse: bool = False  # it had no envelope
    is_half_sum: bool = False  # only summing in a half type explains the difference


def shape_of(value: Any) -> tuple[int, ...]:
    return tuple(dense(value).shape) if isinstance(value, Tensor) else ()


def numbers(value: Any, dtype: torch.dtype | None = None) -> Tensor:
    """A Python number is as exact as the tensor that it was read from, which has `dtype`."""
    if isinstance(value, Tensor):
        return real(dense(value))
    return torch.tensor(value, dtype=WIDE if isinstance(value, float) else None).to(dtype)


def ruling(name: Name, expected: Any, actual: Any, envelope: Envelope, is_first: bool) -> Ruling:
    """Only the first wrong observation is reported, so later ones get no further samples."""
    band = envelope.bands[name]
    want, got = (numbers(each, band.eager.dtype) for each in (expected, actual))
    envelope.admit(name, want)
    if want.shape != got.shape:
        if not _has_its_shape(name, envelope):
            return Ruling(doubt=_OPEN, skipped=want.numel())
        return _wrong_shape(expected, actual)
    if band.rejects(got) and is_first and (early := _sampled(name, got, envelope)):
        return Ruling(early)
    if not band.rejects(got):
        return _acquittal(name, got, envelope)
    found = _difference(band, got)
    if is_first and _is_half_sum(name, got, envelope):
        if band.multiple(got) <= _LIKE_EAGERS:
            return Ruling(error=band.multiple(got))
        return Ruling(_as_a_whole(band, got, found), error=band.multiple(got), is_half_sum=True)
    return Ruling(found)


def coarse_ruling(expected: Any, actual: Any, shaken: Sequence[Any], why: str) -> Ruling:
    """Without an envelope, for the reason `why`."""
    want, got = numbers(expected), numbers(actual)
    others = [numbers(each) for each in shaken if type(each) is type(expected)]
    if others and len(others) == len(shaken):
        if want.shape != got.shape and all(each.shape == want.shape for each in others):
            return _wrong_shape(expected, actual)
        if (moved := plainly_wrong(want, got, others)) is not None:
            band = replace(
                Band.around(want, torch.zeros(want.shape, dtype=torch.bool)), floor=moved
            )
            return Ruling(replace(_difference(band, got), eager_error=None, target_error=None))
    doubt = f"results differ, and cannot be judged: {why}"
    return Ruling(doubt=doubt, skipped=want.numel(), is_coarse=True)


def _wrong_shape(expected: Any, actual: Any) -> Ruling:
    return Ruling(Difference("shape", OUTPUT, 0, str(shape_of(expected)), str(shape_of(actual))))


def _has_its_shape(name: Name, envelope: Envelope) -> bool:
    band = envelope.bands[name]
    if not (
        envelope.probes and all(run[name].shape == band.eager.shape for run in envelope.probes)
    ):
        any(band.shapeless for _ in envelope.deepening())
    return not band.shapeless


def _sampled(name: Name, actual: Tensor, envelope: Envelope) -> Difference | None:
    """Widen the band until it takes the result. Gives the difference if that is plain before."""
    band = envelope.bands[name]
    if envelope.widen() and not band.rejects(actual):
        return None
    is_near = (actual.to(WIDE) - band.eager.to(WIDE)).abs() < _FAR * largest(band.allowed)
    if not (band.masked.any() or is_near.all()):
        probes = [run[name] for run in envelope.probes]
        moved = plainly_wrong(band.eager, actual, [*probes, band.exact] if probes else [])
        if moved is not None:
            # One sample has not shown each element's range, so all get that of the widest.
            band.floor = largest(band.high - band.low) if actual.is_floating_point() else 0
            found = _difference(band, actual)
            return replace(found, tolerance=max(found.tolerance, moved))
    if all(band.rejects(actual) for _ in envelope.deepening()) and _is_near_miss(band, actual):
        all(band.rejects(actual) for _ in envelope.deepening(_NEAR_MISS_DEPTH))
    return None


def _is_near_miss(band: Band, actual: Tensor) -> bool:
    """Whether it lies so little outside that a rare mix of roundings may still explain it."""
    outside, error = band.outside(actual), (actual.to(WIDE) - band.eager.to(WIDE)).abs()
    return bool(outside.any() and (error <= _NEAR_MISS * band.allowed)[outside].all())


def _acquittal(name: Name, actual: Tensor, envelope: Envelope) -> Ruling:
    """No element is wrong by its band. That only says something if the band could have told."""
    band = envelope.bands[name]
    skipped, doubt = int((band.masked & ~same(actual, band.eager)).sum()), ""
    if skipped and (band.undefined.any() or band.shapeless):
        runs = envelope.redrawn(name, chance.runs_for(actual.numel()))
        drawn = chance.judge_draw(actual, runs, band.masked)
        if isinstance(drawn, chance.Skew):
            usual, own = f"{drawn.expected:.6g}", f"{drawn.actual:.6g}"
            gap = abs(drawn.actual - drawn.expected) / 2
            found = Difference(RANDOM, OUTPUT, 0, usual, own, statistic=drawn.statistic)
            return Ruling(replace(found, tolerance=gap if math.isfinite(gap) else 0))
        if drawn:
            return Ruling()
    if skipped and band.masked.all():
        doubt = _OPEN
    elif _is_blind(band, actual, skipped):
        doubt, skipped = _OPEN if skipped else _BLIND, actual.numel()
    elif _is_far(band, actual):
        doubt, skipped = _FAR_OFF, actual.numel()
    is_measured = actual.is_floating_point() and not doubt
    return Ruling(None, doubt, skipped, band.multiple(actual) if is_measured else None)


def _is_blind(band: Band, actual: Tensor, skipped: int) -> bool:
    """Whether zeros would have passed, though the right result is not near zero."""
    if band.rejects(torch.zeros_like(actual)):
        return False
    if skipped:
        return bool(band.eager[band.masked].any())
    if not actual.is_floating_point():
        return False
    is_near_zero = band.size <= 2 * band.error_of(band.eager)
    # A result that is as good as eager's is right, however wide its band is.
    is_good = band.error_of(actual) <= min(EAGERS * band.eagers_error, band.size / 2)
    return not (is_near_zero or is_good)


def _is_far(band: Band, actual: Tensor) -> bool:
    if not actual.is_floating_point():
        return False
    error = band.error_of(actual)
    return (
        band.eagers_error < _FAR_SHARE * band.size < error and band.multiple(actual) > _FAR_MULTIPLE
    )


def _is_half_sum(name: Name, actual: Tensor, envelope: Envelope) -> bool:
    """Such errors are everywhere, and they leave the most of a result as it should be."""
    band = envelope.bands[name]
    if not actual.is_floating_point() or band.spread(actual) < min(BROAD, actual.numel() / 8):
        return False
    if actual.numel() < BROAD:  # a few sums that nearly cancel may come out with any sign
        is_possible = bool(actual.any())
    else:
        # Terms of both signs do not drift, so they do not put a whole tensor off by a factor.
        drifts, factor = not all(each.are_mixed for each in envelope.half_sums), band.factor(actual)
        is_scaled = abs(factor - 1) * band.size > _MOSTLY * band.error_of(actual)
        is_possible = factor > 0 and (drifts or not is_scaled)
    loose = envelope.with_half_sums.get(name) if is_possible else None
    if loose is None or loose.is_rough(actual):
        return False
    return not loose.outside(actual).any() or _is_near_miss(loose, actual)


def _difference(band: Band, actual: Tensor) -> Difference:
    outside, allowed = band.outside(actual), band.allowed
    error = (actual.to(WIDE) - band.eager.to(WIDE)).abs().nan_to_num(math.inf, math.inf)
    counted = outside if outside.any() else ~band.masked & error.isfinite() & (error > 0)
    excess = torch.where(counted, (error / allowed).nan_to_num(math.inf, math.inf), -1)
    worst = tuple(int(each) for each in np.unravel_index(int(excess.argmax()), excess.shape))
    is_open = bool(band.masked.any() or band.undefined.any() or band.sides)
    whole = not is_open and bool(error[counted].max() > 2 * allowed.max())
    found = Difference(
        "values",
        OUTPUT,
        0,
        _number(band.eager[worst]),
        _number(actual[worst]),
        wrong=int(outside.sum()),
        total=actual.numel(),
        position=worst,
        tolerance=float(allowed.max() if whole else allowed[worst]),
        whole=whole or not (is_open or actual.is_floating_point()) or not worst,
    )
    if band.sides and band.sides.jumps[worst]:
        reach = max(abs(float(each[worst] - band.eager[worst])) for each in band.sides.interval())
        found = replace(found, tolerance=min(found.tolerance + reach, float(error[worst]) * 0.9))
    if not actual.is_floating_point() or not error[worst].isfinite():
        return found
    exact = float(band.exact[worst])
    found = replace(
        found,
        excess=float(excess[worst]) if excess[worst] < _MOST_EXCESS else None,
        eager_error=abs(float(band.eager[worst]) - exact),
        target_error=abs(float(actual[worst]) - exact),
    )
    return found if outside.any() else _as_a_whole(band, actual, found)


def _as_a_whole(band: Band, actual: Tensor, found: Difference) -> Difference:
    """The difference as the error of the whole tensor, with its worst element as an example."""
    own, eagers = band.error_of(actual), band.error_of(band.eager)
    found = replace(found, statistic=RMS, excess=band.multiple(actual))
    found = replace(found, eager_error=eagers, target_error=own)
    if band.masked.any() or band.sides or band.nonfinite.any():
        gap = (actual[found.position].to(WIDE) - band.eager[found.position]).abs()
        return replace(found, whole=False, tolerance=float(gap) * 0.9)
    apart = float(((actual.to(WIDE) - band.eager) / band.unit).square().mean().sqrt()) * band.unit
    return replace(found, whole=True, tolerance=min(band.most_error + eagers, apart * 0.8))


def _number(element: Tensor) -> str:
    if element.dtype == WIDE or not element.is_floating_point():
        return str(element.item())
    return str(element.float().numpy())
