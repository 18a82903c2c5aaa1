"""A forked copy of a warm worker, in which a target may crash, hang or leak.

Forking takes milliseconds, where starting Python and importing a compiler takes seconds.
"""

from __future__ import annotations

import faulthandler
import io
import mmap
import os
import pickle
import signal
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import psutil

from corpus.errors import InputError, InvalidProgramError, OwnFaultError
from fuzz.host import temporary
from fuzz.workers import family

Enter = Callable[[str], None]
Work = Callable[[Enter], Any]

_POLL_SECONDS = 0.05
_POLLS_PER_CENSUS = 8  # to find its descendants is to read about every process of the machine
_STAGE_BYTES = 64
_LOG_BYTES = 4000
_LEAK_BYTES = 128 << 20  # growth after which a sandbox is replaced
_SETTLED_AFTER = 5  # jobs, by which lazy imports are done


@dataclass(frozen=True)
class Limits:
    """The time and the memory are for each stage of one check."""

    seconds: float = 30.0
    memory: int = 4 << 30
    confined: bool = True  # whether a user's file is kept from changing others
    budget: float | None = None  # seconds for a whole request
    grace: float = 0.0  # seconds more, in which only its failure is checked and diagnosed


@dataclass(frozen=True)
class Death:
    """`cause` is "timeout", "memory", a signal's name, or "exit N"."""

    cause: str
    stage: str
    log: str


@dataclass(frozen=True)
class Hooks:
    """What a sandbox does around its work."""

    at_the_start: Callable[[], None] = lambda: None
    before_each: Callable[[], None] = lambda: None
    is_spoiled: Callable[[], object] = lambda: False  # and must be replaced


class Sandbox:
    """Runs one piece of work at a time. Its arguments and result are pickled between the forks."""

    def __init__(
        self,
        heartbeat: Callable[[], None],
        private_fds: tuple[int, ...] = (),
        hooks: Hooks | None = None,
    ) -> None:
        self._heartbeat, self._private_fds, self._hooks = heartbeat, private_fds, hooks or Hooks()
        self._stage = mmap.mmap(-1, _STAGE_BYTES)
        self._log = family.new_log()
        self._child: tuple[psutil.Process, Connection] | None = None
        self._folder = Path()  # for the child's temporary files
        self._jobs = self._settled_memory = self._start_memory = 0
        self._started = 0.0

    @property
    def is_alive(self) -> bool:
        return self._child is not None

    def start(
        self, work: Work, *, inherit: bool = False, first: Callable[[], None] = lambda: None
    ) -> None:
        """With `inherit`, a new fork sees the work in place, so that nothing large is copied.

        A new fork calls `first` before all else, while it has one thread.
        """
        self._log.truncate(0)
        self._enter("")
        self._started = time.monotonic()
        if self._child is not None and not inherit:
            with suppress(OSError):  # if it died while idle, through no fault of this work
                self._child[1].send_bytes(pickle.dumps(work))
                return
        self.stop()
        ours, theirs = Pipe()
        self._folder = temporary.new_folder()
        if (pid := os.fork()) == 0:
            ours.close()
            self._serve(theirs, work, first)
        theirs.close()
        self._child, self._jobs = (family.started(pid), ours), 0
        self._start_memory = psutil.Process().memory_info().rss

    def wait(
        self,
        seconds: float,
        memory: int,
        stages: Mapping[str, float] | None = None,
        *,
        caches: int = 0,
    ) -> Any:
        """The work's result, or a `Death`.

        Each stage gets `seconds`, or its entry in `stages`. `memory` is what the work may take
        beyond the worker's own, in all its processes. Growth by `caches` bytes is no leak.
        """
        assert self._child is not None
        process, connection = self._child
        stage, polls = self._current(), 0
        while not connection.poll(_POLL_SECONDS):
            self._heartbeat()
            if self._current() != stage:
                stage, self._started = self._current(), time.monotonic()
            if process.status() == psutil.STATUS_ZOMBIE and not connection.poll():
                return self._death()  # a process that it started still holds the pipe
            family.cap(self._log)
            polls += 1
            measure = family.resident if polls % _POLLS_PER_CENSUS else family.memory
            if measure(process) > self._start_memory + memory:
                return self._death("memory")
            # On a machine with more work than cores, everything takes that much longer.
            crowding = max(1, os.getloadavg()[0] / (os.cpu_count() or 1))
            if time.monotonic() - self._started > (stages or {}).get(stage, seconds) * crowding:
                return self._death("timeout")
        try:
            kind, value, is_spent = _unpacked(connection.recv_bytes())
        except (EOFError, OSError):
            return self._death()
        self._jobs += 1
        if is_spent:
            self.stop()
        elif self._jobs == _SETTLED_AFTER:
            self._settled_memory = family.resident(process)
        elif self._jobs > _SETTLED_AFTER:
            # Caches count against `memory`, so they must leave most of it to the work.
            allowed = _LEAK_BYTES + min(caches, memory // 8)
            if family.resident(process) > self._settled_memory + allowed:
                self.stop()
        if kind == "input":
            raise value
        if kind == "bug":
            raise OwnFaultError(value)
        return value

    def stop(self) -> int:
        """End the child and whatever it started, and give its exit status."""
        if self._child is None:
            return 0
        (process, connection), self._child = self._child, None
        family.kill(process)
        connection.close()
        status = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
        family.end_orphans()
        temporary.remove(self._folder)
        return status

    def _death(self, cause: str = "") -> Death:
        assert self._child is not None
        if cause == "timeout":
            with suppress(psutil.Error):
                self._child[0].send_signal(signal.SIGUSR1)  # it logs where it hangs
            time.sleep(_POLL_SECONDS)
        status = self.stop()
        cause = cause or (signal.Signals(-status).name if status < 0 else f"exit {status}")
        log = family.both_ends(self._log).partition("\nExtension modules:")[0]
        before, marker, after = log.rpartition("(most recent call first):")
        log = before[-_LOG_BYTES // 2 :] + marker + after[: _LOG_BYTES // 2]
        return Death(cause, self._current(), log.strip())

    def _current(self) -> str:
        return self._stage[:].rstrip(b"\0").decode()

    def _enter(self, stage: str) -> None:
        self._stage[:] = stage.encode().ljust(_STAGE_BYTES, b"\0")

    def _serve(self, connection: Connection, work: Work, first: Callable[[], None]) -> NoReturn:
        try:
            os.setpgid(0, 0)
            family.die_with_parent()
            family.adopt_orphans()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            for fd in self._private_fds:
                os.close(fd)
            for fd in (1, 2):
                os.dup2(self._log.fileno(), fd)
            faulthandler.enable(2, all_threads=False)
            faulthandler.register(signal.SIGUSR1, 2, all_threads=False)
            temporary.use(self._folder)
            steps = [first, self._hooks.at_the_start, self._hooks.before_each]
            while True:
                result = _attempt(steps, work, self._enter)
                # What a check has started ends with it.
                is_spent = family.has_children() or bool(self._hooks.is_spoiled())
                connection.send_bytes(_packed((*result, is_spent)))
                work, steps = pickle.loads(connection.recv_bytes()), [self._hooks.before_each]
        finally:
            os._exit(0)


def _packed(result: object) -> bytes:
    import torch  # plain pickle cannot read back a tensor of float8, uint16 or complex32

    torch.save(result, packed := io.BytesIO(), pickle_protocol=pickle.HIGHEST_PROTOCOL)
    return packed.getvalue()


def _unpacked(data: bytes) -> Any:
    import torch

    return torch.load(io.BytesIO(data), weights_only=False)


def _attempt(steps: list[Callable[[], None]], work: Work, enter: Enter) -> tuple[str, Any]:
    try:
        for step in steps:
            step()
        return "value", work(enter)
    except InputError as error:
        is_invalid = isinstance(error, InvalidProgramError)
        return "input", (InvalidProgramError if is_invalid else InputError)(str(error))
    except BaseException:
        return "bug", traceback.format_exc()
