"""One failure, from its first sighting to the smallest program that shows it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from corpus.other_values import with_other_values
from corpus.program import Printed, Program, codec
from corpus.program.edit import anonymous, without
from corpus.python.form import text_of
from fuzz.findings.details import Failing
from fuzz.oracle.effort import Effort
from fuzz.oracle.executor import Executor
from fuzz.oracle.isolate import float64_part
from fuzz.oracle.verdict import OTHER, WRONG_DTYPE, Outcome, Signature
from fuzz.targets import Spec
from fuzz.triage import python_repro, repro
from fuzz.triage.title import heading, python_title, title_of
from fuzz.triage.traits import sites
from fuzz.workers.sandbox import Enter
from reducer.driver import search
from reducer.stand_ins import with_stand_ins

_CHEAP_ELEMENTS, _CHEAP_SECONDS, _CHEAP_TRIES = 1_000_000, 0.05, 5
_FLAKY_TRIES = 10
_MOST_RETRIES = 12
_MOST_OTHERS = 8
_MOST_HEADS = 4
_MOST_PASSING = 48


class FailingProgram:
    """Holds the smallest program that has shown the pinned signature so far."""

    def __init__(
        self, executor: Executor, program: Program, spec: Spec, outcome: Outcome, width: int = 1
    ) -> None:
        self.executor, self.spec, self.width = executor, spec.reading(program.dialect.name), width
        self.first_place = spec.place
        self.program, self.outcome = _as_run(program, outcome)
        self.ops_before = len(program.ops)
        self.checks = 0
        self.finished = True
        self.failed = self.tried = 0
        # Other bugs met on the way, by their signature.
        self.others: dict[Signature, tuple[Program, Outcome]] = {}
        self.passing: deque[Program] = deque(maxlen=_MOST_PASSING)  # the latest candidates that did
        self._is_quick = True  # a program is only kept once `switch` has checked it in full
        self._outcomes: list[tuple[Program, Outcome]] = []

    def repeats(self) -> bool:
        """Whether the failure comes again. How often decides how many tries a check gets."""
        if self.outcome.verdict == "timeout":
            return True  # each try is dear, and a patient check has seen it
        # One that comes and goes can get lucky, so try it more often where tries are cheap.
        self._try_again(1)
        if not self.spec.target.start_up and self.executor.last_seconds < _CHEAP_SECONDS:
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
            (outcome,) = self.executor.check_all(
                [self.program], self.spec, patient=True, level=Effort.QUICK
            )
            if self.outcome.is_same_failure(outcome):  # what was stored may be of an earlier form
                self.failed += 1
                self.program, self.outcome = _as_run(self.program, outcome)
            self.tried += 1
            self.checks += 1

    def still_fail(self, candidates: Sequence[Program], spec: Spec | None = None) -> list[bool]:
        verdicts = [False] * len(candidates)
        for _ in range(self.retries):
            open_ = [at for at, verdict in enumerate(verdicts) if not verdict]
            if not open_:
                break
            programs = [candidates[at] for at in open_]
            level = Effort.QUICK if self._is_quick and not spec else Effort.FULL
            stage = "" if spec or self.outcome.difference else self.outcome.stage
            outcomes = self.executor.check_all(
                programs, spec or self.spec, level=level, stop_after=stage
            )
            self.checks += len(open_)
            for at, outcome in zip(open_, outcomes, strict=True):
                verdicts[at] = self.outcome.is_same_failure(outcome)
                # In one plain call, a lost write does not turn into a wrong output.
                is_elsewhere = outcome.signature.cause != self.outcome.signature.cause
                verdicts[at] &= not (is_elsewhere and self.program.is_flat)
                # A plain fault may look like a habit by chance, until the program is simpler.
                verdicts[at] |= not spec and self.outcome.signature.is_mild_form_of(
                    outcome.signature
                )
                if not spec and outcome.is_bug and self._strays(candidates[at]):
                    verdicts[at] = False
                elif verdicts[at]:
                    self._outcomes = [*self._outcomes[-2 * self.width :], (candidates[at], outcome)]
                # What an edit makes of a Python program is seldom what anyone would write.
                elif outcome.is_bug and spec is None and not self.program.is_python:
                    self._note_other(candidates[at], outcome)
                elif outcome.verdict == "ok" and spec is None and self._is_small(candidates[at]):
                    self.passing.append(candidates[at])
        return verdicts

    def _strays(self, candidate: Program) -> bool:
        """Whether the standard may forbid it, though it allows the best model so far."""
        target = self.spec.target
        runs_there = target.stands_in or target.without_pass
        if not candidate.is_onnx or runs_there or not self._is_small(self.program):
            return False

        def is_allowed(program: Program) -> bool:
            return self.executor.in_eager(partial(_has_one_meaning, codec.dumps(program))) is True

        return not is_allowed(candidate) and is_allowed(self.program)

    @staticmethod
    def _is_small(program: Program) -> bool:
        return program.elements < _CHEAP_ELEMENTS

    def _note_other(self, program: Program, outcome: Outcome) -> None:
        seen = self.others.get(outcome.signature)
        if len(program.ops) <= len(seen[0].ops) if seen else len(self.others) < _MOST_OTHERS:
            is_sure = not (self._is_quick and _is_about_values(outcome))
            if is_sure or self.executor.check(program, self.spec).signature == outcome.signature:
                self.others[outcome.signature] = program, outcome

    def reduce(self, report: Callable[[bool, str], None]) -> None:
        """`report` hears whether the best program has changed, and the name of the pass."""
        self.finished = False
        self._try_the_host()  # checks are quicker there, and anyone can run the repro
        asked, start = self.spec, (self.program, self.outcome)
        is_quickened = any(map(self.switch, asked.quickened()))
        self._search(report)
        # Quick checks only compare results in another way, so an exception needs no second look.
        if (is_quickened or self.outcome.difference) and not self.switch(asked):
            self._is_quick = False
            self.spec, (self.program, self.outcome) = asked, start
            self._search(report)
        if self.spec.target.is_built_in or self.spec.target.without_pass:
            self._try_the_host()
            self._drop_options()
        self.finished = True

    @contextmanager
    def aside(self) -> Iterator[None]:
        """What fails in other ways meanwhile was not met on the way, and is forgotten."""
        others = dict(self.others)
        try:
            yield
        finally:
            self.others = others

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

    def cause_upstream(self, verdicts: Sequence[str]) -> FailingProgram | None:
        """The earlier failure, if the last ops only fail because of what they are handed."""
        names = [call.name for call in self.program.ops]
        tails = (set(names[-count:]) for count in range(1, min(len(names), _MOST_HEADS)))
        heads = (without(self.program, tail) for tail in tails)
        for head in filter(None, chain(heads, [self._first_part()])):
            if (outcome := self.executor.check(head, self.spec, patient=True)).verdict in verdicts:
                cause = FailingProgram(self.executor, head, self.spec, outcome, self.width)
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

    def _search(self, report: Callable[[bool, str], None]) -> None:
        last = self.program

        def on_progress(best: Program, checks: int, pass_name: str) -> None:
            nonlocal last
            improved, last = best is not last, best
            if improved:
                self._adopt(best)
            report(improved, pass_name)

        shrink = partial(search, judge=self.still_fail, width=self.width, on_progress=on_progress)
        on_progress(shrink(last).program, 0, "stand-ins")
        if self.program.is_python:
            return
        if (plain := with_stand_ins(self.program, self.still_fail)) is not self.program:
            on_progress(shrink(plain).program, 0, "stand-ins")

    def _adopt(self, program: Program) -> None:
        outcome = next((seen for each, seen in self._outcomes if each is program), None)
        if outcome is None and self.still_fail([program])[0]:
            outcome = self._outcomes[-1][1]
        if outcome is not None:
            self.program, self.outcome = _as_run(program, outcome)

    @property
    def title(self) -> str:
        if self.program.is_python:
            return python_title(self.outcome, text_of(self.program))
        return title_of(self.outcome, sites(self.program))

    def repro(self, data_name: str, plain: bool = False) -> Printed:
        suffix = self.program.dialect.data_suffix  # a script may have become an ONNX model
        data_name = data_name and Path(data_name).with_suffix(suffix).name
        told = self.program, self.spec, self.outcome, heading(self.spec, self.title), data_name
        if self.program.is_python:
            text = self.program.dialect.print(self.program, doc=told[3]).source
            main = python_repro.main_block(self.spec, self.outcome, plain)
            return Printed(self.spec.with_stand_in(f"{text}\n\n{main}"))
        if not self.program.is_onnx:
            return repro.write_repro(*told, plain=plain)
        from fuzz.triage import model_repro  # it needs an extra

        return replace(model_repro.write_repro(*told), suffix=suffix)

    def met_on_the_way(self) -> tuple[Failing, ...]:
        return tuple(
            Failing(outcome, title_of(outcome, sites(program)), codec.dumps(anonymous(program)))
            for program, outcome in self.others.values()
        )


def _has_one_meaning(stored: bytes, enter: Enter) -> bool:
    from corpus.onnx.strict import has_one_meaning  # it needs an extra

    return has_one_meaning(codec.loads(stored))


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
