"""Temporary folders that go away with a process, however it ends and whatever it leaves there."""

from __future__ import annotations

import fcntl
import getpass
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fuzz.host.cache import cache_folder

_WORKERS = "opsift-worker-"
_UNLOCKED_SECONDS = 60  # a younger folder may be about to be locked


def new_folder(prefix: str = "opsift-", headers: Path | None = None) -> Path:
    """One that can serve as TMPDIR. Inductor's precompiled headers, which are dear, outlast it."""
    folder = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    with suppress(KeyError, OSError):  # without a name or a cache, they are built each time
        inductors = folder / f"torchinductor_{re.sub(r'[^A-Za-z0-9_.@-]', '_', getpass.getuser())}"
        inductors.mkdir()
        (inductors / "precompiled_headers").symlink_to(headers or cache_folder("headers"))
    return folder


def use(folder: Path) -> None:
    """For this process and all that it starts."""
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)


def remove(path: Path) -> None:
    """A link is not followed, and a folder that was made unreadable is no obstacle."""
    with suppress(OSError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            return path.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():
            path.chmod(0o700)
            for each in path.iterdir():
                remove(each)
            path.rmdir()


@contextmanager
def folder(prefix: str = "opsift-", headers: Path | None = None) -> Iterator[Path]:
    made = new_folder(prefix, headers)
    try:
        yield made
    finally:
        remove(made)


@contextmanager
def for_a_worker() -> Iterator[None]:
    """Inside, every temporary file lands in one folder. Those of killed workers are removed."""
    for each in Path(tempfile.gettempdir()).glob(f"{_WORKERS}????????"):
        with suppress(OSError), _locked(each, "r+"):
            found = each.lstat()
            if found.st_uid == os.getuid() and time.time() - found.st_mtime > _UNLOCKED_SECONDS:
                remove(each)
    with folder(_WORKERS) as own, _locked(own, "x"):
        use(own)
        yield


@contextmanager
def _locked(path: Path, mode: str) -> Iterator[None]:
    # On a file: through the descriptor of a folder, a confined fork could reach all others.
    with (path / "lock").open(mode) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
