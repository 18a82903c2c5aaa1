"""Notices what a pass changes. A graph that it leaves alone needs no run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from corpus.errors import InputError
from fuzz.targets.target import Code, Component, Job

STAGE, CHECK_STAGE = STAGES = "pass", "pass-check"
STOP = "stop_if_unchanged"  # a recipe calls this, in a worker
NO_OP = "graph"  # stands for the ops, where a pass has changed something else
# What a graph consists of: for each part its operator, if it has one, and all else about it.
Parts = Counter[tuple[str, object]]


class UnchangedError(InputError):
    """It ends a check early. No compiler's handler of errors takes it for a failure."""


@dataclass
class Changes:
    touched: set[str] = field(default_factory=set)
    look: Callable[[], Parts] = Counter  # at the graph that the pass has been handed


noted: ContextVar[Changes | None] = ContextVar("changes", default=None)


@contextmanager
def noting() -> Iterator[Changes]:
    before = noted.set(changes := Changes())
    try:
        yield changes
    finally:
        noted.reset(before)


def components(name: str, code: Code) -> dict[str, Component]:
    return {
        STAGE: Component(name, "", "crashes the pass", code),
        CHECK_STAGE: Component(name, "", "is made invalid", code),
    }


def watched(
    function: Callable[[Any], Any], parts: Callable[[Any], Parts], job: Job
) -> Callable[[Any], Any]:
    """The pass, which then always gives the graph. It leaves the job in `CHECK_STAGE`."""

    def call(graph: Any) -> Any:
        changes, before = noted.get() or Changes(), parts(graph)
        changes.look = lambda: parts(graph)
        job.enter(STAGE)
        result = function(graph)
        job.enter(CHECK_STAGE)
        if isinstance(result, int | tuple | list | str):
            raise InputError(f"the pass returns a {type(result).__name__}. Return the graph")
        result = graph if result is None else result
        changes.touched.update(_touched(before, parts(result)))
        return result

    return call


def hand_to_recipe(function: Callable[[Any], Any], parts: Callable[[Any], Parts], job: Job) -> None:
    """Defines the two names that the recipe of a pass calls in a worker."""
    job.names["rewrite"] = watched(function, parts, job)
    job.names[STOP] = stop_if_unchanged


def _touched(before: Parts, after: Parts) -> set[str]:
    """The operators that have gone, or else those that have changed."""
    old, new = (Counter(op for op, _ in each.elements() if op) for each in (before, after))
    changed = {op for op, _ in before - after if op}
    return {*(old - new)} or changed or ({NO_OP} if before != after else set())


def stop_if_unchanged() -> None:
    if (changes := noted.get()) and not changes.touched:
        raise UnchangedError
