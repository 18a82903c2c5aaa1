"""The programs that have made a pass fire, to be varied.

A wrong rewrite mostly lacks a condition, so no new coverage leads to the program that shows it.
"""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from fuzz.aim.records import Seed

_PATIENCE = 6
_SMALLEST, _LATEST = 3, 12  # programs kept for each way of firing
_OFF_AIM = 0.15  # how often the rules that are not aimed at have a chance
_SLACK = 3 * 32  # in a seed's size: three calls more than the smallest has


@dataclass(frozen=True)
class Match:
    seed: Seed
    ops: tuple[str, ...]  # the operators that were matched, as far as is known


class Matches:
    """Variants that fire too are varied in turn, so several details can change together."""

    def __init__(self) -> None:
        self._pools: dict[tuple[str, Hashable], list[Match]] = defaultdict(list)
        self._tries: Counter[tuple[str, Hashable]] = Counter()
        self._off_aim: set[Hashable] = set()  # ways of firing that need no line that is aimed at
        self.idle: set[int] = set()  # the probes that run when the pass changes nothing

    def note(self, match: Match, ways: Iterable[Hashable], aimed: set[int] | None = None) -> None:
        """`aimed` are the probes that it reached, of those aimed at. None if there is no aim."""
        for way in ways:
            if aimed is not None and aimed <= self.idle:
                self._off_aim.add(way)
            pool = [*self._pools[match.seed.language, way], match]
            smallest = sorted(pool, key=lambda each: each.seed.size)[:_SMALLEST]
            most = smallest[0].seed.size + _SLACK
            rest = [each for each in pool if each.seed.size <= most and each not in smallest]
            self._pools[match.seed.language, way] = [*smallest, *rest[-_LATEST:]]

    def next(self, draw: random.Random, language: str) -> Match | None:
        aside = () if draw.random() < _OFF_AIM else self._off_aim
        if not (keys := [key for key in self._pools if key[0] == language and key[1] not in aside]):
            return None
        (key,) = draw.choices(keys, [1 / (_PATIENCE + self._tries[each]) for each in keys])
        self._tries[key] += 1
        return draw.choice(self._pools[key])
