"""Decides which program to change next, and with which hints, from what earlier ones reached."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fuzz.aim import watch
from fuzz.aim.coverage import Coverage
from fuzz.aim.matches import Matches
from fuzz.aim.records import Collection, Seed
from fuzz.generator.mutation.hints import Hints, Tree

_BLIND, _RARE, _SEEDS = 0.08, 0.25, 0.15  # shares of the programs; goals get the rest
_VARIED = 0.5  # the share that goes to programs on which a pass has fired, before all of those
_RECENT = 0.4  # how often a goal's latest mutant is changed, in place of its smallest program
_PATIENCE = 6  # after so many tries, a goal gets half as much
_FAILING = 0.15  # a mutant of a failing program mostly fails in the same way
_MOST_SEEN = 200_000


@dataclass(frozen=True)
class Job:
    """With no parent, the program is grown from the hints."""

    parent: Seed | None = None
    hints: Hints = field(default_factory=Hints)
    mate: Seed | None = None


class SeedPicker:
    """A *goal* is a mark whose code leads on to code that nothing has reached from there."""

    def __init__(self, coverage: Coverage | None, trees: Sequence[Tree]) -> None:
        self.coverage, self.collection = coverage, Collection()
        self.matches, self._trees = Matches(), tuple(trees)
        self._tries: Counter[int] = Counter()
        self._hits: Counter[int] = Counter()
        self._recent: dict[int, Seed] = {}
        self._seen: set[str] = set()
        self._goals: dict[int, int] | None = None

    def learn(self, others: Iterable[Seed]) -> None:
        """What other workers have kept."""
        for each in others:
            if self.is_new(each) and self.collection.add(each):
                self._goals = None

    def is_new(self, program: Seed) -> bool:
        if len(self._seen) > _MOST_SEEN:
            self._seen.clear()
        before = len(self._seen)
        self._seen.add(program.name)
        return len(self._seen) > before

    def note(self, ran: Seed) -> bool:
        """Whether it is worth keeping."""
        self._hits.update(ran.marks)
        if not ran.fails:
            best = self.collection.best
            near = (m for m in ran.marks if m in best and ran.size <= 2 * best[m].size)
            self._recent.update(dict.fromkeys(near, ran))
        if is_kept := self.collection.add(ran):
            self._goals = None
        return is_kept

    def next(self, draw: random.Random, language: str, seeds: Sequence[Seed]) -> Job | None:
        """None asks for a program that is generated blindly."""
        share, kept = draw.random(), self.collection.programs
        mates = [each for each in (*seeds, *kept) if each.language == language]
        mate = draw.choice(mates) if mates else None
        if draw.random() < _VARIED and (match := self.matches.next(draw, language)):
            return Job(match.seed, Hints(matched=match.ops), mate)
        if self.coverage is None:
            if seeds and (not self._trees or draw.random() < 0.6):
                return Job(draw.choice(seeds), mate=mate)
            return Job(hints=Hints(trees=self._trees)) if self._trees else None
        if share < _BLIND:
            return None
        goals = self._open_goals()
        weights = {mark: worth / (_PATIENCE + self._tries[mark]) for mark, worth in goals.items()}
        if (kept and share < _BLIND + _RARE) or not weights:
            marks = self.collection.best
            weights = {
                m: self.coverage.worth(watch.probe_of(m)) / (1 + self._hits[m]) for m in marks
            }
        for mark in weights:
            if best := self.collection.best.get(mark):
                weights[mark] *= (best.language == language) * (_FAILING if best.fails else 1)
        if not any(weights.values()):
            return None
        (mark,) = draw.choices(list(weights), list(weights.values()))
        self._tries[mark] += 1
        hints, parent = self.coverage.hints(mark, language), self.collection.best.get(mark)
        if seeds and share > 1 - _SEEDS:
            return Job(draw.choice(seeds), hints, mate)
        if parent is None or (self._is_common(mark) and hints.ops and draw.random() < 0.5):
            name = self.coverage.function_name(mark)
            own = tuple(each for each in self._trees if name in each.functions)
            return Job(None, hints + Hints(trees=own * (language == "torch")))
        recent = self._recent.get(mark)
        is_usable = recent and recent.language == language and draw.random() < _RECENT
        return Job(recent if is_usable else parent, hints, mate)

    def _is_common(self, mark: int) -> bool:
        """Most programs get here, so the one that was kept has nothing to offer."""
        return 2 * self._hits[mark] > max(self._hits.values(), default=0)

    def _open_goals(self) -> dict[int, int]:
        """Each with the worth of what lies behind it. The start of a function is a goal too."""
        assert self.coverage is not None
        if self._goals is None:
            coverage, marks = self.coverage, self.collection.best
            reached = set(map(watch.probe_of, marks))
            starts = [*coverage.starts, *coverage.passes]
            goals = {watch.mark_of(n): coverage.worth(n) for n in starts if n not in reached}
            for mark in marks:
                caller, onward = watch.caller_of(mark), coverage.after.get(watch.probe_of(mark), ())
                worths = [
                    coverage.worth(number) * (1 if number in reached else 4)
                    for number in onward
                    if watch.mark_of(number, caller) not in marks
                ]
                goals[mark] = max(worths, default=0)
            self._goals = {mark: worth for mark, worth in goals.items() if worth}
        return self._goals
