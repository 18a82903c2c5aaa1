"""The one judge: a target's observations against eager's, whatever kind of run they come from."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from torch import Tensor

from corpus.errors import InputError
from corpus.tensors import dense, dtype_name, identical, is_plain, real, same
from fuzz.oracle import shake
from fuzz.oracle.allowance import WIDE
from fuzz.oracle.band import ULPS, ulp
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.layout import Layout, Promises, layout_difference
from fuzz.oracle.narrowing import as_documented
from fuzz.oracle.observations import (
    GRADIENT,
    INPUT,
    LAYOUT,
    OUTPUT,
    PRINTED,
    Described,
    Name,
    Observations,
    is_number,
    only_values,
)
from fuzz.oracle.printed import printed_difference
from fuzz.oracle.reference import Reference
from fuzz.oracle.values import Ruling, coarse_ruling, numbers, ruling, shape_of
from fuzz.oracle.verdict import (
    HALF_SUMS,
    ORACLE,
    Difference,
    Outcome,
    Signature,
)

Pairs = dict[Name, tuple[Any, Any]]


def compare(expected: Observations, actual: Observations, reference: Reference) -> Outcome:
    """Structure first, then numbers, then memory and print. Only a difference costs a re-run."""
    due, given = only_values(expected), only_values(actual)
    if odd := sorted(due.keys() ^ given.keys(), key=lambda name: (name.call, name)):
        return _mismatch(odd[0], _absence(odd[0], due, given))
    pairs = {name: (each, given[name]) for name, each in due.items()}
    suspects = {name: pair for name, pair in pairs.items() if not is_close(*pair)}
    zeros = [name for name, pair in suspects.items() if _is_zeros_for_none(name, *pair)]
    suspects = {name: pair for name, pair in suspects.items() if name not in zeros}
    # A wrong dtype or shape often causes wrong values elsewhere, so it is the one to report.
    for name, pair in suspects.items():
        if found := _wrong_kind(*pair):
            return _mismatch(name, found)
    shaken = cache(partial(_shaken, reference))
    rulings = _rulings(pairs, suspects, reference, shaken)
    for name, each in rulings.items():
        if each.difference and not each.is_half_sum:
            return _wrong_values(name, each.difference, due, rulings)
    if outcome := _wrong_manner(expected, actual, reference, shaken):
        return outcome
    # Some compilers always do these, so they come last, and hide nothing else.
    for name, each in rulings.items():
        if each.difference and not reference.target.sums_in_half:
            outcome = _wrong_values(name, each.difference, due, rulings)
            detail = f"{outcome.detail}, which only summing in half precision explains"
            return replace(outcome, detail=detail, signature=HALF_SUMS, error=each.error)
    if zeros:
        filled = _mismatch(zeros[0], _differs("type", "None", "Tensor"))
        return replace(filled, signature=Signature("mismatch", cause=f"zeros for no {GRADIENT}"))
    return _pass(pairs, rulings)


def judge_failure(failure: Outcome, expected: Observations, reference: Reference) -> Outcome:
    """For a target that has raised while it computed: rounding may have put an index astray."""

    def may_break(envelope: Envelope) -> bool:
        envelope = as_documented(envelope, reference.target)
        while envelope.widen():
            pass
        return any(band.shapeless for band in envelope.bands.values())

    names = [n for n, each in only_values(expected).items() if _has_numbers(each)]
    with suppress(InputError):
        is_asked = failure.is_bug and effort.get() is not Effort.COARSE
        if is_asked and reference.with_envelope(names, may_break):
            return Outcome("unstable", "whether the program runs depends on rounding")
    return failure


def _mismatch(name: Name, found: Difference) -> Outcome:
    index, label = (int(name.label), "") if name.label.isdigit() else (0, name.label)
    found = replace(found, place=name.place, index=index, label=label, call=name.call)
    place = "" if name.place in (OUTPUT, INPUT, PRINTED) else f" of a {name.place}"
    signature = Signature("mismatch", cause=found.kind + place)
    return Outcome("mismatch", str(found), "run", signature, difference=found)


def _wrong_values(
    name: Name, found: Difference, expected: Observations, rulings: dict[Name, Ruling]
) -> Outcome:
    unsure = {n for n, each in rulings.items() if each.difference or each.doubt}
    suspects = tuple(at for at, each in enumerate(expected) if each in unsure)
    position = found.position[: len(shape_of(expected[name]))]  # a complex one has a dim more
    return _mismatch(name, replace(found, position=position, suspects=suspects))


def _rulings(
    pairs: Pairs, suspects: Pairs, reference: Reference, shaken: Callable[[], list[Observations]]
) -> dict[Name, Ruling]:
    asked = dict(sorted(suspects.items(), key=lambda item: len(set(map(shape_of, item[1]))) == 1))
    if effort.get() is Effort.MEASURED and reference.is_cheap and not suspects:
        asked = {name: pair for name, pair in pairs.items() if _is_inexact(*pair)}

    def work(envelope: Envelope) -> dict[Name, Ruling]:
        envelope, found = as_documented(envelope, reference.target), dict[Name, Ruling]()
        for name, (want, got) in asked.items():
            if name in suspects:
                is_first = not any(r.difference and not r.is_half_sum for r in found.values())
                found[name] = ruling(name, want, got, envelope, is_first)
            elif (band := envelope.bands[name]).eager.shape == numbers(got).shape:
                found[name] = Ruling(error=band.multiple(numbers(got, band.eager.dtype)))
        return found

    try:
        if effort.get() is Effort.COARSE:
            raise InputError("the envelope takes too much time or memory")
        return reference.with_envelope(list(asked), work) if asked else {}
    except InputError as error:
        # Shaking knows nothing of the ranges that such a target keeps to.
        is_exempt = reference.target.narrows or reference.target.saturates
        runs = [] if is_exempt or not suspects else shaken()
        return {
            name: coarse_ruling(*pair, [run.get(name) for run in runs], str(error))
            for name, pair in asked.items()
            if name in suspects
        }


def _shaken(reference: Reference) -> list[Observations]:
    """None if they would say nothing."""
    runs = []
    for mode in map(shake.Shake, range(shake.RUNS)):
        try:
            runs.append(reference.rerun(mode))
        except InputError:
            return []
        if mode.is_open:
            return []
    return runs


def _wrong_manner(
    expected: Observations,
    actual: Observations,
    reference: Reference,
    shaken: Callable[[], list[Observations]],
) -> Outcome | None:
    """What a caller sees beside the values: shared memory, strides, and what is printed."""

    @cache
    def promises() -> Observations:
        try:
            return reference.rerun(Promises())
        except InputError:
            return {}

    def promised(name: Name) -> Layout:
        return promises().get(name, replace(expected[name], may_be_a_copy=True))

    def printed(name: Name) -> list[str]:
        return [run.get(name, "") for run in shaken()]

    target = reference.target
    for name, due in expected.items():
        if name.place == LAYOUT and name in actual and target.writes_inputs:
            keeps = "aliases" in target.features
            if found := layout_difference(due, actual[name], partial(promised, name), keeps):
                return _mismatch(name._replace(place=OUTPUT), found)
        elif name.place == PRINTED:
            said, keeps = actual.get(name, ""), "python" in target.features
            if found := printed_difference(due, said, partial(printed, name), keeps):
                return _mismatch(name, found)
    return None


def _pass(pairs: Pairs, rulings: dict[Name, Ruling]) -> Outcome:
    """An argument or a weight that has stayed as it was is no result."""
    results = [pair for n, pair in pairs.items() if n.place in (OUTPUT, GRADIENT) or n in rulings]
    total = sum(numbers(want).numel() if _has_numbers(want) else 1 for want, _ in results)
    judged = 1 - sum(each.skipped for each in rulings.values()) / max(total, 1)
    if unsure := next((each for each in rulings.values() if each.doubt), None):
        places = tuple(at for at, n in enumerate(pairs) if n in rulings and rulings[n].doubt)
        stage = ORACLE if unsure.is_coarse else ""
        return Outcome("unstable", unsure.doubt, stage, judged=judged, unsure=places)
    errors = [each.error for each in rulings.values() if each.error is not None]
    if (
        not rulings
        and effort.get() is Effort.MEASURED
        and not any(_is_inexact(*p) for p in results)
    ):
        errors = [1.0 for want, _ in results if _is_float(want)]
    return Outcome("ok", error=max(errors, default=None), judged=judged)


def _has_numbers(value: Any) -> bool:
    return isinstance(value, Tensor) or is_number(value)


def _is_float(value: Any) -> bool:
    return _has_numbers(value) and numbers(value).is_floating_point()


def _is_inexact(expected: Any, actual: Any) -> bool:
    return _is_float(expected) and not identical(numbers(expected), numbers(actual))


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
    if isinstance(value, Described):
        return value.kind
    if not isinstance(value, Tensor):
        return "None" if value is None else type(value).__name__
    layout = "meta" if value.is_meta else str(value.layout).removeprefix("torch.")
    return "Tensor" if layout == "strided" else f"{layout} Tensor"


def _wrong_kind(expected: Any, actual: Any) -> Difference | None:
    """A difference that no rounding explains."""
    if _kind(expected) != _kind(actual):
        return _differs("type", _kind(expected), _kind(actual))
    if not isinstance(expected, Tensor):
        is_numeric = is_number(expected) and is_number(actual)
        return None if is_numeric else _differs("value", repr(expected), repr(actual))
    if expected.dtype != actual.dtype:
        return _differs("dtype", dtype_name(expected.dtype), dtype_name(actual.dtype))
    return None


def is_close(expected: Any, actual: Any) -> bool:
    if not (isinstance(expected, Tensor) and isinstance(actual, Tensor)):
        if _kind(expected) != _kind(actual):
            return False
        if isinstance(expected, float):
            return repr(expected) == repr(actual) or math.isclose(expected, actual, rel_tol=5e-16)
        return bool(expected == actual)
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


def suspects_in(expected: Observations, actual: Observations) -> Sequence[Name]:
    """The values that both runs have, and that differ by more than a few ulps."""
    due = only_values(expected)
    return [n for n, each in due.items() if n in actual and not is_close(each, actual[n])]
