"""Writes generated programs as case files."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from corpus.printer import print_case
from corpus.program import Program
from fuzz.generator.settings import Settings
from fuzz.generator.table import operator_name
from fuzz.host.files import require_free, write_atomically
from fuzz.oracle.bench import Bench
from fuzz.tasks.drawing import Drawing
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    drawing = Drawing(Settings(**task.data["settings"]), task.data["seed"])
    folder, keys = (
        Path(task.data["folder"]),
        [(at, 0) for at in range(task.data["start"], task.data["stop"])],
    )
    write = partial(_write, folder, drawing.seed, bool(drawing.settings.large_bytes))
    operators = set().union(*drawing.draw(keys, write, bench))
    crashes = {}
    for index, crash in drawing.crashes.items():
        path = folder / "crashes" / f"case_{index:05}" / "repro.py"
        for name, data in zip((path, path.with_suffix(".data")), crash.blobs[1:], strict=True):
            if data:
                write_atomically(require_free(name), data)
        crashes[str(path)] = crash.data["title"]
    return Message("result", {"operators": sorted(operators), "crashes": crashes})


def _write(folder: Path, seed: int, is_large: bool, index: int, program: Program) -> set[str]:
    path = require_free(folder / f"case_{index:05}.py")
    data = path.with_suffix(".data")
    doc = f"Program {index} of seed {seed}."
    printed = print_case(program, doc=doc, data_name=data.name if is_large else None)
    if printed.data is not None:
        write_atomically(require_free(data), printed.data)
    write_atomically(path, printed.source)
    return {operator_name(call.op) for call in program.ops}
