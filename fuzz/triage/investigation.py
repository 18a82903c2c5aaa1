"""One failure, from its first sighting to a reduced, diagnosed and confirmed repro."""

from __future__ import annotations

import base64
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.printer import Printed
from corpus.program import Program, codec
from fuzz import targets
from fuzz.oracle.bench import Bench
from fuzz.oracle.isolate import float64_part
from fuzz.oracle.verdict import Outcome
from fuzz.steering import known
from fuzz.targets import Spec, onnx_export, onnx_readers
from fuzz.triage import repro
from fuzz.triage.environment import environment
from fuzz.triage.exported import exported_program
from fuzz.triage.key import key_of
from fuzz.triage.title import heading, title_of
from fuzz.triage.traits import sites
from fuzz.workers.wire import Message
from reducer.driver import search
from reducer.explain import Explanation, explain

_CHEAP_ELEMENTS, _CHEAP_TRIES = 1_000_000, 5
_FLAKY_TRIES = 10
_MOST_RETRIES = 12
_MOST_OTHERS = 8
_MOST_HEADS = 4
_PLAIN = ("values", "output", True)
_EXPORT_SECONDS, _MOST_EXPORT_BYTES = 30.0, 1 << 18


class Investigation:
    """Holds the smallest program that has shown the pinned signature so far."""

    def __init__(
        self, bench: Bench, program: Program, spec: Spec, outcome: Outcome, width: int = 1
    ) -> None:
        spec = onnx_readers.reading_onnx(spec) if program.is_onnx else spec
        self.bench, self.spec, self.width = bench, spec, width
        self.program, self.outcome = _as_run(program, outcome)
        self.ops_before = len(program.ops)
        self.checks = 0
        self.finished = True
        self.failed = self.tried = 0
        # Other bugs met on the way, by their signature.
        self.others: dict[str, tuple[Program, Outcome]] = {}
        self._outcomes: list[tuple[Program, Outcome]] = []

    def _is_same(self, outcome: Outcome) -> bool:
        return outcome.is_bug and outcome.signature == self.outcome.signature

    def repeats(self) -> bool:
        """Whether the failure comes again. How often decides how many tries a check gets."""
        if self.outcome.verdict == "timeout":
            # Each try is dear. Only an outside compiler is often slow without hanging.
            self._try_again(bool(self.spec.target.extra))
            return self.failed == self.tried
        # One that comes and goes can get lucky, so try it more often where tries are cheap.
        self._try_again(1)
        if not self.spec.target.extra and self.program.elements < _CHEAP_ELEMENTS:
            self._try_again(_CHEAP_TRIES - 1)
        if self.failed < self.tried:
            self._try_again(_FLAKY_TRIES - self.tried)
        return self.failed > 0

    @property
    def _retries(self) -> int:
        if 0 < self.failed < self.tried:
            return min(_MOST_RETRIES, math.ceil(3 * self.tried / self.failed))
        return 1

    def _try_again(self, times: int) -> None:
        for _ in range(times):
            self.failed += self._is_same(self.bench.check(self.program, self.spec, patient=True))
            self.tried += 1
            self.checks += 1

    def still_fail(self, candidates: Sequence[Program], spec: Spec | None = None) -> list[bool]:
        verdicts = [False] * len(candidates)
        for _ in range(self._retries):
            open_ = [at for at, verdict in enumerate(verdicts) if not verdict]
            if not open_:
                break
            outcomes = self.bench.check_all([candidates[at] for at in open_], spec or self.spec)
            self.checks += len(open_)
            for at, outcome in zip(open_, outcomes, strict=True):
                verdicts[at] = self._is_same(outcome)
                if verdicts[at]:
                    self._outcomes = [*self._outcomes[-2 * self.width :], (candidates[at], outcome)]
                elif outcome.is_bug and spec is None:
                    self._note_other(candidates[at], outcome)
        return verdicts

    def _note_other(self, program: Program, outcome: Outcome) -> None:
        seen = self.others.get(outcome.signature)
        if len(program.ops) <= len(seen[0].ops) if seen else len(self.others) < _MOST_OTHERS:
            self.others[outcome.signature] = program, outcome

    def reduce(self, seconds: float | None, report: Callable[[bool, str], None]) -> None:
        """`report` hears whether the best program has changed, and the name of the pass."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        asked, start = self.spec, (self.program, self.outcome)
        if (quick := asked.quickened()).options != asked.options and self._switch(quick):
            self._search(deadline, report)
            if not self._switch(asked):
                self.spec, (self.program, self.outcome) = asked, start
                self._search(deadline, report)
        else:
            self._search(deadline, report)
        if self.spec.is_built_in:
            self._drop_options()

    def _drop_options(self) -> None:
        for key, value in self.spec.shortened().chosen.items():
            if (self.program.is_onnx and key == "frontend") or self._switch(self.spec.without(key)):
                continue
            parts = value.split("+")
            for part in tuple(parts):
                rest = [each for each in parts if each != part]
                chosen = {**self.spec.chosen, key: "+".join(rest)}
                if rest and self._switch(replace(self.spec, chosen=chosen)):
                    parts = rest

    def cause_upstream(self, verdicts: Sequence[str] = ("mismatch",)) -> Investigation | None:
        """The earlier failure, if the last ops only fail because of what they are handed."""
        names = [call.name for call in self.program.ops]
        tails = (set(names[-count:]) for count in range(1, min(len(names), _MOST_HEADS)))
        heads = (known.without(self.program, tail) for tail in tails)
        for head in filter(None, chain(heads, [self._first_part()])):
            if (outcome := self.bench.check(head, self.spec)).verdict in verdicts:
                cause = Investigation(self.bench, head, self.spec, outcome, self.width)
                cause.ops_before, cause.checks = self.ops_before, self.checks
                return cause if cause.repeats() else None
        return None

    def _first_part(self) -> Program | None:
        """A simpler call of the one op that crashes, if it gives a dtype that the crash names."""
        program, outcome = self.others.get("mismatch|dtype", (None, None))
        if program is None or outcome is None or self.outcome.verdict != "crash":
            return None
        is_same_op = [call.op for call in program.ops] == [call.op for call in self.program.ops]
        is_named = outcome.difference and outcome.difference.actual in self.outcome.detail
        return program if is_same_op and is_named else None

    def _switch(self, spec: Spec) -> bool:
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

    def _adopt(self, program: Program) -> None:
        outcome = next((seen for each, seen in self._outcomes if each is program), None)
        if outcome is None and self.still_fail([program])[0]:
            outcome = self._outcomes[-1][1]
        if outcome is not None:
            self.program, self.outcome = _as_run(program, outcome)

    @property
    def title(self) -> str:
        return title_of(self.outcome, sites(self.program))

    def repro(self, data_name: str, *, plain: bool = False) -> Printed:
        title = heading(self.spec, self.title)
        return repro.write_repro(
            self.program, self.spec, self.outcome, title, data_name, plain=plain
        )

    def identity(self) -> dict[str, Any]:
        """What tells this bug from others."""
        found = sites(self.program)
        return {
            "key": key_of(self.outcome, found),
            "trigger": known.trigger_of(found),
            "signature": self.outcome.signature,
            "verdict": self.outcome.verdict,
            "spec": str(self.spec.shortened()),
            "title": title_of(self.outcome, found),
            "nonfinite": any("nonfinite" in site.traits for site in found),
        }

    def conclude(self, data_name: str, *, diagnose: bool = True) -> Message:
        """The finding's details, with its program, its repro and the repro's data as blobs."""
        checks, others = self.checks, dict(self.others)
        details: dict[str, Any] = {"what_matters": [], "needs": [], "where": "", "project": ""}
        if self.program.is_onnx:
            from corpus.onnx.reference import reference_name

            data_name = Path(data_name).with_suffix(".onnx").name
            details["reference"] = reference_name(self.program)
        if diagnose:
            explanation = self._explain()
            details["what_matters"] = list(explanation.sentences)
            details["needs"] = sorted(explanation.needs)
            details["where"], details["project"] = self._where()
            if not details["project"]:
                details["onnx"] = self._as_exported(f"{Path(data_name).stem}_onnx.onnx")
        self.others = others
        is_pytorchs = (details["project"] or self.spec.target.project) == "pytorch"
        found = self.outcome.difference
        may_be_plain = is_pytorchs and found and (found.kind, found.place, found.whole) == _PLAIN
        for plain in (*[True] * bool(may_be_plain), *[False] * self._retries):
            printed = self.repro(data_name, plain=plain)
            confirmed, output = repro.fails_afresh(
                printed, data_name, self.spec, self.outcome, self.bench.heartbeat
            )
            if confirmed:
                break
        details |= {
            "outcome": asdict(self.outcome),
            "ops_before": self.ops_before,
            "ops_after": len(self.program.ops),
            "elements": self.program.elements,
            "checks": checks,
            "finished": self.finished,
            "reproduced": [self.failed + confirmed, self.tried + 1],
            "repro_output": output,
            "environment": environment(self.spec, is_pytorchs),
            "default_tolerances": plain,
        }
        data = {**self.identity(), "confirmed": confirmed, "details": details}
        blobs = (codec.dumps(self.program), printed.source.encode(), printed.data or b"")
        return Message("result", data, blobs)

    def _explain(self) -> Explanation:
        if not self.program.is_onnx:
            return explain(self.program, self.still_fail, width=self.width)
        from reducer.onnx.explain import explain_model

        return explain_model(self.program, self.still_fail)

    def _as_exported(self, data_name: str) -> dict[str, Any] | None:
        """A repro without PyTorch, if the model that it exported fails alike on its own."""
        if self.program.is_onnx or not onnx_readers.goes_through_onnx(self.spec):
            return None
        if self.outcome.verdict == "timeout" or self.outcome.stage in onnx_export.CULPRITS:
            return None
        model = exported_program(self.bench, self.program, self.spec)
        if model is None:
            return None
        if not self._is_same(outcome := self.bench.check(model, self.spec, patient=True)):
            return None
        case = Investigation(self.bench, model, self.spec, outcome, self.width)
        case.reduce(_EXPORT_SECONDS, lambda improved, pass_name: None)
        answer = case.conclude(data_name, diagnose=False)
        _, script, file = answer.blobs
        if (
            not answer.data["confirmed"]
            or len(file) > _MOST_EXPORT_BYTES
            or f'"{data_name}"' in script.decode()
        ):
            return None
        details = answer.data["details"]
        return {
            **{key: details[key] for key in ("ops_before", "ops_after", "reference")},
            "script": script.decode(),
            "model": base64.b64encode(file).decode(),
        }

    def _where(self) -> tuple[str, str]:
        """The first stage or pass at fault, and the project that owns it if not the target's."""
        target = self.spec.target
        if self.outcome.verdict != "mismatch" and self.outcome.stage in target.culprits:
            return target.culprits[self.outcome.stage]
        own = onnx_readers.suspects(self.spec) if self.program.is_onnx else None
        for suspect in own or target.suspects(self.spec.options):
            try:
                spec = targets.parse(suspect.spec)
                is_own = spec.shortened() == self.spec.shortened()
                if is_own or self.still_fail([self.program], spec)[0]:
                    return suspect.blame, suspect.project
            except InputError:
                continue  # it needs a package that is not installed
        return f"the {self.outcome.stage} stage", ""


def _as_run(program: Program, outcome: Outcome) -> tuple[Program, Outcome]:
    """What really failed: perhaps only a part, or the program without its dynamic dims."""
    if outcome.isolated:
        program = float64_part(program, outcome.isolated) or program
        outcome = replace(outcome, detail=str(outcome.difference), isolated=())
    if outcome.static and outcome.verdict != "ok":
        inputs = (replace(each, values=each.values[:1], dynamic=()) for each in program.inputs)
        program = replace(program, inputs=tuple(inputs))
    return program, outcome
