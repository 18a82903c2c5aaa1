"""Where opsift keeps what it can make again."""

import os
import time
from contextlib import suppress
from pathlib import Path

KERNELS = "inductor"  # with what Triton and AOTInductor make
_KEPT_SECONDS = 600  # a kernel is rarely used twice, so only recent ones stay
_TRIM_SECONDS = 60


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opsift" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def trim(folder: Path) -> None:
    """Remove all that is old from one of our caches of kernels, at most once a minute.

    Headers stay, since a running compiler remembers where it has put them. No link is followed.
    """
    stamp, now = folder / "trimmed", time.time()
    with suppress(FileNotFoundError):
        if now - stamp.lstat().st_mtime < _TRIM_SECONDS:
            return
        stamp.unlink()
    stamp.touch()
    old = []
    for parent, folders, files in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in (*files, *folders)):
            with suppress(OSError):  # another worker was first
                if path.suffix != ".h" and now - path.lstat().st_mtime > _KEPT_SECONDS:
                    old.append(path)
    for path in old:
        with suppress(OSError):  # it still holds something
            (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
