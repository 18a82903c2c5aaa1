"""Lays a program's graph out from top to bottom, for the page to draw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from corpus.program.outline import Node

MOST_NODES = 80
_HEIGHT, _ROW, _GAP, _MARGIN = 40, 68, 16, 4
_CHARACTER, _MOST_CHARACTERS = 6.9, 36


@dataclass(frozen=True)
class Box:
    node: Node
    label: str
    note: str
    width: float
    x: float = 0  # of its centre
    y: float = 0  # of its top
    height: float = _HEIGHT


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    boxes: list[Box]
    edges: list[str]  # SVG paths


def draw(nodes: Sequence[Node]) -> Picture:
    rows = _rows(nodes)
    boxes: dict[str, Box] = {}
    # An edge that skips rows gets a slot in each, so that it never runs behind a box.
    slots: dict[tuple[str, int], float] = {}
    last_use = {name: rows[name] for name in rows}
    for node in nodes:
        for name in node.operands:
            last_use[name] = max(last_use[name], rows[node.name])
    for row in range(max(rows.values(), default=-1) + 1):
        own = {node.name: _box(node) for node in nodes if rows[node.name] == row}
        above = {name: box.node.operands for name, box in own.items()}
        above |= {name: (name,) for name in rows if rows[name] < row < last_use[name]}
        pull = {
            name: fmean([slots[each, row - 1] for each in sources] or [0])
            for name, sources in above.items()
        }
        widths = {name: _GAP + (own[name].width if name in own else 0) for name in above}
        left = -sum(widths.values()) / 2
        for name in sorted(above, key=pull.__getitem__):
            slots[name, row] = left + widths[name] / 2
            left += widths[name]
        boxes |= {n: replace(box, x=slots[n, row], y=_top(row)) for n, box in own.items()}
    reach = [abs(x) for x in slots.values()] + [abs(b.x) + b.width / 2 for b in boxes.values()]
    middle = max(reach, default=0) + _MARGIN
    slots = {key: x + middle for key, x in slots.items()}
    return Picture(
        round(2 * middle),
        _top(max(rows.values(), default=0)) + _HEIGHT + _MARGIN,
        [replace(box, x=round(box.x + middle, 1)) for box in boxes.values()],
        [_edge(name, node.name, rows, slots) for node in nodes for name in node.operands],
    )


def _rows(nodes: Sequence[Node]) -> dict[str, int]:
    """A call sits below its operands, and an input right above its first use."""
    rows: dict[str, int] = {}
    uses = defaultdict(list)
    for node in nodes:
        rows[node.name] = 1 + max((rows[name] for name in node.operands), default=-1)
        for name in node.operands:
            uses[name].append(rows[node.name])
    return rows | {n.name: min(uses[n.name]) - 1 for n in nodes if not n.operands and uses[n.name]}


def _top(row: int) -> int:
    return _MARGIN + row * _ROW


def _box(node: Node) -> Box:
    label, note = (
        text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
        for text in (node.label, node.note)
    )
    return Box(node, label, note, round(24 + _CHARACTER * max(1.1 * len(label), len(note), 6)))


def _edge(source: str, user: str, rows: dict[str, int], slots: dict[tuple[str, int], float]) -> str:
    x, y = slots[source, rows[source]], _top(rows[source]) + _HEIGHT
    path = f"M{x:.0f} {y}"
    for row in range(rows[source] + 1, rows[user] + 1):
        to, bend = slots[source if row < rows[user] else user, row], (y + _top(row)) // 2
        path += f"C{x:.0f} {bend} {to:.0f} {bend} {to:.0f} {_top(row)}"
        x, y = to, _top(row) + _HEIGHT
        path += f"V{y}" if row < rows[user] else ""
    return path
