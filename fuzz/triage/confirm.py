"""Sees a repro fail in a fresh process, in the way that it should."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from corpus.program import Printed
from fuzz.host.files import write_atomically
from fuzz.oracle.refusals import require_space
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.triage.watchdog import EXITED
from fuzz.workers.fresh import run_repro

_CONFIRM_SECONDS = 300


def fails_afresh(
    repro: Printed, data_name: str, spec: Spec, outcome: Outcome, heartbeat: Callable[[], None]
) -> tuple[bool, str]:
    """Whether the script fails in the way that it should, and the end of what it printed."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as name:
        folder = Path(name)
        write_atomically(folder / "repro.py", repro.source)
        if repro.data is not None:
            write_atomically(folder / data_name, repro.data)
        status, output = run_repro(folder, spec.target.imports, _CONFIRM_SECONDS, heartbeat)
        shows = status != 0 and _shows(outcome, status, output)
        if not shows:  # is that only because its output found no room?
            require_space(output)
            write_atomically(folder / "room", bytes(1 << 16))
    return shows, output.replace(name + os.sep, "")[-3000:]


def run_afresh(
    repro: Printed,
    folder: Path,
    imports: tuple[str, ...] | None,
    heartbeat: Callable[[], None],
) -> tuple[int, str]:
    """The exit status and the last output of a script, in a scratch folder with what it reads."""
    write_atomically(folder / "repro.py", repro.source)
    status, output = run_repro(folder, imports, _CONFIRM_SECONDS, heartbeat)
    return status, output.replace(f"{folder}{os.sep}", "")[-3000:]


def _shows(outcome: Outcome, status: int, output: str) -> bool:
    if outcome.verdict == "mismatch":
        # The script's own check must be what failed, and not something on the way to it.
        last = output.rpartition('File "repro.py"')[2]
        return "AssertionError" in last and "assert" in "".join(last.splitlines()[:2])
    if outcome.verdict == "timeout":
        return "Timeout (" in output
    kind, cause = outcome.signature.kind, outcome.signature.cause
    if cause == "SystemExit" or cause.startswith("exit "):
        return EXITED in output and (kind == "death" or "Traceback" not in output)
    if kind == "refusal":
        return outcome.detail.partition(":")[0] in output
    if kind == "crash":
        return cause in output
    if cause == "memory":
        return status < 0 or "memory" in output.lower() or "alloc" in output
    return status < 0
