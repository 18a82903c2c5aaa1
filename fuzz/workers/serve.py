"""A worker's main loop: one task at a time from standard input, answers to standard output."""

from __future__ import annotations

import errno
import gc
import logging
import os
import signal
import sys
import time
import traceback
import warnings
from importlib import import_module
from typing import IO, Any

from corpus.errors import InputError, OwnFaultError
from fuzz.workers import family, wire
from fuzz.workers.wire import Message

# Set for workers, and taken away again for repros, which must fail as a user runs them.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TVM_NUM_THREADS"), "1"
)
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
_HEARTBEAT_SECONDS = 5.0
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Channel:
    """A task's way to tell the main process how it is getting on."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._last = stream, time.monotonic()

    def send(self, message: Message) -> None:
        self._last = time.monotonic()
        wire.send(self._stream, message)

    def progress(self, *blobs: bytes, **data: Any) -> None:
        self.send(Message("progress", data, blobs))

    def heartbeat(self) -> None:
        if time.monotonic() - self._last > _HEARTBEAT_SECONDS:
            self.progress()


def main() -> None:
    # The protocol moves to descriptors of its own, out of reach of whatever a compiler prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.update(ONE_THREAD | _NO_TELEMETRY)
    family.adopt_orphans()
    sys.dont_write_bytecode = True  # no litter beside a user's files
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    answers.write(wire.READY)
    answers.flush()
    channel, bench = Channel(answers), None
    try:
        while True:
            task = wire.receive(requests)
            try:
                bench = bench or _bench(channel, (requests.fileno(), answers.fileno()))
                channel.send(_run(task, bench, channel))
            except InputError as error:
                channel.send(Message("error", {"input": str(error)}))
            except ModuleNotFoundError as error:
                cure = f"{sys.executable} lacks {error.name}: install it there with pip"
                channel.send(Message("error", {"input": cure}))
            except BrokenPipeError:
                raise
            except OwnFaultError as error:
                channel.send(Message("error", {"bug": str(error)}))
            except Exception as error:
                if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
                    channel.send(Message("error", {"input": _no_room(error)}))
                    continue
                channel.send(Message("error", {"bug": traceback.format_exc()}))
    except (EOFError, BrokenPipeError, SystemExit):
        if bench is not None:
            bench.reset()


def _no_room(error: OSError) -> str:
    return f"cannot write a temporary file: {error.strerror}. Free some space, or set TMPDIR"


def _bench(channel: Channel, private_fds: tuple[int, ...]) -> Any:
    gc.disable()  # importing torch makes many objects and no garbage
    from fuzz.oracle.bench import Bench

    gc.freeze()
    gc.set_threshold(20_000)  # tracing makes so many objects that the default collects all the time
    gc.enable()
    return Bench(channel.heartbeat, private_fds)


def _run(task: Message, bench: Any, channel: Channel) -> Message:
    from fuzz.oracle.bench import Limits

    bench.limits = Limits(**task.data.get("limits", {}))
    return import_module(f"fuzz.tasks.{task.kind}").run(task, bench, channel)
