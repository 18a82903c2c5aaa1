"""What every method of blame is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from corpus.program import Program
from fuzz.findings.details import Blame
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.executor import Executor
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import EAGER, ORACLE, Outcome
from fuzz.targets import Spec, export
from fuzz.triage.blame.source import IsOwn
from fuzz.triage.blame.tracer import Trace, traced
from fuzz.workers.sandbox import Death, Enter

T = TypeVar("T")


@dataclass(frozen=True)
class Location:
    """All but the blame are those of a `Cause`. Without a place, it does not group."""

    blame: Blame | None
    place: str = ""
    decisive: bool = False
    lines: tuple[str, ...] = ()
    whole: bool = False
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class BlameQuery:
    executor: Executor
    program: Program
    spec: Spec
    outcome: Outcome
    neighbours: Sequence[Program] = ()  # programs like it that pass

    def in_a_fork(self, work: Callable[[Enter], T]) -> T | None:
        """The work may patch the compiler at will. None if that process dies."""
        self.executor.load(self.spec)
        self.executor.warm_up(None if self.program.is_onnx else self.spec)
        result = self.executor.run(work, self.executor.limits.seconds * 4)
        return None if isinstance(result, Death) else result

    def traced(self, program: Program, is_own: IsOwn, enter: Enter) -> tuple[Outcome, Trace]:
        """Only inside `in_a_fork`."""
        effort.set(Effort.QUICK)
        with traced(is_own) as (trace, switch):

            def on_stage(stage: str) -> None:
                switch(stage not in (EAGER, ORACLE, export.STAGE))
                enter(stage)

            return judge_program(program, self.spec, on_stage), trace

    def run(self, enter: Enter) -> Outcome:
        """Only inside `in_a_fork`."""
        return judge_program(self.program, self.spec, enter)
