"""The source of every random decision. Zero is always the simplest answer, so programs shrink."""

from __future__ import annotations

import random
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")


class Reject(Exception):
    """This attempt leads to no valid call. The step is undone and another is drawn."""


def require(condition: object) -> None:
    if not condition:
        raise Reject


class Choices:
    grain = 10_000  # how finely `chance` divides the odds

    def below(self, bound: int) -> int:
        raise NotImplementedError

    def together(self, decide: Callable[[], T]) -> T:
        """Marks decisions that a shrinker should delete as one."""
        return decide()

    def integer(self, low: int, high: int) -> int:
        require(low <= high)
        return low + self.below(high - low + 1)

    def chance(self, odds: float) -> bool:
        return odds >= 1 or (odds > 0 and self.below(self.grain) >= self.grain * (1 - odds))

    def pick(self, items: Sequence[T]) -> T:
        return items[self.integer(0, len(items) - 1)]

    def weighted(self, items: Sequence[T], weights: Sequence[int]) -> T:
        require(items)
        totals = list(accumulate(weights))
        return items[bisect_right(totals, self.below(totals[-1]))]

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        left = list(items)
        return [left.pop(self.integer(0, len(left) - 1)) for _ in range(count)]


class SeededChoices(Choices):
    def __init__(self, *key: object) -> None:
        # Python promises that `random()` keeps its sequence across versions for a given seed.
        self._random = random.Random(repr(key)).random

    def below(self, bound: int) -> int:
        return int(self._random() * bound)
