"""The verdict on a script: the first way in which it differs from its twin."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import torch

from corpus.tensors import identical
from fuzz.confinement.footprint import Touch
from fuzz.oracle.compare import compare, suspects_in
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.executor import Executor, outcome_of
from fuzz.oracle.observations import Name, Observations, only_values
from fuzz.oracle.verdict import ORACLE, Outcome, Signature
from fuzz.scripts.asking import Ask, Judged
from fuzz.scripts.recorder import BACKWARD, Event, Record, RunOptions
from fuzz.scripts.run import OWN_CHECK, run_script
from fuzz.scripts.script import Script
from fuzz.scripts.twin import Twin
from fuzz.workers.sandbox import Death, Limits

_TRUTH = re.compile(r"\b(True|False)\b")
# What a script prints differently from run to run, or with any compiler.
_INCIDENTAL = re.compile(r", grad_fn=<\w+>|0x[0-9a-f]+|-?\d+\.\d*(e[-+]?\d+)?|\d+e-\d+|\s")


def judge_script(script: Script, ask: Ask, executor: Executor) -> Judged:
    runs = _Runs(script, ask, executor, set() if ask.notes_files else None)
    return replace(_judged(runs), footprint=tuple(runs.footprint or ()))


def _judged(runs: _Runs) -> Judged:
    script, ask = runs.script, runs.ask
    if ask.printed_only:
        run = runs.run(RunOptions(is_twin=ask.twin_only))
        return Judged(Outcome("ok"), printed=run.printed if isinstance(run, Record) else "")
    if not script.has_twin:
        return runs.alone()
    twin = runs.run(RunOptions(is_twin=True))
    if isinstance(twin, Death):
        return Judged(outcome_of(replace(twin, stage="eager"), runs.limits))
    events, notes = twin.events, tuple(dict.fromkeys(twin.notes))
    known = Judged(
        Outcome("ok"), events[-1].target if events else "", calls=len(events), notes=notes
    )
    if twin.failure:
        detail = f"it fails without any compiler{_at(twin.failure_lines)}: {twin.failure.detail}"
        return replace(known, outcome=Outcome("invalid", detail, "eager"))
    if ask.twin_only or not (events or twin.unchecked):
        return known
    if ask.what and all(each.what != ask.what for each in events):
        return known
    outcome, at, real = runs.against(twin)
    own = real.failure_lines if real else ()
    ending = "death" if real is None else real.failure.signature.cause if real.failure else ""
    known = replace(known, outcome=outcome, lines=own, ending=ending)
    if at is None or at >= len(events):
        return known
    event = events[at]
    earlier = sum(each.what == event.what for each in events[:at])
    found = replace(known, target=event.target, event=at, what=event.what, earlier=earlier)
    return replace(found, lines=(*event.lines, *own))


def _at(lines: tuple[int, ...]) -> str:
    return f" in line {lines[0]}" if lines else ""


def _where(events: list[Event], at: int) -> str:
    event = events[at]
    alike = [n for n, each in enumerate(events) if each.what == event.what]
    is_plain = event.what == BACKWARD or len(alike) == 1
    return (event.what if is_plain else f"call {alike.index(at) + 1} of {event.what}") + _at(
        event.lines
    )


@dataclass
class _Runs:
    script: Script
    ask: Ask
    executor: Executor
    footprint: set[Touch] | None

    @property
    def limits(self) -> Limits:
        return replace(self.executor.limits, seconds=self.executor.patience)

    def run(self, options: RunOptions) -> Record | Death:
        seconds = self.executor.limits.seconds if options.is_twin else self.limits.seconds
        return self.executor.run_confined(
            lambda enter: run_script(self.script, options, enter).record,
            self.script.folder,
            seconds,
            footprint=self.footprint,
        )

    def _real(self, twin: Record, **settings: bool) -> Record | Death:
        return self.run(
            RunOptions(False, self.ask.backend, self.ask.settings | settings, twin.events)
        )

    def alone(self) -> Judged:
        """A script without a twin is judged by who raised its error."""
        if isinstance(real := self._real(Record()), Death):
            return Judged(outcome_of(replace(real, stage="run"), self.limits), ending="death")
        failure, notes = real.failure, tuple(dict.fromkeys(real.notes))
        if failure is None:
            return Judged(Outcome("ok"), notes=notes)
        if failure.stage == OWN_CHECK and failure.verdict == "crash":
            failure = Outcome("invalid", f"it fails{_at(real.failure_lines)}: {failure.detail}")
        elif failure.stage == OWN_CHECK:
            # Its numbers are pinned too, as nothing else keeps a reduction from breaking the check.
            numbers = " ".join(re.findall(r"-?\d[\d.e+-]*", failure.log.rpartition("Error")[2]))
            failure = replace(
                _unexplained(real), signature=replace(failure.signature, frame=numbers)
            )
        return Judged(
            failure, lines=real.failure_lines, ending=failure.signature.cause, notes=notes
        )

    def against(self, twin: Record) -> tuple[Outcome, int | None, Record | None]:
        """The verdict, the event that it is about, and the run as sent unless that died."""
        if isinstance(real := self._real(twin), Death):
            number = re.search(r"\d+", real.stage)
            outcome = outcome_of(replace(real, stage="run"), self.limits)
            return outcome, int(number[0]) - 1 if number else None, None
        if self.ask.must_fail and not real.failure:
            return Outcome("ok"), None, real
        compared = real
        draws = any(each.drew for each in twin.events)
        if draws and suspects_in(*_merged(twin, real)) and not any(e.error for e in real.events):
            # Inductor has random numbers of its own, unless it is told to draw as eager does.
            alike = self._real(twin, fallback_random=True)
            compared = alike if isinstance(alike, Record) else real
        outcome, at = self._first_difference(twin, compared, draws)
        if outcome.verdict in ("ok", "unstable") and real.failure:
            if compared.failure is None:
                return _excused(real, "because its compiler draws other random numbers"), at, real
            return *self._own_failure(twin, compared, outcome), real
        if outcome.verdict == "ok" and (printed := _printed_difference(twin, compared)):
            return *printed, real
        if outcome.verdict == "ok" and (reason := twin.unchecked or real.unchecked):
            return Outcome("unstable", f"it passes, but {reason}"), None, real
        return outcome, at, real

    def _first_difference(
        self, twin: Record, real: Record, draws: bool
    ) -> tuple[Outcome, int | None]:
        expected, actual = _merged(twin, real)
        outcome = self._compared(twin, real, follows_draws=True)
        if outcome.is_bug and draws:
            outcome = self._compared(twin, real, follows_draws=False)
        if found := outcome.difference:
            detail = f"{_where(twin.events, found.call)}: {outcome.detail}"
            return replace(outcome, detail=detail), found.call
        at = _in_step(twin, real)
        if at < min(len(twin.events), len(real.events)) and _same_call(
            twin.events[at], real.events[at]
        ):
            if error := real.events[at].error:
                return error, at
            refused = twin.events[at].error.detail  # type: ignore[union-attr]
            detail = f"{_where(twin.events, at)} gives a result where eager raises {refused}"
            return Outcome("mismatch", detail, "run", Signature("mismatch", cause="no error")), at
        if not real.failure and at < max(len(twin.events), len(real.events)):
            detail = f"after {at} calls it takes another path than without its compiler"
            if not _are_identical(expected, actual):
                return Outcome("unstable", f"{detail}, which rounding may explain"), at
            return Outcome("mismatch", detail, "run", Signature("mismatch", cause="path")), at
        return outcome, None

    def _compared(self, twin: Record, real: Record, *, follows_draws: bool) -> Outcome:
        expected, actual = _merged(twin, real)
        for repeat in set(suspects_in(expected, actual)) - set(_without_repeats(expected, actual)):
            del expected[repeat], actual[repeat]
        reference = Twin(self.script, self.executor, twin, follows_draws, not real.failure)
        before = effort.set(Effort.MEASURED if self.ask.measures else Effort.FULL)
        try:
            return compare(expected, actual, reference)
        finally:
            effort.reset(before)

    def _own_failure(
        self, twin: Record, real: Record, so_far: Outcome
    ) -> tuple[Outcome, int | None]:
        """The script fails, though no call is plainly wrong."""
        assert real.failure is not None
        if real.failure.stage != OWN_CHECK:
            return real.failure, len(real.events)
        if so_far.stage != ORACLE and not _are_identical(*_merged(twin, real)):
            given = self.run(RunOptions(True, other=real.events, takes_values=True))
            if (
                isinstance(given, Record)
                and given.failure
                and given.failure_lines == real.failure_lines
            ):
                return _excused(real, "by differences that a correct compiler may have"), None
        suspects = suspects_in(*_merged(twin, real)) if so_far.stage == ORACLE else []
        if suspects:
            first, unknown = suspects[0], _unexplained(real)
            where = f"{_where(twin.events, first.call)}: {first.place} {first.label}"
            return replace(
                unknown, detail=f"{unknown.detail} ({where}: {so_far.detail})"
            ), first.call
        return _habit(twin, real) or (_unexplained(real), None)


def _excused(real: Record, how: str) -> Outcome:
    error = real.failure.detail if real.failure else ""
    return Outcome("unstable", f"its own check fails{_at(real.failure_lines)}, {how}: {error}")


def _unexplained(real: Record) -> Outcome:
    assert real.failure is not None
    detail = f"it fails{_at(real.failure_lines)}, and opsift cannot tell why: {real.failure.detail}"
    return replace(real.failure, detail=detail)


def _same_call(left: Event, right: Event) -> bool:
    return (left.what, left.lines) == (right.what, right.lines)


def _in_step(twin: Record, real: Record) -> int:
    """How many events are alike in the two runs: the same calls, and both raise or neither."""
    pairs = zip(twin.events, real.events, strict=False)
    alike = [
        _same_call(left, right) and bool(left.error) == bool(right.error) for left, right in pairs
    ]
    return [*alike, False].index(False)


def _merged(twin: Record, real: Record) -> tuple[Observations, Observations]:
    """What either run has changed, as each of them has it."""
    expected: Observations = {}
    actual: Observations = {}
    for left, right in list(zip(twin.events, real.events, strict=False))[: _in_step(twin, real)]:
        changed = (left.changed | right.changed) - right.overwritten
        expected |= {name: each for name, each in left.seen.items() if name in changed}
        actual |= {name: each for name, each in right.seen.items() if name in changed}
    return expected, actual


def _is_same(left: Any, right: Any) -> bool:
    if torch.is_tensor(left) and torch.is_tensor(right):
        return identical(left, right)
    return repr(left) == repr(right)


def _are_identical(expected: Observations, actual: Observations) -> bool:
    return all(_is_same(each, actual.get(name)) for name, each in only_values(expected).items())


def _without_repeats(expected: Observations, actual: Observations) -> list[Name]:
    """The suspects, but for those that repeat the call before, as in a loop that takes the time."""
    kept: list[Name] = []
    last: dict[Any, Name] = {}
    for name in suspects_in(expected, actual):
        before = last.get(name[:2])
        if not (before and all(_is_same(each[name], each[before]) for each in (expected, actual))):
            kept.append(last.setdefault(name[:2], name) if before is None else name)
            last[name[:2]] = name
    return kept


def _habit(twin: Record, real: Record) -> tuple[Outcome, int] | None:
    for at in range(_in_step(twin, real)):
        own = real.events[at].habits
        for subject, due in twin.events[at].habits.items():
            if own.get(subject, due) != due:
                detail = f"{_where(twin.events, at)}: {subject}: {own[subject]}, expected {due}"
                cause = re.sub(r" of output \d+", "", subject)
                return Outcome("mismatch", detail, "run", Signature("mismatch", cause=cause)), at
    return None


def _printed_difference(twin: Record, real: Record) -> tuple[Outcome, int | None] | None:
    """A script that passes may still print what is wrong."""
    pairs = zip(twin.printed.splitlines(), real.printed.splitlines(), strict=False)
    for due, line in pairs:
        left, right = (_INCIDENTAL.sub("", each) for each in (due, line))
        flips = left != right and _TRUTH.sub("", left) == _TRUTH.sub("", right)
        counts = left != right and re.sub(r"\d", "", left) == re.sub(r"\d", "", right)
        is_exact = _are_identical(*_merged(twin, real))
        if (flips and is_exact) or (left != right and (counts or is_exact) and _habit(twin, real)):
            detail = f"it prints {line[:100]!r}, and without its compiler {due[:100]!r}"
            unknown = Outcome("mismatch", detail, "run", Signature("mismatch", cause="print"))
            return _habit(twin, real) or (unknown, None)
    return None
