"""`fuzz check`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

import typer

from corpus.errors import InputError, OwnFaultError
from fuzz.cli import options as o
from fuzz.cli.faults import own_fault
from fuzz.oracle.verdict import Outcome
from fuzz.reports.terminal import COLOURS, say
from fuzz.tasks.requests import Check, Checked, Prepare
from fuzz.workers.client import Worker, WorkerLostError


def check(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE... [-- ARGS]", show_default=False)],
    target: o.OneTarget = None,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
    python: o.Python = None,
    inputs: o.Inputs = None,
    dims: o.Dims = None,
) -> None:
    """Give a verdict on each file. Exits with 1 if any is a bug, else with 2 if any is not ok.

    A file is a case file, a repro, a script that calls a compiler, a Markdown issue with such a
    script, a .pt2 archive or a TorchScript trace. These files are code. They get run, confined.
    A file may also be an .onnx model, for a target that reads ONNX. ARGS go to each script.
    """
    spec = str(o.usable_spec(target, python)) if target else None
    limits, given = o.file_limits(timeout, memory, unconfined), o.model_inputs(files, inputs, dims)
    bugs = bad = prepared = False
    with Worker(python) as worker:
        for path in files:
            try:
                task = Check(
                    spec, limits, o.sent_file(path, python, *given, o.script_arguments(ctx))
                )
            except InputError as error:
                bad = _complain(error)
                continue
            if spec and not prepared:
                prepared = True
                worker.ask(Prepare(spec, limits))  # a bad target is said once, not for each file
            try:
                answer = worker.ask(task)
            except InputError as error:
                bad = _complain(error)
                continue
            except (OwnFaultError, WorkerLostError) as error:
                cause = own_fault(error) if isinstance(error, OwnFaultError) else error
                bad = _complain(f"{path}: {cause}")
                continue
            _print(path, answer, as_json)
            bugs |= answer.outcome.is_bug
            bad |= not answer.outcome.is_judged
    raise typer.Exit(1 if bugs else 2 if bad else 0)


def _complain(error: object) -> bool:
    say(f"error: {error}", stderr=True)
    return True


def _closeness(outcome: Outcome) -> str:
    said = [] if outcome.error is None else [f"error {outcome.error:.2g} times eager's"]
    if outcome.judged is not None:
        said.append(f"{math.floor(outcome.judged * 1000) / 10:g}% of the elements judged")
    return f" ({', '.join(said)})" if said else ""


def _print(path: Path, answer: Checked, as_json: bool) -> None:
    outcome = answer.outcome
    for note in answer.notes:
        say(f"note: {note}", stderr=True)
    if as_json:
        line = {"file": str(path), "verdict": outcome.verdict, "detail": outcome.detail}
        where = {"target": answer.spec, "stage": outcome.stage, "notes": answer.notes}
        o.print_json({**line, **where, "error": outcome.error, "judged": outcome.judged})
        return
    stage = f" in {outcome.stage}" if outcome.verdict in ("crash", "timeout") else ""
    detail = f": {outcome.detail}" if outcome.detail else _closeness(outcome)
    say(
        f"{path}: {outcome.verdict}{stage} on {answer.spec}{detail}",
        style=COLOURS.get(outcome.verdict, ""),
    )
