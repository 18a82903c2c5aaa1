"""Hands the best repro so far to the main process, which keeps it on disk."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from corpus.program import Printed
from fuzz.tasks.requests import Shrinking
from fuzz.workers.serve import Channel

_SAVE_SHARE = 0.1  # of the time, at most, goes to printing the best program so far


class Saver:
    """Sends each better repro to be written, unless printing would slow the reduction down."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._stale, self._next = channel, False, 0.0

    def flush(self) -> None:
        self._next = 0.0

    def update(self, improved: bool, printed: Callable[[], Printed], state: Shrinking) -> None:
        self._stale |= improved
        if self._stale and (started := time.monotonic()) >= self._next:
            state, self._stale = replace(state, repro=printed()), False
            cost = time.monotonic() - started
            self._next = started + cost / _SAVE_SHARE if cost > 0.2 else 0.0
        self._channel.send(state)
