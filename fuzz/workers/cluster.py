"""Workers on a Dask cluster. A Dask worker keeps one of ours beside it for each thread."""

from __future__ import annotations

import queue
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

from corpus.errors import InputError, OwnFaultError, summary
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.pool import Event
from fuzz.workers.wire import Request

_CONNECT_SECONDS, _COUNT_SECONDS = 10, 2.0
# A campaign that was killed cannot say that it is over.
_IDLE_SECONDS = 60.0

# In a Dask worker: for each campaign, its workers here, and the timer of each that is idle.
_workers: dict[str, dict[Worker, threading.Timer | None]] = defaultdict(dict)
_lock = threading.Lock()


def _ask(campaign: str, python: str | None, task: Request[Any]) -> Any:
    with _lock:
        own = _workers[campaign]
        worker = next((each for each, timer in own.items() if timer), None) or Worker(python)
        if timer := own.get(worker):
            timer.cancel()
        own[worker] = None
    try:
        return worker.ask(task)
    finally:
        with _lock:
            own[worker] = timer = threading.Timer(_IDLE_SECONDS, worker.stop)
            timer.daemon = True
            timer.start()


def _stop(campaign: str) -> None:
    with _lock:
        workers = list(_workers.pop(campaign, ()))
    for worker in workers:
        worker.stop()


class ClusterPool:
    def __init__(self, address: str, python: str | None) -> None:
        try:
            from distributed import Client, Security
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install '.[distributed]' in opsift's "
                "checkout"
            ) from None
        try:
            secure = address.startswith(("tls:", "wss:"))
            if secure and Security().get_connection_args("client")["ssl_context"] is None:
                raise InputError(
                    f"{address} needs certificates. Set them under distributed.comm.tls in "
                    "Dask's configuration"
                )
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({summary(error)}). Start one with "
                "`dask scheduler`"
            ) from None
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._address, self._python = address, python
        self._name = str(uuid.uuid4())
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

    def submit(self, ticket: int, task: Request[Any]) -> None:
        # A partial keeps Dask from searching the task's data for futures.
        future = self._client.submit(
            partial(_ask, self._name, self._python, task), key=f"opsift-{uuid.uuid4()}"
        )
        self._futures[ticket] = future
        future.add_done_callback(partial(self._done, ticket))

    def _done(self, ticket: int, future: Any) -> None:
        news: object
        try:
            news = future.result()
        except (InputError, OwnFaultError, WorkerLostError) as error:
            news = error
        except BaseException as error:  # cancelled, or its Dask workers kept dying
            news = WorkerLostError(summary(error))
        self._futures.pop(ticket, None)
        self.events.put(Event(ticket, news))

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.run(_stop, self._name, on_error="ignore")
        self._client.close()
