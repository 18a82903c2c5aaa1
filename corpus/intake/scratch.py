"""A scratch folder with copies of what lies beside a sent file, so that it can spoil nothing."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from corpus.errors import InputError


@dataclass
class _Budget:
    entries: int
    size: int


_NAMED, _OTHERS = (20_000, 16 << 30), (2_000, 64 << 20)
LIMITS = (
    "A script runs among copies of what lies beside it: up to 16 GiB of the files and folders "
    "that it names, and 64 MiB or 2,000 of the others"
)


@contextmanager
def scratch_copy(path: Path, text: str) -> Iterator[Path]:
    """Where the file lies in a folder that also has its neighbours and the current folder's."""
    words = set(re.findall(r"[\w-]+", text))
    with tempfile.TemporaryDirectory(prefix="opsift-", ignore_cleanup_errors=True) as top:
        scratch = Path(top, "folder")  # one level down, so that `..` is thrown away too
        scratch.mkdir()
        folders = dict.fromkeys([path.absolute().parent, Path.cwd()])
        entries = [path, *(each for folder in folders for each in _listed(folder))]
        entries = list({each.name: each for each in reversed(entries)}.values())[::-1]
        named = {e for e in entries if e == path or words >= set(re.findall(r"[\w-]+", e.stem))}
        others = [each for each in entries if each not in named and each.name[0] != "."]
        _copy([each for each in entries if each in named], scratch, _Budget(*_NAMED))
        _copy(others, scratch, _Budget(*_OTHERS))
        yield scratch / path.name


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(each for each in folder.iterdir() if not each.name.startswith("opsift-"))
    return []


def _copy(entries: list[Path], scratch: Path, budget: _Budget) -> None:
    """The shallowest first. A link is followed, since a copy of it would lead to the original."""
    waiting, seen = deque((each, scratch / each.name) for each in entries), {scratch.resolve()}
    while waiting and budget.entries:
        source, copy = waiting.popleft()
        budget.entries -= 1
        if not os.access(source, os.R_OK):
            continue
        try:
            if source.is_dir() and source.resolve() not in seen:
                seen.add(source.resolve())
                copy.mkdir()
                waiting += ((each, copy / each.name) for each in _listed(source))
            elif source.is_file() and (size := source.stat().st_size) <= budget.size:
                budget.size -= size
                shutil.copy2(source, copy)
        except FileNotFoundError:
            continue  # another process removed it meanwhile
        except OSError as error:
            raise InputError(
                f"cannot copy {source} for the script to read: {error.strerror}. Free some space "
                f"in {tempfile.gettempdir()}, or set TMPDIR"
            ) from None
