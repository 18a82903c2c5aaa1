"""What a campaign has learnt about its targets: what they lack, and which triggers to avoid."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from fuzz.findings.store import Cell, Store

_WORTH_AVOIDING = 0.3  # the share of programs with a trigger that must fail


def lacks(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    """The (op, dtype) pairs that one target variant lacks. "" stands for all ops or all dtypes."""
    by_op: dict[str, list[Cell]] = defaultdict(list)
    by_dtype: dict[str, list[Cell]] = defaultdict(list)
    found = set()
    for cell in cells:
        by_op[cell.op].append(cell)
        by_dtype[cell.dtype].append(cell)
        if cell.dtype and cell.lacking >= cell.passed + 2:  # once may be an unusual argument
            found.add((cell.op, cell.dtype))
    for op, row in by_op.items():
        dtypes = {cell.dtype for cell in row if cell.lacking}
        never_ran = not any(cell.passed or cell.failed for cell in row)
        enough = sum(cell.lacking for cell in row) >= 2 and ("float32" in dtypes or len(dtypes) > 2)
        if never_ran and (enough or "" in dtypes):
            found.add((op, ""))
    for dtype, column in by_dtype.items():
        own = [cell for cell in column if (cell.op, "") not in found]
        lacking = sum(cell.lacking > 0 for cell in own)
        if dtype not in ("", "float32") and lacking >= 6 + 2 * sum(cell.passed > 0 for cell in own):
            found.add(("", dtype))
    return found


@dataclass(frozen=True)
class Advice:
    """What to cut out of new programs, and what not to generate."""

    lacking: tuple[tuple[str, str], ...] = ()  # ops and dtypes, as `lacks` gives them
    shunned: tuple[str, ...] = ()  # operators that it lacks whole
    avoid: tuple[str, ...] = ()  # the ids of triggers


# An op, a dtype, and in how many programs the two passed, failed and were lacking.
Count = tuple[str, str, int, int, int]


class Knowledge:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cells: dict[tuple[str, str], dict[tuple[str, str], Cell]] = defaultdict(dict)
        for cell in store.cells():
            self._cells[cell.variant, cell.version][cell.op, cell.dtype] = cell
        self._unsaved: set[tuple[str, str, str, str]] = set()
        self._lacking: dict[tuple[str, str], Advice] = {}
        # For each variant and trigger, how many programs that held it failed and passed.
        self._odds: dict[str, dict[str, list[int]]] = store.state("odds", {})

    @property
    def tried(self) -> int:
        """How many pairs of an op and a dtype, over all targets."""
        return sum(map(len, self._cells.values()))

    def count_cells(self, variant: str, version: str, counts: Iterable[Count]) -> None:
        cells = self._cells[variant, version]
        for op, dtype, passed, failed, lacking in counts:
            old = cells.get((op, dtype)) or Cell(variant, version, op, dtype)
            totals = old.passed + passed, old.failed + failed, old.lacking + lacking
            cells[op, dtype] = Cell(variant, version, op, dtype, *totals)
            self._unsaved.add((variant, version, op, dtype))
            if lacking:
                self._lacking.pop((variant, version), None)

    def count_triggers(
        self, variant: str, failed: Mapping[str, int], passed: Mapping[str, int]
    ) -> None:
        odds = self._odds.setdefault(variant, {})
        for column, counts in enumerate((failed, passed)):
            for trigger, count in counts.items():
                odds.setdefault(trigger, [0, 0])[column] += count

    def advice(self, variant: str, version: str) -> Advice:
        if (variant, version) not in self._lacking:
            cells = self._cells[variant, version].values()
            lacking = lacks(cells)
            ran = {cell.op.partition(".")[0] for cell in cells if cell.passed}
            operators = {op.partition(".")[0] for op, dtype in lacking if not dtype} - ran
            self._lacking[variant, version] = Advice(tuple(lacking), tuple(operators))
        avoid = [
            trigger
            for trigger, (failed, passed) in self._odds.get(variant, {}).items()
            if failed and failed >= _WORTH_AVOIDING * (failed + passed)
        ]
        return replace(self._lacking[variant, version], avoid=tuple(avoid))

    def save(self) -> None:
        self._store.save_cells(self._cells[key[:2]][key[2:]] for key in self._unsaved)
        self._store.set_state("odds", self._odds)
        self._unsaved.clear()
        self._lacking.clear()
