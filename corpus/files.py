"""Files that other processes use too: whole writes, and locks."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.errors import InputError


def write_atomically(path: Path, data: bytes | str) -> None:
    """Neither a reader nor a crash ever sees half of the file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise InputError(
            f"cannot write {path}: {error.strerror}. Free some space, or choose another place"
        ) from error


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    """The system drops the lock when its process dies, however it dies."""
    try:
        file = path.open("a")
    except OSError as error:
        raise InputError(
            f"cannot write in {path.parent}: {error.strerror}. Choose another --out"
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        yield
