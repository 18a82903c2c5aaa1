"""Confinement by Landlock, which refuses a write. It works where namespaces are forbidden."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fuzz.confinement.syscalls import call, gain_no_rights

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446  # on every architecture
_WRITE = 1 << 1 | 1 << 14  # to write to a file, and to truncate it
_CHANGE = _WRITE | sum(1 << bit for bit in range(4, 14))  # and to make, remove and move entries
_SIGNALS = 1 << 1
_WITH_TRUNCATION, _WITH_SIGNALS = 3, 6  # the versions of Linux 6.2 and 6.12


def _version() -> int:
    with suppress(OSError):
        return call("syscall", _CREATE, None, 0, 1)
    return 0


def is_available() -> bool:
    return _version() >= _WITH_TRUNCATION


def write_only_in(folders: Iterable[Path]) -> None:
    """And to devices, its own output and shared memory, without which little runs."""
    devices = (each for each in Path("/dev").iterdir() if each.is_char_device())
    files = map(Path, ("/dev/pts", "/dev/dri", "/dev/stdout", "/dev/stderr", "/proc/self/task"))
    changeable = dict.fromkeys((*folders, Path("/dev/shm")), _CHANGE)
    _restrict(_CHANGE, dict.fromkeys((*devices, *files), _WRITE) | changeable)


def keep_signals_inside() -> None:
    if _version() >= _WITH_SIGNALS:
        _restrict(0, {})


def _restrict(handled: int, allowed: dict[Path, int]) -> None:
    attributes = struct.pack("3Q", handled, 0, _SIGNALS * (_version() >= _WITH_SIGNALS))
    rules = call("syscall", _CREATE, attributes, len(attributes), 0)
    for path, rights in allowed.items():
        with suppress(OSError):  # it is missing, or a pipe. Either way, no more is allowed
            place = os.open(path, os.O_PATH)
            try:
                call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", rights, place), 0)
            finally:
                os.close(place)
    gain_no_rights()
    call("syscall", _RESTRICT, rules, 0)
    os.close(rules)
