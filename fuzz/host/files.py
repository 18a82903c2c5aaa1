"""Files that others use too: whole writes, locks, and which files are ours to replace."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from corpus.errors import InputError
from fuzz.host.cache import cache_folder

_HEAD_BYTES = 4096


def _encoded(data: bytes | str) -> bytes:
    return data.encode(errors="replace") if isinstance(data, str) else data


def write_atomically(path: Path, data: bytes | str) -> None:
    """Neither a reader nor a crash ever sees half of the file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_encoded(data))
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(
            f"cannot write {path}: {error.strerror}. Free some space, or choose another place"
        ) from error


def _receipt(path: Path, owner: str) -> Path:
    """It holds the digest of what was last written there. Without it, a file is the user's."""
    name = os.fsencode(f"{owner}\0{path.parent.resolve() / path.name}")
    return cache_folder("written") / hashlib.sha256(name).hexdigest()[:32]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _is_vacant(path: Path) -> bool:
    return not os.path.lexists(path) or (_is_plain_file(path) and not path.stat().st_size)


def is_free(path: Path, owner: str) -> bool:
    """Whether nothing is there, or only what was written for the same owner, and is unchanged."""
    with suppress(OSError):
        if _is_vacant(path):
            return True
        return _is_plain_file(path) and _receipt(path, owner).read_bytes() == _digest(path)
    return False


def is_edited(path: Path, owner: str) -> bool:
    """Whether we know that we wrote it, and that someone has changed it since."""
    with suppress(OSError):
        return _receipt(path, owner).exists() and not is_free(path, owner)
    return False


def require_free(path: Path, owner: str, flag: str) -> Path:
    if not is_free(path, owner):
        raise InputError(
            f"{path} is not opsift's, or has been edited, so it is not replaced. Remove it, or "
            f"choose another {flag}"
        )
    return path


def require_like(path: Path, mark: bytes, flag: str) -> None:
    """For a file that nobody edits, which is ours if it has that mark near its start."""
    with suppress(OSError):
        if _is_vacant(path):
            return
        if _is_plain_file(path):
            with path.open("rb") as file:
                if mark in file.read(_HEAD_BYTES):
                    return
    raise InputError(f"{flag} names {path}, which holds something else. Choose another name")


def write_own(path: Path, data: bytes | str, owner: str) -> None:
    """What is there and is not ours, as after an edit meanwhile, is kept as NAME.kept.SUFFIX."""
    data = _encoded(data)
    digest = hashlib.sha256(data).digest()
    if not is_free(path, owner) and not (_is_plain_file(path) and _digest(path) == digest):
        endings = chain([".kept"], (f".kept{number}" for number in count(2)))
        names = (path.with_stem(path.stem + ending) for ending in endings)
        path.rename(next(each for each in names if not os.path.lexists(each)))
    write_atomically(path, data)
    with suppress(OSError):  # the file then counts as the user's
        _receipt(path, owner).write_bytes(digest)


def remove_own(path: Path, owner: str) -> None:
    if is_free(path, owner):
        path.unlink(missing_ok=True)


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
