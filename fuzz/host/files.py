"""Files that other processes use too: whole writes, and locks."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpus.errors import InputError

# How a data file, a generated case and a repro start.
_OURS = re.compile(
    rb'opsift tensors |"""(Program \d+ of seed|Reduced by opsift)|""".*?\n *# target: ', re.DOTALL
)


def write_atomically(path: Path, data: bytes | str) -> None:
    """Neither a reader nor a crash ever sees half of the file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(
            f"cannot write {path}: {error.strerror}. Free some space, or choose another place"
        ) from error


def is_free(path: Path) -> bool:
    """Whether opsift may write here: nothing is there, or only what it made and can make again."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        if path.suffix.lower() == ".onnx":  # its marker comes after the graph
            return b"opsift.inputs" in file.read()
        return _OURS.match(file.read(1 << 20)) is not None


def require_free(path: Path) -> Path:
    if not is_free(path):
        raise InputError(f"{path} is not opsift's, so it is not replaced. Choose another --out")
    return path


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
