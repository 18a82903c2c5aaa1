"""`fuzz diff`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from corpus.errors import InputError
from fuzz.cli import options as o
from fuzz.diff.rows import Diffed, Row
from fuzz.findings.store import require_outside
from fuzz.host.files import require_like, write_atomically
from fuzz.reports import layers
from fuzz.reports.terminal import COLOURS, say
from fuzz.tasks.requests import Diff
from fuzz.workers.client import Worker


def diff(
    model: Annotated[Path, Argument(metavar="MODEL", show_default=False)],
    other: Annotated[Path | None, Argument(metavar="[OTHER.onnx]", show_default=False)] = None,
    target: o.OneTarget = None,
    html: Annotated[
        Path | None, Option(metavar="PATH", help="Write a page with every layer, and a plot.")
    ] = None,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
    python: o.Python = None,
    inputs: o.Inputs = None,
    dims: o.Dims = None,
) -> None:
    """Name the first wrong layer of a model. Exits with 1 for a bug, else with 2 unless it is ok.

    MODEL is a case file, a .pt2 archive or an .onnx model, and is compared with what the target
    makes of it. Two .onnx models, as from before and after quantising, are compared directly.
    """
    if other and target:
        raise InputError("two models are both run by ONNX's reference. Leave out --target")
    if html:
        require_outside(html, "--html")
        require_like(html, layers.MARK.encode(), "--html")
    request = Diff(
        str(o.usable_spec(target, python)) if target else None,
        o.file_limits(timeout, memory, unconfined),
        o.sent_file(model, python, *o.model_inputs([model], inputs, dims)),
        o.sent_file(other, python) if other else None,
    )
    with Worker(python) as worker:
        found: Diffed = worker.ask(request)
    for note in found.notes:
        say(f"note: {note}", stderr=True)
    subject = f"{other} beside {model}" if other else f"{model} on {found.spec}"
    if as_json:
        o.print_json(_json(found))
    else:
        for line, style in layers.short_table(found):
            say(line, style=style)
        say(f"{subject}: {layers.conclusion(found)}", style=COLOURS.get(found.outcome.verdict, ""))
    if html:
        write_atomically(html, layers.page(found, subject))
    raise typer.Exit(1 if found.outcome.is_bug else 0 if found.outcome.is_judged else 2)


def _json(found: Diffed) -> dict[str, Any]:
    return {
        "verdict": found.outcome.verdict,
        "detail": found.outcome.detail,
        "target": found.spec or None,
        "first": None if found.first is None else found.rows[found.first].name,
        "layers": list(map(_row, found.rows)),
        "notes": found.notes,
    }


def _row(row: Row) -> dict[str, Any]:
    return {
        "name": row.name,
        "op": row.op,
        "verdict": row.outcome.verdict,
        "detail": row.outcome.detail,
        "own_error": row.own and row.own.actual,
        "total_error": row.total and row.total.actual,
        "usual_own_error": row.own and row.own.usual,
        "usual_total_error": row.total and row.total.usual,
    }
