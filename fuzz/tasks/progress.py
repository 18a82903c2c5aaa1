"""Hands the best repro so far to the main process, which keeps it on disk."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from corpus.program import Printed
from corpus.python.form import text_of
from fuzz.oracle.executor import Executor
from fuzz.tasks.requests import Reduced, Shrinking
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.pipeline import triage
from fuzz.triage.source import SourceSubject
from fuzz.workers.serve import Channel

_SAVE_SHARE = 0.1  # of the time, at most, goes to printing the best program so far


class Saver:
    """Sends each better repro to be written, unless printing would slow the reduction down."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._stale, self._next = channel, False, 0.0

    def update(self, improved: bool, printed: Callable[[], Printed], state: Shrinking) -> None:
        self._stale |= improved
        if self._stale and (started := time.monotonic()) >= self._next:
            state, self._stale = replace(state, repro=printed()), False
            cost = time.monotonic() - started
            self._next = started + cost / _SAVE_SHARE if cost > 0.2 else 0.0
        self._channel.send(state)


def shrinking(it: FailingProgram, doing: str) -> Shrinking:
    sizes = it.ops_before, len(it.program.ops), it.program.elements
    lines = _lines(text_of(it.program)) if it.program.is_python else 0
    return Shrinking(it.outcome.verdict, *sizes, it.checks, doing, lines=lines)


def report_source(channel: Channel, it: SourceSubject, improved: bool, doing: str) -> None:
    state = Shrinking(it.outcome.verdict, 0, 0, 0, it.checks, doing, lines=_lines(it.best))
    channel.send(replace(state, repro=it.repro) if improved else state)


def triage_source(subject: SourceSubject, original: str, executor: Executor) -> Reduced:
    found = triage(subject, executor)
    lines = _lines(original), _lines(found.repro.source)
    return Reduced(subject.outcome, found.identity.spec, 0, found, lines=lines)


def _lines(text: str) -> int:
    return len(text.strip().splitlines())
