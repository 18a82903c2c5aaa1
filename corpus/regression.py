"""The regression cases in `cases/`, and what each should do."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).parent / "cases"
DECLARED_TARGET = re.compile(r"^\s*# target: *(\S.*?) *$", re.MULTILINE)
# For each folder, whether its cases fail on their target today.
_FAILS = {
    "bugs": True,
    "found": True,
    "noise": False,
    "fixed": False,
    "llvm": False,
    "founding": False,
}


@dataclass(frozen=True)
class RegressionCase:
    path: Path
    target: str
    fails: bool


def regression_cases(names: Collection[str]) -> Iterator[RegressionCase]:
    for folder, fails in _FAILS.items():
        for path in sorted((CASES / folder).glob("*.py")):
            yield RegressionCase(path, named_target(path, names) or "llvm", fails)


def named_target(path: Path, names: Collection[str]) -> str | None:
    """The target in a repro's `# target:` line, or else the one of `names` that starts its name."""
    text = (
        path.read_text(errors="replace") if path.suffix.lower() == ".py" and path.is_file() else ""
    )
    if line := DECLARED_TARGET.search(text):
        return line[1]
    prefix = path.stem.partition("_")[0]
    return prefix if prefix in names else None
