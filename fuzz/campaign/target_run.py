"""What a campaign keeps track of for each target, and for each task that a worker has."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzz.campaign.plan import Plan
from fuzz.findings.store import Failure
from fuzz.steering.languages import Split
from fuzz.targets import Spec
from fuzz.targets.target import LANGUAGES
from fuzz.tasks.requests import Shrinking

BATCH_SECONDS = 2.0
_SMALLEST_BATCH = 32  # enough to fill a pack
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

    def next_batch(self, plan: Plan, seed: int, busy: Sequence[str]) -> tuple[Spec, str, range]:
        """Its options, its language and its programs. `busy` are the languages of running ones."""
        language, size, room = self.split.next(self.languages, busy), _SMALLEST_BATCH, self.room
        if plan.feedback:
            size = max(size, int(BATCH_SECONDS / self.seconds_per_case(language)))
            if len(self.languages) > 1 and self.quota < math.inf:  # leave cases for the other
                size = min(size, math.ceil(self.quota / 2))
        if self.returned:
            indices = self.returned.pop(0)
            self.returned[:0] = [indices[int(room) :]] if len(indices) > room else []
            indices = indices[: int(min(len(indices), room))]
        else:
            indices = range(self.next_index, self.next_index + int(min(size, room)))
            self.next_index = indices.stop
        self.promised += len(indices)
        block = indices.start // _SMALLEST_BATCH
        self.turn = block if self.turn is None or not plan.feedback else self.turn + 1
        spec = self.spec.varied(seed, self.turn)
        if spec.through_onnx and not self.has_onnx:
            spec = self.spec
        if not plan.feedback:  # the seed alone decides
            language = self.languages[block % len(self.languages)]
        elif not self.verdicts or (plan.places and self.turn % 2):
            # The defaults answer soonest, and other options may switch the aimed code off.
            spec = self.spec
        return spec.reading(LANGUAGES[language]), language, indices

    def candidates(self, language: str) -> int:
        """How many programs to generate for each that is checked. A fast target takes them all."""
        checking = self.batch_seconds[language] - self.drawing_seconds[language]
        each = max(self.drawing_seconds[language] / max(self.drawn[language], 1), 1e-3)
        count = int(_DRAWING_SHARE * checking / max(self.cases[language], 1) / each)
        is_worthwhile = count >= _FEWEST_CANDIDATES and language != "python"
        return min(count, _MOST_CANDIDATES) if is_worthwhile else 1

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
