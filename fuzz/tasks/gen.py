"""Writes generated programs as case files."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from corpus.printer import print_case
from corpus.program import Printed, Program
from fuzz.generator.table import operator_name
from fuzz.host.files import require_free, write_own
from fuzz.oracle.executor import Executor
from fuzz.tasks.drawing import Drawing
from fuzz.tasks.requests import Generate, Generated
from fuzz.triage.traits import sites
from fuzz.workers.serve import Channel

_OWNER = "gen"


def run(request: Generate, executor: Executor, channel: Channel) -> Generated:
    drawing, folder = Drawing(request.settings, request.seed), Path(request.folder)
    keys = [(at, 0) for at in range(request.start, request.stop)]
    write = partial(_write, folder, request.seed, bool(request.settings.large_bytes))
    operators, crashes = set().union(*drawing.draw(keys, write, executor)), {}
    for index, crash in drawing.crashes.items():
        path = folder / "crashes" / f"case_{index:05}" / "repro.py"
        _save(path, crash.repro)
        crashes[str(path)] = crash.identity.title
    return Generated(tuple(operators), crashes)


def _save(path: Path, printed: Printed) -> None:
    require_free(path, _OWNER, "--out")
    if printed.data is not None:
        _put(path.with_suffix(".data"), printed.data)
    write_own(path, printed.source, _OWNER)


def _put(path: Path, data: bytes) -> None:
    write_own(require_free(path, _OWNER, "--out"), data, _OWNER)


def _write(folder: Path, seed: int, is_large: bool, index: int, program: Program) -> set[str]:
    stem, doc = f"case_{index:05}", f"Program {index} of seed {seed}."
    if program.is_onnx:
        model = program.dialect.print(program).data  # it keeps the inputs too
        _put(folder / f"{stem}.onnx", model or b"")
        return {call.operator for call in program.calls}
    if program.is_python:
        _save(folder / f"{stem}.py", program.dialect.print(program, doc=doc))
        return {site.operator for site in sites(program)}
    data_name = f"{stem}.data" if is_large else None
    _save(folder / f"{stem}.py", print_case(program, doc=doc, data_name=data_name))
    return {operator_name(call.op) for call in program.ops}
