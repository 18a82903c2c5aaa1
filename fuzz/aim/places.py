"""What a campaign is aimed at, as the command line says it. None of this needs torch."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from corpus.errors import InputError

PASS = "pass:"  # before the name of a pass that is not written in Python
NATIVE = (".cc", ".cpp")
_LINES = re.compile(r"(.+):(\d+)(?:-(\d+))?")
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Place:
    """A relative path is looked for among the worker's packages. No ranges mean the whole file."""

    path: str
    ranges: tuple[tuple[int, int], ...] = ()
    from_diff: bool = False  # so it may hold nothing that runs

    @property
    def is_python(self) -> bool:
        return self.path.lower().endswith(".py")


def named(text: str) -> Place:
    """`FILE`, `FILE:LINE`, `FILE:FIRST-LAST` or `pass:NAME`."""
    if re.fullmatch(rf"{PASS}\w+", text):
        return Place(text)
    name, ranges = text, tuple[tuple[int, int], ...]()
    if lines := _LINES.fullmatch(text):
        name, first, last = lines[1], int(lines[2]), int(lines[3] or lines[2])
        if not 0 < first <= last:
            raise InputError(f"--aim {text}: lines count from 1, and the lower one comes first")
        ranges = ((first, last),)
    path = Path(name).expanduser()
    if path.suffix.lower() not in (".py", *NATIVE):
        raise InputError(
            f"--aim {text}: name a Python file, as FILE or FILE:FIRST-LAST, or a pass of ONNX "
            f"Runtime's or TVM's, as its C++ file or {PASS}NAME"
        )
    return Place(str(path.resolve() if path.exists() else path), ranges)


def changed_since(ref: str, folder: Path, *, native: bool) -> list[Place]:
    """What the working tree has changed since it left `ref`, new files included."""
    top = Path(_git(folder, "rev-parse", "--show-toplevel").rstrip("\n"))
    base = _git(top, "merge-base", "--end-of-options", ref, "HEAD").strip()
    diff = ("diff", "--no-ext-diff", "--no-color", "--no-renames", "--diff-filter=d", base)
    places = []
    for name in _git(top, *diff, "--name-only", "-z").split("\0"):
        if name.lower().endswith((".py", *NATIVE * native)):
            hunks = _HUNK.findall(_git(top, "--literal-pathspecs", *diff, "-U0", "--", name))
            # Where lines were only deleted, the two around the gap are what behaves anew.
            ranges = [(int(at), int(at) + (int(n or 1) or 2) - 1) for at, n in hunks]
            places += [Place(str(top / name), tuple(ranges), True)] if ranges else []
    new = _git(top, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    places += [Place(str(top / name), (), True) for name in new if name.lower().endswith(".py")]
    return places


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, errors="replace", check=False
        )
    except OSError as error:
        raise InputError(f"--aim-diff cannot run git: {error.strerror}. Install it") from None
    if done.returncode:
        said = done.stderr.strip() or "that ref shares no history with HEAD"
        raise InputError(f"--aim-diff in {folder}: {said}")
    return done.stdout
