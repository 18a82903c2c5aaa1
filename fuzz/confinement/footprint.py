"""What a run deletes, writes and starts. A repro runs unconfined, so it may do no more of that.

The changes that a run has made do not tell it all: to delete a folder that is missing here would
do harm elsewhere. So what the script's own Python *tries* is noted too.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

DELETES, WRITES, RUNS = "deletes", "writes", "runs"
Touch = tuple[str, str]  # one of those, and a path or a command
_TEMPORARY, _PROCESS = "temporary", "process"  # in a log: a name that another run will not have

# For each of Python's audit events, what it does to its first arguments.
_EVENTS: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), (DELETES,)),
    **dict.fromkeys(("open", "os.mkdir", "os.truncate", "os.chmod", "os.chown"), (WRITES,)),
    **dict.fromkeys(("os.link", "os.symlink"), (None, WRITES)),
    **dict.fromkeys(("subprocess.Popen", "os.exec", "os.posix_spawn"), (None, RUNS)),
    **dict.fromkeys(("tempfile.mkdtemp", "tempfile.mkstemp"), (_TEMPORARY,)),
    "os.rename": (DELETES, WRITES),
    "os.system": (RUNS,),
}
_FOR_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_VARYING = re.compile(r"\d{5,}|(?=[a-f]*\d)[0-9a-f]{8,}")  # a time or a random name
_TMPDIR, _ANY = "$TMPDIR", "<temporary>"


def note_attempts(folder: Path, log: Path) -> None:
    """From now on, of the code in that folder. The log outlives a process that dies."""
    file = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(touch: Touch) -> None:
        os.write(file, f"{json.dumps(touch)}\n".encode())

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if (kinds := _EVENTS.get(event)) is None:
            return
        if event == "open" and not arguments[2] & _FOR_WRITING:
            return
        if kinds == (_TEMPORARY,) or _is_called_from(sys._getframe(1), folder):
            for touch in _touches(kinds, arguments):
                note(touch)

    if "torch" in sys.modules:  # or Dynamo would trace the hook, and with that change the script
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(hook.__code__, frames._FrameExecStrategy(skip, skip))
    note((_PROCESS, str(os.getpid())))
    sys.addaudithook(hook)


def _is_called_from(frame: FrameType | None, folder: Path) -> bool:
    while frame and not frame.f_code.co_filename.startswith(f"{folder}/"):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in sys.stdlib_module_names:
            return False
        if frame.f_code.co_name.startswith("_rmtree"):  # the whole tree has been noted
            return False
        frame = frame.f_back
    return frame is not None


def _touches(kinds: tuple[str | None, ...], arguments: tuple[Any, ...]) -> Iterator[Touch]:
    for kind, given in zip(kinds, arguments, strict=False):
        if kind == RUNS:
            words = given if isinstance(given, list | tuple) else [given]
            folder = arguments[2] if arguments[2:] and isinstance(arguments[2], str | Path) else ""
            yield kind, f"{' '.join(map(os.fsdecode, words))} in {os.path.abspath(folder)}"
        elif kind and isinstance(given, str | bytes | os.PathLike):
            yield kind, os.path.abspath(os.fsdecode(given))


def attempts(log: Path) -> list[Touch]:
    lines = log.read_text().splitlines() if log.exists() else []
    return [(kind, what) for kind, what in map(json.loads, lines)]


def comparable(touches: Iterable[Touch], temporary: Path) -> set[Touch]:
    """Without what differs from run to run, and without what was made to be thrown away."""
    touches = list(touches)
    names = {Path(what).name for kind, what in touches if kind in (_TEMPORARY, _PROCESS)}
    made_up = re.compile("|".join(rf"(?<!\d){re.escape(name)}(?!\d)" for name in names) or "^\0")
    found = set()
    for kind, what in touches:
        what = _VARYING.sub(_ANY, made_up.sub(_ANY, what.replace(str(temporary), _TMPDIR)))
        is_thrown_away = kind != RUNS and f"{what}/".startswith(f"{_TMPDIR}/{_ANY}/")
        if kind in (DELETES, WRITES, RUNS) and not is_thrown_away and what != os.devnull:
            found.add((kind, what))
    return found


def is_within(touches: Iterable[Touch], allowed: Iterable[Touch]) -> bool:
    allowed = set(allowed)
    return all(
        (kind, what) in allowed
        or (kind == DELETES and any((kind, str(each)) in allowed for each in Path(what).parents))
        for kind, what in touches
    )
