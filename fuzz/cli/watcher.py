"""Follows a worker that reduces: shows its progress, and holds it to `--time`."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from typing import Any

from corpus.errors import InputError
from fuzz.reports.terminal import console, plain, say
from fuzz.tasks.requests import Note, Shrinking, TimeIsUp
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.wire import Request

_LINE_SECONDS = 5
_LEAST_GRACE, _GRACE_SHARE = 6.5, 0.06
_LAST_WORD = 2.0  # seconds more, after which a worker that has not answered is stopped


class Watcher:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._line = "reading the input"
        self._status = console(stderr=True).status(self._line)
        self._started = time.monotonic()
        self._said = -float(_LINE_SECONDS)

    def follow(self, request: Request[Any], python: str | None, has_any: Callable[[], bool]) -> Any:
        """The answer. None if it was cut short when there was something to hand over."""
        budget = request.limits.budget or 0
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.setitimer(signal.ITIMER_REAL, budget and budget + request.limits.grace + _LAST_WORD)
        try:
            with Worker(python) as worker:
                if self._status.console.is_terminal:
                    self._status.start()
                answer = worker.ask(request, self._hear, self._show)
            return _out_of_time() if isinstance(answer, TimeIsUp) else answer
        except (KeyboardInterrupt, WorkerLostError, _TimeIsUpError) as error:
            if not has_any():
                raise
            say(
                "time is up" if isinstance(error, InputError) else str(error) or "interrupted",
                stderr=True,
            )
            return None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._status.stop()

    def on_progress(self, news: Shrinking) -> None:
        self._line = f"{size_of(news)} after {news.checks} checks: {news.doing}"
        self._status.update(plain(self._line))
        self._show()

    def on_other(self, news: Any) -> None:
        pass

    def _hear(self, news: object) -> None:
        if isinstance(news, Shrinking):
            self.on_progress(news)
        elif not isinstance(news, Note):
            self.on_other(news)
        elif news.text not in self.notes:
            self.notes.append(news.text)
            say(f"note: {news.text}", stderr=True)

    def _show(self) -> None:
        elapsed = time.monotonic() - self._started
        if not self._status.console.is_terminal and elapsed - self._said > _LINE_SECONDS:
            self._said = elapsed
            say(f"{elapsed:.0f} s: {self._line}", stderr=True)


class _TimeIsUpError(InputError):
    pass


def _out_of_time(*_: object) -> None:
    raise _TimeIsUpError("the time was up before the input had been seen to fail. Raise --time")


def grace_for(budget: float | None) -> float:
    return max(_LEAST_GRACE, _GRACE_SHARE * (budget or 0))


def size_of(state: Shrinking) -> str:
    return f"{state.lines} lines" if state.lines else f"{state.ops} ops, {state.elements} elements"
