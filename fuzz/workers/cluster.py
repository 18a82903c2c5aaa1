"""Workers on a Dask cluster. Each thread of a Dask worker keeps one of ours beside it."""

from __future__ import annotations

import queue
import threading
import time
import uuid
from functools import partial
from typing import Any

from corpus.errors import InputError, summary
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.pool import Event
from fuzz.workers.wire import Message

_CONNECT_SECONDS, _COUNT_SECONDS = 10, 2.0
_local = threading.local()


def _ask(python: str | None, task: Message) -> Message:
    workers = vars(_local).setdefault("workers", {})
    if python not in workers:
        workers[python] = Worker(python)
    return workers[python].ask(task)


class ClusterPool:
    def __init__(self, address: str, python: str | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install '.[distributed]' in opsift's "
                "checkout"
            ) from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({summary(error)}). Start one with "
                "`dask scheduler`"
            ) from None
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._address, self._python = address, python
        self._futures: dict[int, Any] = {}
        self._threads, self._counted = 0, 0.0

    def capacity(self) -> int:
        if time.monotonic() - self._counted > _COUNT_SECONDS:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise InputError(
                    f"lost the Dask scheduler at {self._address} ({summary(error)}). The same "
                    "--out continues the campaign"
                ) from None
            self._counted = time.monotonic()
        return self._threads

    def submit(self, ticket: int, task: Message) -> None:
        # A partial keeps Dask from searching the task's data for futures.
        future = self._client.submit(
            partial(_ask, self._python, task), key=f"opsift-{uuid.uuid4()}"
        )
        self._futures[ticket] = future
        future.add_done_callback(partial(self._done, ticket))

    def _done(self, ticket: int, future: Any) -> None:
        news: Message | Exception
        try:
            news = future.result()
        except (InputError, RuntimeError, WorkerLostError) as error:
            news = error
        except BaseException as error:  # cancelled, or its Dask workers kept dying
            news = WorkerLostError(summary(error))
        self._futures.pop(ticket, None)
        self.events.put(Event(ticket, news))

    def close(self) -> None:
        self._client.close()
