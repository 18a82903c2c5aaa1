"""Checks a stored program again."""

from __future__ import annotations

from dataclasses import asdict

from corpus.program import codec
from fuzz.oracle.bench import Bench
from fuzz.tasks.prepare import prepare
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    """A flaky failure gets `tries` chances to show."""
    spec, program = prepare(task.data["spec"], bench), codec.loads(task.blobs[0])
    for _ in range(task.data.get("tries", 1)):
        if (outcome := bench.check(program, spec, patient=True)).is_bug:
            break
    return Message("result", {"outcome": asdict(outcome), "versions": spec.target.versions()})
