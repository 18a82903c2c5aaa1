"""The verdict on a script: the first way in which it differs from its twin."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import torch

from corpus.tensors import identical
from fuzz import targets
from fuzz.confinement.footprint import Touch
from fuzz.oracle.compare import compare, suspects_in
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.executor import Executor, outcome_of
from fuzz.oracle.observations import Observations, only_values
from fuzz.oracle.verdict import ORACLE, Outcome, Signature
from fuzz.scripts.asking import Ask, Judged
from fuzz.scripts.edits import without_handlers
from fuzz.scripts.endings import OWN_CHECK
from fuzz.scripts.recorder import BACKWARD, Event, Record, RunOptions
from fuzz.scripts.run import run_script
from fuzz.scripts.script import Script
from fuzz.scripts.steps import telling_steps
from fuzz.scripts.twin import FEW_CALLS, Twin
from fuzz.targets import export, triton
from fuzz.targets.onnx_export import ALONE
from fuzz.workers.sandbox import Death, Limits

_WIDE = re.compile(r"(int|float|\b[ifu])64|\bdouble\b|\.long\b", re.IGNORECASE)
_TRUTH = re.compile(r"\b(True|False)\b")
# What a script prints differently from run to run, or with any compiler.
_INCIDENTAL = re.compile(r", grad_fn=<\w+>|0x[0-9a-f]+|-?\d+\.\d*(e[-+]?\d+)?|\d+e-\d+|\s")


def judge_script(script: Script, ask: Ask, executor: Executor) -> Judged:
    runs = _Runs(script, ask, executor, set() if ask.notes_files else None)
    judged = replace(_judged(runs), footprint=tuple(runs.footprint or ()))
    if judged.outcome.verdict == "mismatch" and judged.target and _WIDE.search(script.code):
        target = targets.parse(judged.target).target
        note = f"{target.name} narrows 64-bit types to 32 bits, and documents that"
        return replace(judged, notes=(*judged.notes, note)) if target.narrows else judged
    return judged


def _judged(runs: _Runs) -> Judged:
    script, ask = runs.script, runs.ask
    if ask.printed_only:
        run = runs.run(RunOptions(is_twin=ask.twin_only))
        return Judged(Outcome("ok"), printed=run.printed if isinstance(run, Record) else "")
    twin = runs.run(RunOptions(is_twin=True))
    if isinstance(twin, Death):
        if twin.stage.startswith("run") or (script.compilers and not script.uses_dynamo):
            return runs.by_its_ending()
        return Judged(outcome_of(replace(twin, stage="eager"), runs.limits))
    events, notes = twin.events, tuple(dict.fromkeys(twin.notes))
    target, unreplaced = _compiler_of(twin), tuple(twin.unreplaced)
    known = Judged(Outcome("ok"), target, calls=len(events), notes=notes, unreplaced=unreplaced)
    is_twin = bool(events or twin.unchecked or {*twin.compilers} - {*twin.unreplaced.values()})
    if twin.failure and not _may_be_a_compilers(twin):
        detail = f"it fails without any compiler{_at(twin.failure_lines)}: {twin.failure.detail}"
        return replace(known, outcome=Outcome("invalid", detail, "eager"))
    if twin.failure or (unreplaced and not is_twin):
        return runs.by_its_ending(None if is_twin else twin, twin.is_refused)
    if ask.twin_only or not is_twin:
        return known
    if ask.what and all(each.what != ask.what for each in events):
        return known
    outcome, at, real = runs.against(twin)
    own = real.failure_lines if real else ()
    ending = "death" if real is None else real.failure.signature.cause if real.failure else ""
    unseen = {*twin.unreplaced.values()} - {export.TARGET.name, ALONE}
    unseen -= {each.target.partition(",")[0] for each in events}
    if outcome.verdict == "ok" and unseen:
        outcome = runs.unless_unchecked()
    known = replace(known, outcome=outcome, lines=own, ending=ending)
    known = replace(known, is_silent=bool(real and real.is_silent))
    if real and real.raised_by:
        known = replace(known, target=real.raised_by)
    if at is None or at >= len(events):
        return known
    event = events[at]
    earlier = sum(each.what == event.what for each in events[:at])
    found = replace(known, target=event.target, event=at, what=event.what, earlier=earlier)
    return replace(found, lines=(*event.lines, *own))


def _compiler_of(record: Record) -> str:
    """The one whose results its last check would be about. An exporter only feeds the others."""
    own = [each for each in record.compilers if each not in (export.TARGET.name, ALONE)]
    return record.raised_by or "".join((own or record.compilers)[-1:])


def _may_be_a_compilers(twin: Record) -> bool:
    """Whether a twin's failure may come from a compiler in it, or from what stands in for one."""
    assert twin.failure is not None
    really_run = {*twin.unreplaced.values()} - ({export.TARGET.name} if twin.events else set())
    has_a_model = any(each.target.startswith(("onnxruntime", "tvm")) for each in twin.events)
    return bool(twin.raised_by in {*twin.unreplaced.values()} or really_run) or (
        bool(twin.raised_by and not twin.events)
        or (has_a_model and twin.failure.verdict != "mismatch")
    )


def _at(lines: tuple[int, ...]) -> str:
    return f" in line {lines[0]}" if lines else ""


def _where(events: list[Event], at: int) -> str:
    event = events[at]
    alike = [
        n for n, each in enumerate(events) if (each.what, each.target) == (event.what, event.target)
    ]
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

    def run(self, options: RunOptions, script: Script | None = None) -> Record | Death:
        is_quick = options.is_twin and not (self.script.compilers or self.script.exports)
        seconds = self.executor.limits.seconds if is_quick else self.limits.seconds
        return self.executor.run_confined(
            lambda enter: run_script(script or self.script, options, enter).record,
            self.script.folder,
            seconds,
            footprint=self.footprint,
        )

    def _real(self, twin: Record, **settings: bool) -> Record | Death:
        ask = self.ask
        return self.run(
            RunOptions(False, ask.backend, ask.settings | settings, twin.events, triton=ask.triton)
        )

    def by_its_ending(self, real: Record | Death | None = None, is_refused: bool = False) -> Judged:
        """For a script that has no twin: who has raised its error?"""
        if isinstance(real := real or self._real(Record()), Death):
            stage, _, compiler = [*real.stage.split(" ", 2), "", ""][:3]
            stage = "run" if compiler else "eager"
            return Judged(
                outcome_of(replace(real, stage=stage), self.limits), compiler, ending="death"
            )
        failure, lines, target = real.failure, real.failure_lines, _compiler_of(real)
        known = Judged(Outcome("ok"), target, lines=lines, notes=tuple(dict.fromkeys(real.notes)))
        known = replace(known, unreplaced=(*(e.what for e in real.events[:4]), *real.unreplaced))
        if failure is None:
            return replace(known, outcome=self.unless_unchecked())
        is_its_own = failure.stage == OWN_CHECK
        if is_refused or (is_its_own and (failure.verdict == "crash" or not target)):
            failure = Outcome("invalid", f"it fails{_at(lines)}: {failure.detail}")
        elif is_its_own:
            # Nothing else keeps a reduction from breaking the check.
            pinned = replace(failure.signature, frame=real.compared)
            detail = f"its own check fails{_at(lines)}: {failure.detail}"
            failure = replace(failure, detail=detail, signature=pinned)
        return replace(
            known, outcome=failure, ending=failure.signature.cause, is_silent=real.is_silent
        )

    def unless_unchecked(self) -> Outcome:
        """The verdict on a script that has passed, though no twin has seen all its results."""
        said = "it could not be judged: nothing stands in for its compiler, and it"
        if not self.script.checks_itself:
            return Outcome("unstable", f"{said} checks no result. Add an assertion")
        if (bare := without_handlers(self.script.text)) != self.script.text:
            again = self.run(RunOptions(False), replace(self.script, text=bare))
            if isinstance(again, Record) and again.failure:
                return Outcome("unstable", f"{said} catches this error: {again.failure.detail}")
        return Outcome("ok")

    def against(self, twin: Record) -> tuple[Outcome, int | None, Record | None]:
        """The verdict, the event that it is about, and the run as sent unless that died."""
        if isinstance(real := self._real(twin), Death):
            number = re.search(r"\d+", real.stage)
            is_slow = self.ask.triton and real.cause in ("timeout", "memory")
            outcome = outcome_of(
                replace(real, stage=triton.INTERPRETER if is_slow else "run"), self.limits
            )
            return outcome, int(number[0]) - 1 if number else None, None
        if self.ask.must_fail and not real.failure:
            return Outcome("ok"), None, real
        compared = real
        draws = any(each.drew for each in twin.events)
        if draws and suspects_in(*_merged(twin, real)) and not any(e.error for e in real.events):
            # Inductor has random numbers of its own, unless it is told to draw as eager does.
            alike = self._real(twin, fallback_random=True)
            compared = alike if isinstance(alike, Record) else real
        outcome, at = self._first_difference(self._in_step_with(compared, twin), compared, draws)
        if outcome.verdict in ("ok", "unstable") and real.failure:
            if compared.failure is None:
                return _excused(real, "because its compiler draws other random numbers"), at, real
            return *self._own_failure(twin, compared, outcome), real
        if outcome.verdict == "ok" and (printed := _printed_difference(twin, compared)):
            return *printed, real
        if outcome.verdict == "ok" and (reason := twin.unchecked or real.unchecked):
            return Outcome("unstable", f"it passes, but {reason}"), None, real
        return outcome, at, real

    def _in_step_with(self, real: Record, twin: Record) -> Record:
        """Over many calls two runs drift apart. This twin goes on from the other's results."""
        if len(twin.events) <= FEW_CALLS or not suspects_in(*_merged(twin, real)):
            return twin
        again = self.run(RunOptions(True, other=real.events, takes_values=True))
        is_usable = isinstance(again, Record) and _in_step(again, real) >= _in_step(twin, real)
        return again if isinstance(again, Record) and is_usable else twin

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
        reference = Twin(self.script, self.executor, twin, follows_draws, not real.failure)
        before = effort.set(Effort.MEASURED if self.ask.measures else Effort.FULL)
        try:
            if not twin.took_values:
                return compare(expected, actual, reference)
            return _step_by_step(expected, actual, replace(reference, other=real.events))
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


def _step_by_step(expected: Observations, actual: Observations, twin: Twin) -> Outcome:
    """The numbers of a few steps, each from the same weights, and all else of every step."""
    suspects, so_far = suspects_in(expected, actual), Outcome("ok")
    for step in telling_steps(twin.record.events, expected, actual, suspects):
        due, given = (
            {n: v for n, v in each.items() if n.call in step} for each in (expected, actual)
        )
        record = replace(twin.record, events=twin.record.events[: step.stop])
        if (outcome := compare(due, given, replace(twin, record=record, since=step.start))).is_bug:
            return outcome
        so_far = so_far.joined(outcome)
    rest = compare(expected, actual | {name: expected[name] for name in suspects}, twin)
    return rest if rest.is_bug else so_far.joined(rest)


def _excused(real: Record, how: str) -> Outcome:
    error = real.failure.detail if real.failure else ""
    return Outcome("unstable", f"its own check fails{_at(real.failure_lines)}, {how}: {error}")


def _unexplained(real: Record) -> Outcome:
    assert real.failure is not None
    detail = f"it fails{_at(real.failure_lines)}, and passes without its compiler: "
    detail += real.failure.detail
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
