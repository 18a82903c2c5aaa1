"""Compares a target's results with eager's: structure, then ulps, then the envelope."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from corpus.tensors import dtype_name
from fuzz.oracle.allowance import WIDE
from fuzz.oracle.envelope import ULPS, Band, Envelope, same, ulp
from fuzz.verdict import Difference, Outcome

_MOST_EXCESS = 1e18  # beyond this the result was exact, and a ratio says nothing
_NEAR_MISS, _NEAR_MISS_DEPTH = 3, 5


@dataclass(frozen=True)
class Results:
    """What a caller sees after one run. `arguments` is empty if writes to them are not compared."""

    outputs: Sequence[Tensor]
    arguments: Sequence[Tensor] = ()


def compare(
    expected: Results, actual: Results, envelope: Callable[[], Envelope], binding: int = 0
) -> Outcome:
    """`envelope` is only called when values differ by more than a few ulps."""
    count = len(expected.outputs)
    if len(actual.outputs) != count:
        return _mismatch(Difference("count", "output", 0, str(count), str(len(actual.outputs))))
    pairs = zip(
        (*expected.outputs, *expected.arguments), (*actual.outputs, *actual.arguments), strict=False
    )
    suspects = [(at, want, got) for at, (want, got) in enumerate(pairs) if not _close(want, got)]
    unstable = False
    # A wrong dtype or shape often causes wrong values elsewhere, so it is the one to report.
    for at, want, got in sorted(suspects, key=lambda s: (s[1].dtype, s[1].shape) == _type(s[2])):
        place = ("output", at) if at < count else ("input", at - count)
        if want.dtype != got.dtype:
            found = Difference("dtype", *place, dtype_name(want.dtype), dtype_name(got.dtype))
            return _mismatch(replace(found, binding=binding))
        band = envelope().bands[at]
        band.add(want)  # eager itself need not give the same twice
        if want.shape != got.shape or not _acquitted(band, got, envelope()):
            envelope().deepen()
        elif not (band.shapeless or band.masked.all()):
            continue
        if want.shape == got.shape and _is_near_miss(band, got):
            envelope().deepen(_NEAR_MISS_DEPTH)
        if want.shape != got.shape and not band.shapeless:
            found = Difference("shape", *place, str(tuple(want.shape)), str(tuple(got.shape)))
            return _mismatch(replace(found, binding=binding))
        if band.shapeless or band.masked.all():
            unstable = True
        elif band.outside(got).any():
            bands = envelope().bands
            wrong = tuple(
                n for n, w, g in suspects if _type(w) != _type(g) or bands[n].outside(g).any()
            )
            return _mismatch(replace(_values(band, got, *place), binding=binding, suspects=wrong))
    if unstable:
        return Outcome("unstable", "an output that differs has no single right answer")
    return Outcome("ok")


def _acquitted(band: Band, actual: Tensor, envelope: Envelope) -> bool:
    """Samples only widen a band, so none is drawn once the result lies inside it."""
    while band.outside(actual).any():
        if not envelope.widen():
            return False
    return True


def _is_near_miss(band: Band, actual: Tensor) -> bool:
    """Whether it lies so little outside that a rare mix of roundings may still explain it."""
    outside, error = band.outside(actual), (actual.to(WIDE) - band.eager.to(WIDE)).abs()
    return bool(outside.any() and (error <= _NEAR_MISS * band.allowed)[outside].all())


def _type(tensor: Tensor) -> tuple[torch.dtype, torch.Size]:
    return tensor.dtype, tensor.shape


def _close(expected: Tensor, actual: Tensor) -> bool:
    if _type(expected) != _type(actual):
        return False
    if torch.equal(expected, actual):
        return True
    if expected.is_complex():
        expected, actual = torch.view_as_real(expected), torch.view_as_real(actual)
    if not expected.is_floating_point():
        return False
    wide = expected.to(WIDE)
    near = (actual.to(WIDE) - wide).abs() <= ULPS * ulp(wide, expected.dtype)
    return bool(((near & wide.isfinite()) | same(expected, actual)).all())


def _mismatch(difference: Difference) -> Outcome:
    signature = f"mismatch|{difference.kind}"
    return Outcome("mismatch", str(difference), "run", signature, difference=difference)


def _values(band: Band, actual: Tensor, place: str, index: int) -> Difference:
    outside, allowed = band.outside(actual), band.allowed
    error = (actual.to(WIDE) - band.eager.to(WIDE)).abs().nan_to_num(math.inf, math.inf)
    excess = torch.where(outside, (error / allowed).nan_to_num(math.inf, math.inf), -1)
    worst = tuple(int(each) for each in torch.unravel_index(excess.argmax(), excess.shape))
    whole = not band.masked.any() and bool(error[outside].max() > 2 * allowed.max())
    found = Difference(
        "values",
        place,
        index,
        _number(band.eager[worst]),
        _number(actual[worst]),
        wrong=int(outside.sum()),
        total=actual.numel(),
        position=worst,
        tolerance=float(allowed.max() if whole else allowed[worst]),
        whole=whole or not (band.masked.any() or actual.is_floating_point()) or not worst,
    )
    if not actual.is_floating_point() or not error[worst].isfinite():
        return found
    exact = float(band.exact[worst])
    return replace(
        found,
        excess=float(excess[worst]) if excess[worst] < _MOST_EXCESS else None,
        eager_error=abs(float(band.eager[worst]) - exact),
        target_error=abs(float(actual[worst]) - exact),
    )


def _number(element: Tensor) -> str:
    if element.dtype == WIDE or not element.is_floating_point():
        return str(element.item())
    return str(element.float().numpy())
