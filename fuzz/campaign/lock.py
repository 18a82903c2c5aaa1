"""One campaign to a folder. The system drops the lock when its process dies, however it dies."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.errors import InputError


@contextmanager
def campaign_lock(folder: Path) -> Iterator[None]:
    try:
        file = (folder / "campaign.lock").open("a")
    except OSError as error:
        raise InputError(
            f"cannot write in {folder}: {error.strerror}. Choose another --out"
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another campaign is running in {folder}. Stop it, or choose another --out"
            ) from None
        yield
