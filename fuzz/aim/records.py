"""What a campaign and its workers tell each other as they explore. None of this needs torch."""

from __future__ import annotations

import hashlib
from array import array
from dataclasses import dataclass, field
from functools import cached_property

from fuzz.aim.places import Place

Lines = dict[str, list[int]]  # for each file; a pass counts as a file of one line


@dataclass(frozen=True)
class Seed:
    """A program worth mutating. A seed that has not run yet has no marks."""

    program: bytes
    language: str
    size: int = 0
    packed_marks: bytes = b""
    fails: bool = False

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(self.program).hexdigest()[:16]

    @property
    def marks(self) -> array[int]:
        return array("q", self.packed_marks)


@dataclass
class Collection:
    """For each mark, the smallest program that reaches it, and one that passes if any does."""

    best: dict[int, Seed] = field(default_factory=dict)

    def add(self, new: Seed) -> bool:
        """Whether it is now the best for some mark."""
        won = [
            mark
            for mark in new.marks
            if (old := self.best.get(mark)) is None or (new.fails, new.size) < (old.fails, old.size)
        ]
        self.best.update(dict.fromkeys(won, new))
        return bool(won)

    @property
    def programs(self) -> list[Seed]:
        return list({id(each): each for each in self.best.values()}.values())


@dataclass(frozen=True)
class MutationPlan:
    """Makes a batch mutate programs. With no places and no seeds, it starts from patterns."""

    places: tuple[Place, ...] = ()
    kept: tuple[Seed, ...] = ()
    seeds: tuple[Seed, ...] = ()  # a sample of them
    untried: tuple[Seed, ...] = ()  # seeds to run as they are, before anything else
    is_aimed: bool = False  # or else its places are all of the compiler that is measured


@dataclass(frozen=True)
class MutationResult:
    kept: tuple[Seed, ...]  # the new ones
    aimed: Lines
    reached: Lines
    untried: tuple[Seed, ...]  # those that it did not get to
    is_aside: bool  # it is aimed, and none of its failures ran the aimed code
    goals: tuple[tuple[int, ...], ...] = ()  # see `goals.py`
    probes: tuple[int, ...] = ()  # that were reached
