"""Other programs that a worker runs: as a user would, in time, and leaving nothing behind."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from fuzz.confinement.run import Run
from fuzz.host import gpus
from fuzz.workers import family
from fuzz.workers.serve import ONE_THREAD


def start_process(
    command: Sequence[str],
    log: IO[bytes] | int,
    *,
    piped: bool = False,
    forks: bool = False,
    inside: Run | None = None,
) -> subprocess.Popen[bytes]:
    """One that `forks` after importing a compiler sees no more GPUs than this worker does."""
    variables = dict(os.environ) if forks else gpus.users_environment()
    variables |= inside.environment if inside else {}

    def first() -> None:
        family.die_with_parent()
        if inside:
            inside.enter()

    process = subprocess.Popen(
        command,
        env={key: value for key, value in variables.items() if key not in ONE_THREAD},
        stdin=subprocess.PIPE if piped else None,
        stdout=subprocess.PIPE if piped else log,
        stderr=log,
        process_group=0,
        cwd=inside.folder if inside else None,
        preexec_fn=first,
    )
    family.started(process.pid)
    return process


def finish_process(
    process: subprocess.Popen[bytes], seconds: float, heartbeat: Callable[[], None]
) -> int:
    deadline = time.monotonic() + seconds
    try:
        while process.poll() is None and time.monotonic() < deadline:
            heartbeat()
            time.sleep(0.01)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    status = process.wait()
    family.end_orphans()
    return status
