"""A process together with all that it starts: their memory, their output and their end."""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import tempfile
from contextlib import suppress
from typing import IO

import psutil

from corpus.secrets import redact

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_MOST_LOG_BYTES, _KEPT_LOG_BYTES = 4 << 20, 200_000
_prctl = ctypes.CDLL(None).prctl

# In a worker, the children that it started itself. Any other was orphaned by a check.
_own_children: set[int] | None = None


def die_with_parent(how: int = signal.SIGKILL) -> None:
    _prctl(_PR_SET_PDEATHSIG, int(how))


def adopt_orphans() -> None:
    """From now on, no descendant can leave this process's tree, not even a daemon."""
    global _own_children
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _own_children = set()


def started(pid: int) -> psutil.Process:
    if _own_children is not None:
        _own_children.add(pid)
    return psutil.Process(pid)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return process.children(recursive=True)
    return []


def resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def memory(process: psutil.Process) -> int:
    """Its own, and what each descendant holds that is not shared."""
    total = resident(process)
    for each in _descendants(process):
        with suppress(psutil.Error):
            total += each.memory_full_info().uss
    return total


def kill(process: psutil.Process) -> None:
    """With its descendants and its group. The caller waits for it, and then calls `end_orphans`."""
    for each in (*_descendants(process), process):
        with suppress(psutil.Error):
            each.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def end_orphans() -> None:
    while _own_children is not None:
        children = psutil.Process().children()
        _own_children.intersection_update(each.pid for each in children)
        if not (orphans := [each for each in children if each.pid not in _own_children]):
            return
        for each in orphans:
            kill(each)
            each.wait()


def new_log() -> IO[bytes]:
    log = tempfile.TemporaryFile()  # noqa: SIM115
    fcntl.fcntl(log, fcntl.F_SETFL, os.O_APPEND)
    return log


def cap(log: IO[bytes]) -> None:
    """Drop the middle of a flood of output. The file must be open for appending."""
    if (size := os.fstat(log.fileno()).st_size) > _MOST_LOG_BYTES:
        end = os.pread(log.fileno(), _KEPT_LOG_BYTES, size - _KEPT_LOG_BYTES)
        os.ftruncate(log.fileno(), _KEPT_LOG_BYTES)
        os.write(log.fileno(), end)


def both_ends(log: IO[bytes]) -> str:
    """An error's name may stand before megabytes of log. Secrets are taken out."""
    size, start = os.fstat(log.fileno()).st_size, os.pread(log.fileno(), _KEPT_LOG_BYTES, 0)
    end = os.pread(log.fileno(), _KEPT_LOG_BYTES, max(len(start), size - _KEPT_LOG_BYTES))
    return redact((start + end).decode(errors="replace"))
