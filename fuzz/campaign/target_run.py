"""What a campaign keeps track of for each target, and for each task that a worker has."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from fuzz.findings.store import Failure
from fuzz.steering.languages import Split
from fuzz.targets import Spec
from fuzz.tasks.requests import Shrinking

USES = ("generate", "check", "triage")
_DRAWING_SHARE = 0.15  # of the time that checks take, which choosing among candidates may add
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 5, 32


@dataclass
class TargetRun:
    """One target's share of the campaign."""

    spec: Spec
    quota: float
    next_index: int
    version: str | None = None  # known once the target has been prepared
    returned: list[range] = field(default_factory=list)  # indices that a batch did not get to
    verdicts: Counter[str] = field(default_factory=Counter)
    depths: Counter[str] = field(default_factory=Counter)  # how many cases stopped at each
    promised: int = 0  # cases in running batches
    # Of its workers' time, by what it went into: "generate", "check" and "triage".
    spent: dict[str, float] = field(default_factory=lambda: dict.fromkeys(USES, 0.0))
    optional_seconds: float = 0.0  # of triage, on failures that could not be news
    triaged: Counter[str] = field(default_factory=Counter)  # for each bucket
    turn: int | None = None  # decides the options of a batch
    languages: tuple[str, ...] = ("torch",)
    has_onnx: bool = True  # whether the workers' interpreter has the packages for it
    split: Split = field(default_factory=Split)
    cases: Counter[str] = field(default_factory=Counter)  # for each language
    drawn: Counter[str] = field(default_factory=Counter)  # candidates, for each language
    batch_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    drawing_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def seconds(self) -> float:
        return sum(self.spent.values())

    @property
    def room(self) -> float:
        """For how many more cases."""
        return self.quota - self.verdicts.total() - self.promised

    def candidates(self, language: str) -> int:
        """How many programs to generate for each that is checked. A fast target takes them all."""
        checking = self.batch_seconds[language] - self.drawing_seconds[language]
        each = max(self.drawing_seconds[language] / max(self.drawn[language], 1), 1e-3)
        count = int(_DRAWING_SHARE * checking / max(self.cases[language], 1) / each)
        return min(count, _MOST_CANDIDATES) if count >= _FEWEST_CANDIDATES else 1

    def seconds_per_case(self, language: str) -> float:
        cases = self.cases[language]
        return max(self.batch_seconds[language] / cases, 1e-3) if cases else 1.0


@dataclass
class Running:
    run: TargetRun
    spec: Spec
    indices: range = range(0)
    failure: Failure | None = None
    started: float = field(default_factory=time.monotonic)
    progress: Shrinking | None = None
    candidates: int = 1  # for each case of a batch
    language: str = ""
    budget: float = 0.0  # seconds, for a failure
