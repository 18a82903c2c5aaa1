"""Sees a repro fail in a fresh process, in the way that it should."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from corpus.program import Printed
from fuzz.confinement.run import confined
from fuzz.host import temporary
from fuzz.host.files import write_atomically
from fuzz.oracle.executor import Executor
from fuzz.oracle.refusals import require_space
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.triage.watchdog import EXITED
from fuzz.workers import family
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.fresh import run_repro

_CONFIRM_SECONDS = 300
_WITHOUT_TELEMETRY = """
import os, runpy, sys, traceback
sys.modules["openvino_telemetry"] = None
sys.path[0] = os.getcwd()
del sys.argv[0]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
except Exception as error:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != sys.argv[0]:
        frames = frames.tb_next
    traceback.print_exception(error.with_traceback(frames))
    sys.exit(1)
"""


def fails_afresh(
    repro: Printed, data_name: str, spec: Spec, outcome: Outcome, heartbeat: Callable[[], None]
) -> tuple[bool, str]:
    """Whether the script fails in the way that it should, and the end of what it printed."""
    with temporary.folder() as folder:
        _write(repro, data_name, folder)
        status, output = run_repro(folder, spec.target.imports, _CONFIRM_SECONDS, heartbeat)
        if not (
            is_shown := shows(outcome, status, output)
        ):  # is that only because its output found no room?
            require_space(output)
            write_atomically(folder / "room", bytes(1 << 16))
    return is_shown, output.replace(f"{folder}{os.sep}", "")[-3000:]


def run_afresh(repro: Printed, data_name: str, folder: Path, executor: Executor) -> tuple[int, str]:
    """The exit status and the last output of what is left of a user's file, in its scratch folder.

    It is confined, and has a new interpreter to itself.
    """
    with confined(folder, enforced=executor.limits.confined) as run, family.new_log() as log:
        _write(repro, data_name, folder)
        command = [sys.executable, "-B", "-c", _WITHOUT_TELEMETRY, "repro.py"]
        process = start_process(command, log, inside=run)

        def heartbeat() -> None:
            executor.heartbeat()
            family.cap(log)

        started = time.monotonic()
        status = finish_process(process, _CONFIRM_SECONDS, heartbeat)
        if time.monotonic() - started >= _CONFIRM_SECONDS:
            return 0, "the repro did not end"
        return status, family.both_ends(log).replace(f"{folder}{os.sep}", "")[-3000:]


def _write(repro: Printed, data_name: str, folder: Path) -> None:
    write_atomically(folder / "repro.py", repro.source)
    if repro.data is not None:
        write_atomically(folder / data_name, repro.data)


def shows(outcome: Outcome, status: int, output: str) -> bool:
    """Whether a repro that ended so has failed in that way."""
    if status == 0:
        return False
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
