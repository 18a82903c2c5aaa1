"""What a campaign keeps track of for each target, and for each task that a worker has."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzz.campaign.plan import Plan
from fuzz.campaign.sweep import SweepCursor
from fuzz.findings.store import Failure
from fuzz.steering.languages import Split
from fuzz.targets import Spec, triton
from fuzz.targets.target import LANGUAGES
from fuzz.tasks.requests import Shrinking

BATCH_SECONDS = 2.0
_SMALLEST_BATCH = 32  # enough to fill a pack
# Of the search. Samples take seconds to load, which a short campaign should not wait for.
_SWEEP_SHARE, _SWEEP_START = 0.5, 10.0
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
    changed: int = 0  # cases, if the target is a pass
    promised: int = 0  # cases in running batches
    # Of its workers' time, by what it went into: "generate", "check" and "triage".
    spent: dict[str, float] = field(default_factory=lambda: dict.fromkeys(USES, 0.0))
    optional_seconds: float = 0.0  # of triage, on failures that could not be news
    triaged: Counter[str] = field(default_factory=Counter)  # for each bucket
    turn: int | None = None  # decides the options of a batch
    languages: tuple[str, ...] = ("torch",)
    has_onnx: bool = True  # whether the workers' interpreter has the packages for it
    has_triton: bool = False
    split: Split = field(default_factory=Split)
    cases: Counter[str] = field(default_factory=Counter)  # for each language
    drawn: Counter[str] = field(default_factory=Counter)  # candidates, for each language
    batch_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    drawing_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    sweeps: dict[str, SweepCursor] = field(default_factory=dict)  # for each language
    sweep_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return sum(self.spent.values())

    @property
    def room(self) -> float:
        """For how many more cases."""
        return self.quota - self.verdicts.total() - self.promised

    @property
    def unswept(self) -> list[str]:
        return [n for n in self.languages if n in self.sweeps and self.sweeps[n].has_more]

    def can_search(self, plan: Plan) -> bool:
        return self.room > 0 and bool(self.unswept or not plan.only_sweeps)

    def next_language(self, plan: Plan, busy: Sequence[str]) -> tuple[str, bool]:
        """And whether to sweep. `busy` are the languages of the batches that run."""
        if plan.only_sweeps:
            shares = {n: (c.next / (c.size or 1), c.next) for n, c in self.sweeps.items()}
            return min(self.unswept, key=shares.__getitem__), True
        if not plan.feedback:  # the seed alone decides
            start = self.returned[0].start if self.returned else self.next_index
            return self.languages[start // _SMALLEST_BATCH % len(self.languages)], False
        language, searched = (
            self.split.next(self.languages, busy),
            self.seconds - self.spent["triage"],
        )
        is_due = self.sweep_seconds + _SWEEP_START < _SWEEP_SHARE * searched
        return language, is_due and language in self.unswept

    def next_sweep(self, seed: int, language: str) -> tuple[Spec, range]:
        indices = self.sweeps[language].take(min(self.room, max(1, self.quota / len(self.unswept))))
        self.promised += len(indices)
        # A sample fits into one block, so only options bring out a GPU's other kinds of kernel.
        turn = indices.start // _SMALLEST_BATCH
        spec = self.spec.varied(seed, turn) if self.spec.is_interpreted else self.spec
        return spec.reading(LANGUAGES[language]), indices

    def next_batch(self, plan: Plan, seed: int, language: str) -> tuple[Spec, range]:
        """Its options and its programs."""
        size, room = _SMALLEST_BATCH, self.room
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
        if (
            spec.is_interpreted
            and not self.spec.is_interpreted
            and (language == "python" or not self.has_triton)
        ):
            spec = self.spec.choosing({triton.CODEGEN: triton.CPP}).varied(seed, self.turn)
        if spec.through_onnx and not self.has_onnx:
            spec = self.spec
        if plan.feedback and (not self.verdicts or (plan.places and self.turn % 2)):
            # The defaults answer soonest, and other options may switch the aimed code off.
            spec = self.spec
        return spec.reading(LANGUAGES[language]), indices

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
    sweeps: bool = False
    budget: float = 0.0  # seconds, for a failure
