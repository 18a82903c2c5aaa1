"""The calls of Linux that Python 3.11 does not offer."""

from __future__ import annotations

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_NO_NEW_PRIVS = 38


def call(name: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    typed = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := int(getattr(_libc, name)(*typed))) < 0:
        raise OSError(number := ctypes.get_errno(), f"{name}: {os.strerror(number)}")
    return result


def gain_no_rights() -> None:
    """Not by `sudo`, and not by starting a program as root."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
