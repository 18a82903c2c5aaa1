"""A worker's process: it hands each request to the module that handles it."""

from __future__ import annotations

import gc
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
    from fuzz.oracle.bench import Bench

_benches: list[Bench] = []


@cache
def _handlers(channel: Channel) -> dict[type, Callable[[Any, Bench, Channel], object]]:
    """Imported with the first request, so that a missing package is an answer like any other."""
    gc.disable()  # importing torch makes many objects and no garbage
    from fuzz.oracle.bench import Bench
    from fuzz.tasks import check, explore, gen, investigate, ir, prepare, reduce, reduce_all, script

    gc.freeze()
    gc.set_threshold(20_000)  # tracing makes so many objects that the default collects all the time
    gc.enable()
    _benches.append(Bench(channel.heartbeat, channel.fds))
    return {
        requests.Prepare: prepare.run,
        requests.Check: check.run,
        requests.JudgeScript: script.run,
        requests.Generate: gen.run,
        requests.Batch: explore.run,
        requests.CutSeed: explore.cut,
        requests.Investigate: investigate.run,
        requests.Reduce: reduce.run,
        requests.ReduceAll: reduce_all.run,
        requests.PrintStages: ir.run,
    }


def _handle(request: Any, channel: Channel) -> object:
    handler = _handlers(channel)[type(request)]
    _benches[0].limits = request.limits
    with suppress(OSError):  # without a cache, most targets still work
        trim(cache_folder(KERNELS))
    return here_or_there(lambda: handler(request, _benches[0], channel), request, channel)


def main() -> None:
    patches.allowed = True
    with temporary.for_a_worker():
        serve(_handle)
        for bench in _benches:
            bench.reset()
