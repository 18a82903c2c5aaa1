"""Hands a task that turns out to need a GPU on to a GPU's worker."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from fuzz.host import gpus
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.serve import Channel


@cache
def _worker() -> Worker:
    return Worker(None, gpus.own_workers_environment())


def here_or_there(handle: Callable[[], object], request: Any, channel: Channel) -> object:
    try:
        return handle()
    except gpus.GpuWorkerNeededError:
        pass
    try:
        return _worker().ask(request, channel.send, channel.heartbeat)
    except WorkerLostError as error:
        raise SystemExit from error  # the main process knows what to do about a lost worker
