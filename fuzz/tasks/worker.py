"""A worker's process: it hands each request to the module that handles it."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from fuzz.host import temporary
from fuzz.host.cache import KERNELS, cache_folder, trim
from fuzz.targets import patches
from fuzz.tasks import requests
from fuzz.tasks.on_a_gpu import here_or_there
from fuzz.workers.serve import Channel, serve

if TYPE_CHECKING:
    from fuzz.oracle.executor import Executor

_executors: list[Executor] = []


@cache
def _handlers(channel: Channel) -> dict[type, Callable[[Any, Executor, Channel], object]]:
    """Imported with the first request, so that a missing package is an answer like any other."""
    gc.disable()  # importing torch makes many objects and no garbage
    from fuzz.oracle.executor import Executor
    from fuzz.tasks import check, diff, gen, ir, mutate, prepare, reduce, reduce_all, script, triage

    gc.freeze()
    gc.set_threshold(20_000)  # tracing makes so many objects that the default collects all the time
    gc.enable()
    _executors.append(Executor(channel.heartbeat, channel.fds))
    return {
        requests.Prepare: prepare.run,
        requests.Check: check.run,
        requests.Diff: diff.run,
        requests.JudgeScript: script.run,
        requests.Generate: gen.run,
        requests.Batch: mutate.run,
        requests.CutSeed: mutate.cut,
        requests.Triage: triage.run,
        requests.Reduce: reduce.run,
        requests.ReduceAll: reduce_all.run,
        requests.PrintStages: ir.run,
    }


def _handle(request: Any, channel: Channel) -> object:
    deadline = time.monotonic() + (request.limits.budget or math.inf) + request.limits.grace
    handler, (executor,) = _handlers(channel)[type(request)], _executors
    executor.limits = request.limits
    with suppress(OSError):  # without a cache, most targets still work
        trim(cache_folder(KERNELS))
    with executor.until(deadline):
        return here_or_there(lambda: handler(request, executor, channel), request, channel)
    return requests.TimeIsUp()


def main() -> None:
    patches.allowed = True
    with temporary.for_a_worker():
        serve(_handle)
        for executor in _executors:
            executor.close()
