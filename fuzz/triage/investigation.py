"""One failure, from its first sighting to the smallest program that shows it."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from corpus.other_values import with_other_values
from corpus.program import Printed, Program, codec
from corpus.program.edit import without
from fuzz.findings.details import Failing, Identity
from fuzz.oracle.bench import Bench
from fuzz.oracle.effort import Effort
from fuzz.oracle.isolate import float64_part
from fuzz.oracle.verdict import OTHER, WRONG_DTYPE, Outcome, Signature
from fuzz.targets import Spec
from fuzz.triage.dialects import TREATMENTS
from fuzz.triage.key import key_of
from fuzz.triage.title import heading, title_of
from fuzz.triage.traits import sites, trigger_of
from reducer.driver import search
from reducer.stand_ins import with_stand_ins

_CHEAP_ELEMENTS, _CHEAP_TRIES = 1_000_000, 5
_FLAKY_TRIES = 10
_MOST_RETRIES = 12
_MOST_OTHERS = 8
_MOST_HEADS = 4
_MOST_PASSING = 48
_TIDYING_SECONDS = 20.0


class Investigation:
    """Holds the smallest program that has shown the pinned signature so far."""

    def __init__(
        self, bench: Bench, program: Program, spec: Spec, outcome: Outcome, width: int = 1
    ) -> None:
        self.bench, self.spec, self.width = bench, spec.reading(program.dialect.name), width
        self.first_place = spec.place
        self.treatment = TREATMENTS[program.dialect.name]()
        self.program, self.outcome = _as_run(program, outcome)
        self.ops_before = len(program.ops)
        self.checks = 0
        self.finished = True
        self.failed = self.tried = 0
        # Other bugs met on the way, by their signature.
        self.others: dict[Signature, tuple[Program, Outcome]] = {}
        self.passing: deque[Program] = deque(maxlen=_MOST_PASSING)  # the latest candidates that did
        self._hasty = True  # a program is only kept once `switch` has checked it without haste
        self._outcomes: list[tuple[Program, Outcome]] = []

    def is_same(self, outcome: Outcome) -> bool:
        found, own = outcome.difference, self.outcome.difference
        is_apart = outcome.signature.is_habit or self.outcome.signature.is_habit
        if found and own and not self.program.is_flat and not is_apart:
            # A wrong gradient spoils a weight and then an output, and each is the one bug.
            return found.kind == own.kind
        fails = outcome.is_bug or outcome.verdict == "unsupported"
        return fails and outcome.signature == self.outcome.signature

    def repeats(self) -> bool:
        """Whether the failure comes again. How often decides how many tries a check gets."""
        if self.outcome.verdict == "timeout":
            # Each try is dear. Only an outside compiler is often slow without hanging.
            self._try_again(bool(self.spec.target.start_up))
            return self.failed == self.tried
        # One that comes and goes can get lucky, so try it more often where tries are cheap.
        self._try_again(1)
        if not self.spec.target.start_up and self.program.elements < _CHEAP_ELEMENTS:
            self._try_again(_CHEAP_TRIES - 1)
        if self.failed < self.tried:
            self._try_again(_FLAKY_TRIES - self.tried)
        return self.failed > 0

    @property
    def retries(self) -> int:
        if 0 < self.failed < self.tried:
            return min(_MOST_RETRIES, math.ceil(3 * self.tried / self.failed))
        return 1

    def _try_again(self, times: int) -> None:
        for _ in range(times):
            (outcome,) = self.bench.check_all(
                [self.program], self.spec, patient=True, level=Effort.HASTY
            )
            self.failed += self.is_same(outcome)
            self.tried += 1
            self.checks += 1

    def still_fail(self, candidates: Sequence[Program], spec: Spec | None = None) -> list[bool]:
        verdicts = [False] * len(candidates)
        for _ in range(self.retries):
            open_ = [at for at, verdict in enumerate(verdicts) if not verdict]
            if not open_:
                break
            programs = [candidates[at] for at in open_]
            level = Effort.HASTY if self._hasty and not spec else Effort.FULL
            outcomes = self.bench.check_all(programs, spec or self.spec, level=level)
            self.checks += len(open_)
            for at, outcome in zip(open_, outcomes, strict=True):
                verdicts[at] = self.is_same(outcome)
                if verdicts[at]:
                    self._outcomes = [*self._outcomes[-2 * self.width :], (candidates[at], outcome)]
                elif outcome.is_bug and spec is None:
                    self._note_other(candidates[at], outcome)
                elif outcome.verdict == "ok" and spec is None and self._is_small(candidates[at]):
                    self.passing.append(candidates[at])
        return verdicts

    @staticmethod
    def _is_small(program: Program) -> bool:
        return program.elements < _CHEAP_ELEMENTS

    def _note_other(self, program: Program, outcome: Outcome) -> None:
        seen = self.others.get(outcome.signature)
        if len(program.ops) <= len(seen[0].ops) if seen else len(self.others) < _MOST_OTHERS:
            is_sure = not (self._hasty and _is_about_values(outcome))
            if is_sure or self.bench.check(program, self.spec).signature == outcome.signature:
                self.others[outcome.signature] = program, outcome

    def reduce(self, seconds: float | None, report: Callable[[bool, str], None]) -> None:
        """`report` hears whether the best program has changed, and the name of the pass."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._try_the_host()  # checks are quicker there, and anyone can run the repro
        asked, start = self.spec, (self.program, self.outcome)
        is_quickened = any(map(self.switch, asked.quickened()))
        self._search(deadline, report)
        # Haste only changes how results are compared, so an exception needs no second look.
        if (is_quickened or self.outcome.difference) and not self.switch(asked):
            self._hasty = False
            self.spec, (self.program, self.outcome) = asked, start
            self._search(deadline, report)
        if self.spec.target.is_built_in:
            self._try_the_host()
            self._drop_options()

    def _try_the_host(self) -> None:
        if self.spec.place and self.spec.target.is_built_in:
            self.switch(self.spec.on_the_host())

    def _drop_options(self) -> None:
        needed = {**self.spec.target.reads[self.program.dialect.name], **self.spec.place}
        for key, value in self.spec.shortened().chosen.items():
            if key in needed or self.switch(self.spec.without(key)):
                continue
            parts = value.split("+")
            for part in tuple(parts):
                rest = [each for each in parts if each != part]
                chosen = {**self.spec.chosen, key: "+".join(rest)}
                if rest and self.switch(replace(self.spec, chosen=chosen)):
                    parts = rest

    def cause_upstream(self, verdicts: Sequence[str] = ("mismatch",)) -> Investigation | None:
        """The earlier failure, if the last ops only fail because of what they are handed."""
        names = [call.name for call in self.program.ops]
        tails = (set(names[-count:]) for count in range(1, min(len(names), _MOST_HEADS)))
        heads = (without(self.program, tail) for tail in tails)
        for head in filter(None, chain(heads, [self._first_part()])):
            if (outcome := self.bench.check(head, self.spec)).verdict in verdicts:
                cause = Investigation(self.bench, head, self.spec, outcome, self.width)
                cause.ops_before, cause.checks = self.ops_before, self.checks
                cause.first_place = self.first_place
                return cause if cause.repeats() else None
        return None

    def _first_part(self) -> Program | None:
        """A simpler call of the one op that crashes, if it gives a dtype that the crash names."""
        program, outcome = self.others.get(WRONG_DTYPE, (None, None))
        if program is None or outcome is None or self.outcome.verdict != "crash":
            return None
        is_same_op = [call.op for call in program.ops] == [call.op for call in self.program.ops]
        is_named = outcome.difference and outcome.difference.actual in self.outcome.detail
        return program if is_same_op and is_named else None

    def switch(self, spec: Spec) -> bool:
        """Go on with other options, if the failure is the same with them."""
        if same := self.still_fail([self.program], spec)[0]:
            self.spec, (self.program, self.outcome) = spec, _as_run(*self._outcomes[-1])
        return same

    def _search(self, deadline: float, report: Callable[[bool, str], None]) -> None:
        last = self.program

        def on_progress(best: Program, checks: int, pass_name: str) -> None:
            nonlocal last
            improved, last = best is not last, best
            if improved:
                self._adopt(best)
            report(improved, pass_name)

        seconds = None if deadline == math.inf else deadline - time.monotonic()
        result = search(
            last, self.still_fail, width=self.width, seconds=seconds, on_progress=on_progress
        )
        self.finished = result.finished
        if result.program is not last:
            self._adopt(result.program)
        if (
            self.finished
            and (plain := with_stand_ins(self.program, self.still_fail)) is not self.program
        ):
            again = search(plain, self.still_fail, width=self.width, seconds=_TIDYING_SECONDS)
            self._adopt(again.program)

    def _adopt(self, program: Program) -> None:
        outcome = next((seen for each, seen in self._outcomes if each is program), None)
        if outcome is None and self.still_fail([program])[0]:
            outcome = self._outcomes[-1][1]
        if outcome is not None:
            self.program, self.outcome = _as_run(program, outcome)

    @property
    def title(self) -> str:
        return title_of(self.outcome, sites(self.program))

    def repro(self, data_name: str, **how: bool) -> Printed:
        title = heading(self.spec, self.title)
        return self.treatment.write_repro(
            self.program, self.spec, self.outcome, title, data_name, **how
        )

    def identity(self) -> Identity:
        found, outcome = sites(self.program), self.outcome
        return Identity(
            key_of(outcome, found),
            trigger_of(found),
            outcome.signature,
            outcome.verdict,
            str(self.spec.shortened()),
            title_of(outcome, found),
            any("nonfinite" in site.traits for site in found),
        )

    def met_on_the_way(self) -> tuple[Failing, ...]:
        return tuple(
            Failing(outcome, title_of(outcome, sites(program)), codec.dumps(program))
            for program, outcome in self.others.values()
        )


def _is_about_values(outcome: Outcome) -> bool:
    return outcome.difference is not None and outcome.difference.kind == "values"


def _as_run(program: Program, outcome: Outcome) -> tuple[Program, Outcome]:
    """What really failed: perhaps a part, other values, or the program without its dynamic dims."""
    if outcome.values == OTHER:
        program, outcome = with_other_values(program), replace(outcome, values="")
    if outcome.isolated:
        program = float64_part(program, outcome.isolated) or program
        outcome = replace(outcome, detail=str(outcome.difference), isolated=())
    if outcome.static and outcome.verdict != "ok":
        inputs = (replace(each, values=each.values[:1], dynamic=()) for each in program.inputs)
        program = replace(program, inputs=tuple(inputs))
    return program, outcome
