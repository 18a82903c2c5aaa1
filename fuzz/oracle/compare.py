"""Compares a target's results with eager's: structure, then ulps, then the envelope."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
import torch
from torch import Tensor

from corpus.tensors import dense, dtype_name, identical, is_plain, real, same
from fuzz.oracle.allowance import WIDE
from fuzz.oracle.envelope import ULPS, Band, Envelope, ulp
from fuzz.oracle.observations import GRADIENT, INPUT, OUTPUT, Name, Observations
from fuzz.oracle.verdict import ZEROS_FOR_NO_GRADIENT, Difference, Outcome, Signature

_MOST_EXCESS = 1e18  # beyond this the result was exact, and a ratio says nothing
_NEAR_MISS, _NEAR_MISS_DEPTH = 3, 5
_CONSTANTS = (str, bytes, int, complex, set, frozenset, Enum, torch.dtype, torch.device)


def compare(
    expected: Observations, actual: Observations, envelope: Callable[[], Envelope], binding: int = 0
) -> Outcome:
    """`envelope` is only called when values differ by more than a few ulps."""

    def mismatch(name: Name, found: Difference) -> Outcome:
        index, label = (int(name.label), "") if name.label.isdigit() else (0, name.label)
        found = replace(found, place=name.place, index=index, label=label)
        found = replace(found, binding=binding, call=name.call)
        place = "" if name.place in (OUTPUT, INPUT) else f" of a {name.place}"
        signature = Signature("mismatch", cause=found.kind + place)
        return Outcome("mismatch", str(found), "run", signature, difference=found)

    if odd := sorted(expected.keys() ^ actual.keys(), key=lambda name: (name.call, name)):
        return mismatch(odd[0], _absence(odd[0], expected, actual))
    suspects = {n: (w, actual[n]) for n, w in expected.items() if not is_close(w, actual[n])}
    # Some compilers always do this, so it comes last, and hides nothing else.
    zeros = [name for name, pair in suspects.items() if _is_zeros_for_none(name, *pair)]
    suspects = {name: pair for name, pair in suspects.items() if name not in zeros}
    # A wrong dtype or shape often causes wrong values elsewhere, so it is the one to report.
    for name, (want, got) in suspects.items():
        if found := _wrong_kind(want, got):
            return mismatch(name, found)
    unstable = False
    for name in sorted(suspects, key=lambda n: _shape(expected[n]) == _shape(actual[n])):
        band = envelope().bands[name]
        want, got = (_numbers(each, band) for each in suspects[name])
        envelope().admit(name, want)
        if want.shape != got.shape or not _acquitted(band, got, envelope()):
            envelope().deepen()
        elif not (band.shapeless or band.masked.all()):
            continue
        if want.shape == got.shape and _is_near_miss(band, got):
            envelope().deepen(_NEAR_MISS_DEPTH)
        if want.shape != got.shape and not band.shapeless:
            return mismatch(name, _differs("shape", *map(_shape, suspects[name])))
        if band.shapeless or band.masked.all():
            unstable = True
        elif band.outside(got).any():
            found, bands = _values(band, got), envelope().bands
            wrong = tuple(
                at
                for at, each in enumerate(expected)
                if each in suspects
                if _shape(expected[each]) != _shape(actual[each])
                or bands[each].outside(_numbers(actual[each], bands[each])).any()
            )
            position = found.position[: len(_shape(expected[name]))]  # a complex one has a dim more
            return mismatch(name, replace(found, position=position, suspects=wrong))
    if zeros:
        filled = mismatch(zeros[0], _differs("type", "None", "Tensor"))
        return replace(filled, signature=ZEROS_FOR_NO_GRADIENT)
    if unstable:
        return Outcome("unstable", "an output that differs has no single right answer")
    return Outcome("ok")


def _is_zeros_for_none(name: Name, expected: Any, actual: Any) -> bool:
    is_filled = name.place == GRADIENT and expected is None and _kind(actual) == "Tensor"
    return is_filled and not actual.any()


def _differs(kind: str, expected: object, actual: object) -> Difference:
    return Difference(kind, OUTPUT, 0, str(expected)[:200], str(actual)[:200])


def _absence(name: Name, expected: Observations, actual: Observations) -> Difference:
    if name.place == OUTPUT and name.label.isdigit():
        alike = (OUTPUT, name.call)
        counts = (sum((n.place, n.call) == alike for n in each) for each in (expected, actual))
        return _differs("count", *counts)
    kinds = (_kind(each[name]) if name in each else "nothing" for each in (expected, actual))
    return _differs("type", *kinds)


def _kind(value: Any) -> str:
    if not isinstance(value, Tensor):
        return "None" if value is None else type(value).__name__
    layout = "meta" if value.is_meta else str(value.layout).removeprefix("torch.")
    return "Tensor" if layout == "strided" else f"{layout} Tensor"


def _wrong_kind(expected: Any, actual: Any) -> Difference | None:
    """A difference that no rounding explains."""
    if _kind(expected) != _kind(actual):
        return _differs("type", _kind(expected), _kind(actual))
    if not isinstance(expected, Tensor):
        return None if is_number(expected) else _differs("value", repr(expected), repr(actual))
    if expected.dtype != actual.dtype:
        return _differs("dtype", dtype_name(expected.dtype), dtype_name(actual.dtype))
    return None


def is_number(value: Any) -> bool:
    """Whether a tensor can hold this Python value."""
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63)


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(dense(value).shape) if isinstance(value, Tensor) else ()


def _numbers(value: Any, band: Band) -> Tensor:
    if isinstance(value, Tensor):
        return real(dense(value))
    return torch.tensor(value, dtype=WIDE if isinstance(value, float) else None).to(
        band.eager.dtype
    )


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


def is_close(expected: Any, actual: Any) -> bool:
    if not (isinstance(expected, Tensor) and isinstance(actual, Tensor)):
        if _kind(expected) != _kind(actual):
            return False
        if isinstance(expected, float):
            return repr(expected) == repr(actual) or math.isclose(expected, actual, rel_tol=5e-16)
        return not isinstance(expected, _CONSTANTS) or bool(expected == actual)
    if not (is_plain(expected) and is_plain(actual)):
        return _kind(expected) == _kind(actual) and is_close(dense(expected), dense(actual))
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if identical(expected, actual):
        return True
    expected, actual = real(expected), real(actual)
    if not expected.is_floating_point():
        return False
    wide = expected.to(WIDE)
    near = (actual.to(WIDE) - wide).abs() <= ULPS * ulp(wide, expected.dtype)
    return bool(((near & wide.isfinite()) | same(expected, actual)).all())


def _values(band: Band, actual: Tensor) -> Difference:
    outside, allowed = band.outside(actual), band.allowed
    error = (actual.to(WIDE) - band.eager.to(WIDE)).abs().nan_to_num(math.inf, math.inf)
    excess = torch.where(outside, (error / allowed).nan_to_num(math.inf, math.inf), -1)
    worst = tuple(int(each) for each in np.unravel_index(int(excess.argmax()), excess.shape))
    whole = not band.masked.any() and bool(error[outside].max() > 2 * allowed.max())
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
