"""`fuzz ir`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from corpus.errors import InputError
from fuzz.cli import options as o
from fuzz.tasks.requests import PrintStages
from fuzz.workers.client import Worker


def ir(
    file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)],
    after: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STAGE",
            help="import, the name of a pass, kernels (the default), llvm, llvm_optimized, "
            "assembly, or all. Repeat it for several.",
        ),
    ] = None,
    target: Annotated[
        str, typer.Option("--target", "-t", metavar="T", help="llvm, then ,option=value.")
    ] = "llvm",
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
) -> None:
    """Print a case as the built-in compiler holds it after a stage, down to assembly."""
    spec = o.usable_spec(target, None)
    if spec.target.name != "llvm":
        raise InputError(f"only llvm can print its stages, not {spec.target.name}. Drop --target")
    limits = o.file_limits(timeout, memory, unconfined)
    task = PrintStages(str(spec), limits, o.sent_file(file, None), tuple(after or ["kernels"]))
    with Worker(None) as worker:
        texts = worker.ask(task).texts
    for stage, text in texts:
        print(text if len(texts) == 1 else f"=== after {stage} ===\n{text}\n")
