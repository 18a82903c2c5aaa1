"""Where opsift keeps what it can make again."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opsift" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
