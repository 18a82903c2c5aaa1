"""The main process's handle on one worker."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from corpus.errors import InputError, OwnFaultError
from fuzz.workers import family, wire
from fuzz.workers.launch import greet, launch, own_python
from fuzz.workers.wire import Error, Progress, Request, Result

_SILENCE_SECONDS = 300.0  # a working worker speaks every few seconds


class WorkerLostError(Exception):
    """The worker died or fell silent in the middle of a task."""


class Worker:
    """Started on first use, and again after it is lost. Use it from one long-lived thread."""

    def __init__(
        self,
        python: str | None = None,
        environment: Mapping[str, str] = {},
        first: Callable[[], None] | None = None,
    ) -> None:
        """Its process calls `first` before it becomes the interpreter."""
        self._python, self._environment, self._first = python or own_python(), environment, first
        self._process: subprocess.Popen[bytes] | None = None
        self._log = family.new_log()
        self._heard: float | None = None

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()

    def ask(
        self,
        task: Request[Result],
        on_progress: Callable[[Any], None] | None = None,
        on_heartbeat: Callable[[], None] = lambda: None,
    ) -> Result:
        self._log.truncate(0)
        self._heard = time.monotonic()
        try:
            process = self._process or self._start()
            assert process.stdin is not None and process.stdout is not None
            wire.send(process.stdin, task)
            while isinstance(answer := wire.receive(process.stdout), Progress):
                self._heard = time.monotonic()
                on_heartbeat()
                if on_progress and type(answer) is not Progress:
                    on_progress(answer)
        except (EOFError, OSError, ValueError):
            self.stop()
            raise WorkerLostError(f"a worker died. {self._last_words()}".strip()) from None
        except BaseException:  # its answer would be taken for that of the next task
            self.stop()
            raise
        finally:
            self._heard = None
        if isinstance(answer, Error):
            raise (InputError if answer.is_input else OwnFaultError)(answer.text)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        process = self._process = launch(self._python, self._log, self._environment, self._first)
        family.started(process.pid)
        threading.Thread(target=self._watch, args=(process,), daemon=True).start()
        if not greet(process, self._python):
            self.stop()
            if self._python is None:
                raise EOFError
            raise InputError(
                f"`{self._python}` did not start a worker: "
                f"{self._last_words() or 'it said nothing'}"
                ". --python must run Python 3.11 or later"
            )
        return process

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while self._process is process:
            heard = self._heard
            if heard is not None and time.monotonic() - heard > _SILENCE_SECONDS:
                process.kill()
            time.sleep(1)

    def _last_words(self) -> str:
        return "".join(family.both_ends(self._log).strip().splitlines()[-1:])[:300]

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        process.terminate()
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        for stream in (process.stdin, process.stdout):
            with suppress(OSError, ValueError):
                assert stream is not None
                stream.close()
