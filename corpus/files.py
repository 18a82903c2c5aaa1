"""Writing a file so that a reader, or a crash, never sees half of it."""

import os
from pathlib import Path

from corpus.errors import InputError


def write_atomically(path: Path, data: bytes | str) -> None:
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
