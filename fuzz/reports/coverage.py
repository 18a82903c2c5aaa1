"""The page's map of ops and dtypes: what was tried, what failed and what a target lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from corpus.program.dtypes import DTYPES
from fuzz.findings.store import Cell
from fuzz.reports.terminal import short_target
from fuzz.steering.knowledge import lacks


@dataclass(frozen=True)
class Square:
    state: str  # "failed", "partly", "passed", "lacking", or "" if it was never tried
    counts: str = ""


@dataclass(frozen=True)
class Coverage:
    targets: list[tuple[str, str]]  # a variant and its version
    dtypes: list[str]
    rows: dict[str, list[Square]]  # for each op: every dtype of the first target, then the next


def coverage(cells: Sequence[Cell]) -> Coverage:
    groups: dict[tuple[str, str], dict[tuple[str, str], Cell]] = defaultdict(dict)
    for cell in cells:
        groups[cell.variant, cell.version][cell.op, cell.dtype] = cell
    seen = {cell.dtype for cell in cells if cell.dtype}
    dtypes = [each for each in DTYPES if each in seen] + sorted(seen - set(DTYPES))
    rows: dict[str, list[Square]] = {op: [] for op in sorted({cell.op for cell in cells})}
    for group in groups.values():
        lacking = lacks(group.values())
        tried = {op for op, _ in group}
        for op, row in rows.items():
            for dtype in dtypes:
                inferred = (op, "") in lacking or (op in tried and ("", dtype) in lacking)
                row.append(_square(group.get((op, dtype)), inferred))
    return Coverage([(short_target(name), version) for name, version in groups], dtypes, rows)


def _square(cell: Cell | None, inferred: bool) -> Square:
    if cell is None or not (cell.passed or cell.failed or cell.lacking):
        return Square("lacking", "unsupported, like its neighbours") if inferred else Square("")
    counts = {"passed": cell.passed, "failed": cell.failed, "unsupported": cell.lacking}
    text = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if cell.failed:
        return Square("failed", text)
    return Square(("partly" if cell.lacking else "passed") if cell.passed else "lacking", text)
