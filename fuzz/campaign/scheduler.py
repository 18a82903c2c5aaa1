"""Decides what the next free worker does. It is a pure function of the campaign's state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

TRIAGE_SHARE = 0.38  # of a target's time, while there is searching to do
_OPTIONAL_SHARE = 0.1  # of it too, for failures that cannot be news
MANY_WAITING = 500  # from here on triage goes first, so that the queue stops growing


class Rank(IntEnum):
    NEW_BUCKET = auto()
    UNEXPLAINED = auto()  # its bucket is known, but no known cause accounts for it
    ASIDE = auto()  # it has nothing to do with the campaign's aim
    KNOWN = auto()  # it can only teach another trigger of a known bug


@dataclass(frozen=True)
class Waiting:
    id: int
    rank: Rank
    triaged: int = 0  # how many failures of its bucket have been, in this run
    hangs: bool = False  # so each check of it costs seconds


@dataclass(frozen=True)
class TargetState:
    """Its seconds include those of the tasks that are running."""

    is_prepared: bool = True
    can_search: bool = True
    search_seconds: float = 0.0
    triage_seconds: float = 0.0
    optional_seconds: float = 0.0  # a part of `triage_seconds`
    waiting: Sequence[Waiting] = ()


class Work(Enum):
    PREPARE = auto()
    SEARCH = auto()
    TRIAGE = auto()


@dataclass(frozen=True)
class Task:
    target: int
    work: Work
    failure: int | None = None


def next_task(targets: Sequence[TargetState], in_time: bool) -> Task | None:
    """For the target that has had the least time. Past the time, only new buckets are triaged."""
    spent = [each.search_seconds + each.triage_seconds for each in targets]
    for at in sorted(range(len(targets)), key=spent.__getitem__):
        state = targets[at]
        searches = state.can_search and in_time
        if not state.is_prepared:
            if in_time:
                return Task(at, Work.PREPARE)
            continue
        if not searches:
            lowest = Rank.ASIDE if in_time else Rank.NEW_BUCKET
        elif len(state.waiting) >= MANY_WAITING:
            lowest = Rank.ASIDE
        elif state.triage_seconds > TRIAGE_SHARE * spent[at]:
            return Task(at, Work.SEARCH)
        else:
            has_spare = state.optional_seconds < _OPTIONAL_SHARE * spent[at]
            lowest = Rank.KNOWN if has_spare else Rank.UNEXPLAINED
        if due := [each for each in state.waiting if each.rank <= lowest]:
            return Task(at, Work.TRIAGE, min(due, key=_urgency).id)
        if searches:
            return Task(at, Work.SEARCH)
    return None


def _urgency(failure: Waiting) -> tuple[int, ...]:
    """A late failure has got past more known causes than an early one, so it is likelier new."""
    order = failure.id if failure.rank is Rank.NEW_BUCKET else -failure.id
    return failure.rank, failure.hangs, failure.triaged, order
