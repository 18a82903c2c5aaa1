"""The folder in which a sent file runs: copies of what lies beside it, put back after each run."""

from __future__ import annotations

import ast
import json
import os
import re
import shutil
import stat
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from corpus.errors import InputError
from fuzz.confinement.footprint import DELETES, WRITES, Touch
from fuzz.host import temporary


@dataclass
class _Budget:
    entries: int
    size: int


_NAMED, _OTHERS = (20_000, 16 << 30), (2_000, 64 << 20)
LIMITS = (
    "A script runs among copies of what lies beside it: up to 16 GiB of the files and folders "
    "that it names, and 64 MiB or 2,000 of the others"
)
_ORIGINALS = "originals.json"  # for each copy, in the order of making: its original and its state


@contextmanager
def scratch_copy(path: Path, *scripts: str) -> Iterator[Path]:
    """Where the file lies in a folder that also has its neighbours and the current folder's."""
    is_named = _naming(path, scripts)
    with temporary.folder() as top:
        scratch = top / "above" / "folder"  # one level down, so that `..` is thrown away too
        scratch.mkdir(parents=True)
        folders = dict.fromkeys([path.absolute().parent, Path.cwd()])
        entries = [path.absolute(), *(each for folder in folders for each in _listed(folder))]
        entries = list({each.name: each for each in reversed(entries)}.values())[::-1]
        named = [each for each in entries if each.name == path.name or is_named(each)]
        others = sorted(filter(_is_plain, set(entries) - set(named)))
        copies = {scratch: scratch} | _copy(named, scratch, _Budget(*_NAMED))
        copies |= _copy(others, scratch, _Budget(*_OTHERS))
        originals = {str(copy): [str(source), _state(copy)] for copy, source in copies.items()}
        (top / _ORIGINALS).write_text(json.dumps(originals))
        yield scratch / path.name


def _naming(path: Path, scripts: tuple[str, ...]) -> Callable[[Path], bool]:
    """A script names what it imports, and what its strings hold as a part of a path."""
    parts, modules, patterns = set[str](), set[str](), set[str]()
    for text in scripts:
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = list(ast.walk(ast.parse(text)))
            prose = {each.value for each in nodes if isinstance(each, ast.Expr)}
            for node in nodes:
                match node:
                    case ast.Constant(str(words)) if node not in prose:
                        parts.update(words.split("/"), re.split(r"[/\s=]", words))
                        patterns.update(each for each in words.split("/") if "*" in each)
                    case ast.JoinedStr(values):
                        words = "".join(v.value if type(v) is ast.Constant else "*" for v in values)  # type: ignore[misc]
                        patterns.update(words.split("/"))
                    case ast.alias(name) | ast.ImportFrom(str(name)):
                        modules.add(name.partition(".")[0])
    parts.add(f"{path.stem}.data")  # as a repro of ours finds its tensors
    patterns = {each for each in patterns if re.fullmatch(r"[\w.*-]*\w[\w.*-]*", each[:200])}

    def is_named(entry: Path) -> bool:
        if entry.name in parts or entry.name in modules:
            return True
        if not entry.is_file() or entry.name.startswith("."):
            return False
        is_module = entry.suffix in (".py", ".so") and entry.name.partition(".")[0] in modules
        return is_module or entry.stem in parts or any(map(entry.match, patterns))

    return is_named


def _is_plain(entry: Path) -> bool:
    """Whether it may be of use, though it is not named. A tool's folder is not."""
    is_tools = entry.name == "__pycache__" or os.path.exists(entry / "pyvenv.cfg")
    return not (is_tools or entry.name.startswith("."))


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(each for each in folder.iterdir() if not each.name.startswith("opsift-"))
    return []


def _copy(entries: list[Path], scratch: Path, budget: _Budget) -> dict[Path, Path]:
    """The shallowest first. A link is followed, since a copy of it would lead to the original."""
    waiting, seen = deque((each, scratch / each.name) for each in entries), {scratch.resolve()}
    copies = {}
    while waiting and budget.entries:
        source, copy = waiting.popleft()
        budget.entries -= 1
        if not os.access(source, os.R_OK):
            continue
        with _copying(source):
            if source.is_dir() and source.resolve() not in seen:
                seen.add(source.resolve())
                copy.mkdir()
                waiting += (
                    (e, copy / e.name) for e in _listed(source) if _is_plain(e) or e.is_file()
                )
                copies[copy] = source
            elif source.is_file() and (size := source.stat().st_size) <= budget.size:
                budget.size -= size
                _copy_file(source, copy)
                copies[copy] = source
    return copies


def _copy_file(source: Path, copy: Path) -> None:
    shutil.copy2(source, copy)
    copy.chmod(copy.stat().st_mode | stat.S_IWUSR)


@contextmanager
def _copying(source: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass  # another process has removed it meanwhile
    except OSError as error:
        raise InputError(
            f"cannot copy {source} for the script to read: {error.strerror}. Free some space "
            f"in {tempfile.gettempdir()}, or set TMPDIR"
        ) from None


def _state(path: Path) -> list[int]:
    found = path.lstat()
    return [found.st_mode] if stat.S_ISDIR(found.st_mode) else [*found[:2], found.st_ctime_ns]


def restore(scratch: Path) -> list[Touch]:
    """Undo whatever a run has done there, and say what that was."""
    record = scratch.parents[1] / _ORIGINALS
    originals, touches = json.loads(record.read_text()), list[Touch]()
    scratch.parent.chmod(0o700)
    waiting, intact = [scratch.parent], set[str]()
    for folder in waiting:
        for each in folder.iterdir():
            state = _state(each)
            if state == originals.get(str(each), (None, None))[1]:
                intact.add(str(each))
                waiting += [each] if stat.S_ISDIR(state[0]) else []
            else:
                touches.append((WRITES, str(each)))
                temporary.remove(each)
    written = {path for _, path in touches}
    for name in (each for each in originals if each not in intact):
        copy, (source, state) = Path(name), originals[name]
        touches += [] if name in written else [(DELETES, name)]
        with _copying(source):
            copy.mkdir() if stat.S_ISDIR(state[0]) else _copy_file(Path(source), copy)
            originals[name] = [source, _state(copy)]
    record.write_text(json.dumps(originals))
    return touches
