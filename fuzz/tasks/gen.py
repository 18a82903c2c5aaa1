"""Writes generated programs as case files."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

from corpus.files import write_atomically
from corpus.printer import print_case
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.generator.table import operator_name
from fuzz.workers.bench import Bench
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    stream, seed, operators = stream_for(task.data["settings"]), task.data["seed"], set()
    for index in range(task.data["start"], task.data["stop"]):
        program, path = (
            stream.program(seed, index),
            Path(task.data["folder"], f"case_{index:05}.py"),
        )
        data = path.with_suffix(".data")
        doc = f"Program {index} of seed {seed}."
        printed = print_case(
            program, doc=doc, data_name=data.name if stream.settings.large_bytes else None
        )
        if printed.data is not None:
            write_atomically(data, printed.data)
        write_atomically(path, printed.source)
        operators |= {operator_name(call.op) for call in program.ops}
        channel.heartbeat()
    return Message("result", {"operators": sorted(operators)})


def stream_for(fields: dict[str, Any]) -> Stream:
    return _stream(Settings(**fields))


@lru_cache(maxsize=2)
def _stream(settings: Settings) -> Stream:
    return Stream(settings)
