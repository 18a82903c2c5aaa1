"""The map of ops and dtypes, for the page and `fuzz support`: what passed, failed or is lacking."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from corpus.program.dtypes import DTYPES
from corpus.program.facts import plain_name
from fuzz.findings.store import Cell
from fuzz.reports.terminal import short_target
from fuzz.steering.knowledge import lacks


@dataclass(frozen=True)
class Square:
    state: str  # "failed", "passed", "partly", "lacking", or "" if it was never tried
    counts: str = ""


@dataclass(frozen=True)
class Coverage:
    targets: list[tuple[str, str, dict[str, list[str]]]]  # a variant, its version, what it lacks
    dtypes: list[str]
    rows: dict[str, list[Square]]  # for each op: every dtype of the first target, then the next


def coverage(cells: Sequence[Cell], operators: Iterable[str] = ()) -> Coverage:
    """Those of the `operators` that no cell names get a row too."""
    groups: dict[tuple[str, str], dict[tuple[str, str], Cell]] = defaultdict(dict)
    for cell in cells:
        groups[cell.variant, cell.version][cell.op, cell.dtype] = cell
    seen = {cell.dtype for cell in cells if cell.dtype}
    dtypes = [each for each in DTYPES if each in seen] + sorted(seen - set(DTYPES))
    ops = {cell.op for cell in cells}
    ops |= set(operators) - {plain_name(op.partition(".")[0]) for op in ops}
    rows: dict[str, list[Square]] = {op: [] for op in sorted(ops)}
    targets = []
    for (name, version), group in groups.items():
        lacking, tried = lacks(group.values()), {op for op, _ in group}
        targets.append((short_target(name), version, _listed(lacking)))
        for op, row in rows.items():
            for dtype in dtypes:
                is_lacking = op in tried and {(op, dtype), (op, ""), ("", dtype)} & lacking
                row.append(_square(group.get((op, dtype)), bool(is_lacking)))
    return Coverage(targets, dtypes, rows)


def _listed(lacking: set[tuple[str, str]]) -> dict[str, list[str]]:
    table: dict[str, list[str]] = defaultdict(list)
    for op, dtype in sorted(lacking):
        table[op or "every op"].append(dtype)
    return {op: ["every dtype"] if "" in dtypes else dtypes for op, dtypes in table.items()}


def _square(cell: Cell | None, is_lacking: bool) -> Square:
    if cell is None or not (cell.passed or cell.failed or cell.lacking):
        return Square("lacking", "unsupported, like its neighbours") if is_lacking else Square("")
    counts = {"passed": cell.passed, "failed": cell.failed, "unsupported": cell.lacking}
    text = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if cell.failed or is_lacking:
        return Square("failed" if cell.failed else "lacking", text)
    return Square("partly" if cell.lacking else "passed", text)
