"""What every method of blame is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from corpus.program import Program
from fuzz.findings.details import Blame
from fuzz.oracle.executor import Executor
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.workers.sandbox import Death, Enter

T = TypeVar("T")


@dataclass(frozen=True)
class Location:
    """All but the blame are those of a `Cause`. Without a place, it does not group."""

    blame: Blame | None
    place: str = ""
    decisive: bool = False
    lines: tuple[str, ...] = ()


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

    def run(self, enter: Enter) -> Outcome:
        """Only inside `in_a_fork`."""
        return judge_program(self.program, self.spec, enter)
