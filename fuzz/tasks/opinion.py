"""Checks a stored program on another compiler, giving way to a campaign's own workers."""

from __future__ import annotations

import os

from fuzz.oracle.bench import Bench
from fuzz.tasks import replay
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message

# About a third of a busy worker's share. Much lower, and an honest compile looks like a hang.
_NICENESS = 5


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    os.nice(max(0, _NICENESS - os.nice(0)))
    return replay.run(task, bench, channel)
