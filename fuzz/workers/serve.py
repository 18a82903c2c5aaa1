"""A worker's main loop: one task at a time from standard input, answers to standard output."""

from __future__ import annotations

import errno
import logging
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from corpus.errors import InputError, OwnFaultError
from fuzz.host import gpus
from fuzz.workers import family, wire
from fuzz.workers.wire import Error, Progress

# Set for workers, and taken away again for repros, which must fail as a user runs them.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TVM_NUM_THREADS"), "1"
)
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
_HEARTBEAT_SECONDS = 5.0
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Channel:
    """A task's way to tell the main process how it is getting on. A fork must close `fds`."""

    def __init__(self, stream: IO[bytes], fds: tuple[int, ...]) -> None:
        self._stream, self._last, self.fds = stream, time.monotonic(), fds

    def send(self, message: object) -> None:
        self._last = time.monotonic()
        wire.send(self._stream, message)

    def heartbeat(self) -> None:
        if time.monotonic() - self._last > _HEARTBEAT_SECONDS:
            self.send(Progress())


def serve(handle: Callable[[Any, Channel], object]) -> None:
    """Until the main process hangs up."""
    # The protocol moves to descriptors of its own, out of reach of whatever a compiler prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.update(ONE_THREAD | _NO_TELEMETRY)
    gpus.hide()
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # its only switch
    family.adopt_orphans()
    sys.dont_write_bytecode = True  # no litter beside a user's files
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    answers.write(wire.READY)
    answers.flush()
    channel = Channel(answers, (requests.fileno(), answers.fileno()))
    with suppress(EOFError, BrokenPipeError, SystemExit):
        while True:
            channel.send(_answer(partial(handle, wire.receive(requests), channel)))


def _answer(handle: Callable[[], object]) -> object:
    try:
        return handle()
    except (InputError, OwnFaultError) as error:
        return Error(str(error), isinstance(error, InputError))
    except ModuleNotFoundError as error:
        return Error(f"{sys.executable} lacks {error.name}: install it there with pip", True)
    except BrokenPipeError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            cure = "Free some space, or set TMPDIR"
            return Error(f"cannot write a temporary file: {error.strerror}. {cure}", True)
        return Error(traceback.format_exc(), False)
