"""Which processes see this machine's GPUs. None of this imports torch.

Once a process has called CUDA's driver, if only to ask whether there is a GPU, its forks cannot use
CUDA. Importing TVM asks, and so does each compile of Dynamo's. So no worker sees a GPU. A task that
needs one is handed on to *a GPU's worker*, which imports and warms no compiler, and whose sandboxes
see the GPUs again.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import subprocess
import sys
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO

from corpus.errors import InputError
from fuzz.host.cache import cache_folder

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_HIDDEN = "OPSIFT_HIDDEN_GPUS"  # what the user had made visible
_OWN = "OPSIFT_GPU"  # the card of a GPU's worker
_ALL = "all"
_BUDGET = 0.8  # of a card's memory. The rest is for CUDA's contexts, and for repros
_COUNTING = "import torch; print(torch.cuda.is_available() and torch.cuda.device_count() or 0)"


class GpuWorkerNeededError(Exception):
    """The task must be done again in a GPU's worker."""


def hide() -> None:
    """From this process and all that it starts. It must come before torch is imported."""
    os.environ.setdefault(_HIDDEN, os.environ.get(_VISIBLE, _ALL))
    os.environ[_VISIBLE] = ""


def are_hidden() -> bool:
    return _HIDDEN in os.environ


def reveal() -> None:
    """In a sandbox of a GPU's worker."""
    os.environ[_VISIBLE] = os.environ.pop(_HIDDEN)


def users_environment() -> dict[str, str]:
    """This process's variables, with the GPUs as the user had them."""
    found = dict(os.environ)
    if (given := found.pop(_HIDDEN, None)) == _ALL:
        del found[_VISIBLE]
    elif given is not None:
        found[_VISIBLE] = given
    return found


def is_gpus_worker() -> bool:
    """True in its sandboxes too."""
    return _OWN in os.environ


def require_driver() -> None:
    """What can be known at once, without torch."""
    if problem := _plainly_missing():
        raise InputError(f"device=cuda needs an NVIDIA GPU, and {problem}. Leave the option out")


def require_own_worker() -> None:
    if is_gpus_worker():
        return
    require_driver()
    if not cards():
        raise InputError(
            "device=cuda needs an NVIDIA GPU, and torch finds none. Check `nvidia-smi`, and that "
            "torch is a CUDA build"
        )
    raise GpuWorkerNeededError


def _plainly_missing() -> str:
    if users_environment().get(_VISIBLE, _ALL).strip() in ("", "-1"):
        return f"{_VISIBLE} hides them all"
    try:
        ctypes.CDLL("libcuda.so.1")  # to load the driver is not yet to call it
    except OSError:
        return "this machine has no driver for one"
    return ""


@cache
def cards() -> tuple[str, ...]:
    """Those that torch can use, named as in CUDA_VISIBLE_DEVICES. Another process asks."""
    if is_gpus_worker():
        return tuple(users_environment()[_VISIBLE].split(","))
    if _plainly_missing():
        return ()
    variables, command = users_environment(), [sys.executable, "-P", "-c", _COUNTING]
    said = subprocess.run(command, env=variables, capture_output=True, text=True).stdout.split()
    number = int(said[-1]) if said and said[-1].isdecimal() else 0
    names = variables[_VISIBLE].split(",") if _VISIBLE in variables else range(number)
    return tuple(str(each).strip() for each in names[:number])


def own_workers_environment() -> dict[str, str]:
    """Workers take the cards in turn. Each sees them all, and its own is `cuda:0`."""
    first = _seat("workers")[0] % len(cards())
    names = cards()[first:] + cards()[:first]
    # With that check, and no card visible, `torch.cuda.is_available()` leaves the driver alone.
    return {_OWN: names[0], _HIDDEN: ",".join(names), "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}


def share() -> float:
    """Of its card's memory, for this sandbox: an equal part for each that is on the card now."""
    _seat(room := f"card {os.environ[_OWN]}")
    return _BUDGET / sum(map(_is_taken, _folder(room).iterdir()))


@cache
def _seat(room: str) -> tuple[int, IO[str]]:
    """The lowest number that no other process of this user holds. It is held until the exit."""
    for number in count():
        if file := _locked(_folder(room) / str(number)):
            break
    assert file is not None
    return number, file


def _folder(room: str) -> Path:
    return cache_folder(f"gpus/{socket.gethostname()}/{room.replace('/', '-')}")


def _locked(path: Path) -> IO[str] | None:
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def _is_taken(path: Path) -> bool:
    if file := _locked(path):
        file.close()
    return file is None
