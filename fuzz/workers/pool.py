"""Workers on this machine, behind the interface that a campaign feeds."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from fuzz.workers.client import Worker
from fuzz.workers.wire import Request


@dataclass(frozen=True)
class Event:
    """News of the task with this ticket: its progress, its result, or what it raised."""

    ticket: int
    news: object


class Pool(Protocol):
    events: queue.SimpleQueue[Event]

    def capacity(self) -> int:
        """How many tasks can run at once just now."""

    def submit(self, ticket: int, task: Request[Any]) -> None: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, jobs: int, new_worker: Callable[[], Worker] = Worker) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._tasks: queue.SimpleQueue[tuple[int, Request[Any]] | None] = queue.SimpleQueue()
        self._workers = [new_worker() for _ in range(jobs)]
        self._closed = False
        for worker in self._workers:
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()

    def capacity(self) -> int:
        return len(self._workers)

    def submit(self, ticket: int, task: Request[Any]) -> None:
        self._tasks.put((ticket, task))

    def _feed(self, worker: Worker) -> None:
        while (entry := self._tasks.get()) and not self._closed:
            tell = partial(self._tell, entry[0])
            try:
                tell(worker.ask(entry[1], tell))
            except Exception as error:
                tell(error)

    def _tell(self, ticket: int, news: object) -> None:
        self.events.put(Event(ticket, news))

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.stop()
        for _ in self._workers:
            self._tasks.put(None)
