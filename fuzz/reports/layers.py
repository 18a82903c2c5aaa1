"""What `fuzz diff` has found, as a short table and as a page with a plot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import zip_longest

from fuzz.diff.rows import Diffed, Errors, Row
from fuzz.reports.page import html_template
from fuzz.reports.terminal import COLOURS, plain

MARK = '<meta name="generator" content="opsift diff">'
_SHORT, _MOST_WRONG, _WORST = 16, 5, 3  # rows
_WIDTH, _HEIGHT, _LEAST = 900, 280, 1e-17


def conclusion(found: Diffed) -> str:
    if found.first is None:
        return f"{found.outcome}. No layer of its {len(found.rows)} is wrong by itself"
    row, others = found.rows[found.first], sum(each.outcome.is_bug for each in found.rows) - 1
    more = f", and so {'is 1 other' if others == 1 else f'are {others} others'}" if others else ""
    return f"{row.name} is the first wrong layer{more}. {found.outcome}"


def _headings(found: Diffed) -> list[str]:
    usual = "eager's" if found.spec else "ideal"
    return ["#", "layer", "op", "own error", usual, "total error", usual, "verdict"]


def _cells(at: int, row: Row) -> list[str]:
    pairs = [(each.actual, each.usual) if each else (None, None) for each in (row.own, row.total)]
    errors = ["-" if each is None else f"{each:.1e}" if each else "0" for p in pairs for each in p]
    verdict = row.outcome.verdict + (", inherits" if row.inherits else "")
    return [str(at + 1), plain(row.name), plain(row.op), *errors, verdict]


def _excess(errors: Errors | None) -> float:
    return errors.actual / max(errors.usual, _LEAST) if errors else 0


def _shown(found: Diffed) -> list[int]:
    """The wrong layers, the first one's neighbours, the least exact others, and both ends."""
    rows, every = found.rows, range(len(found.rows))
    if len(rows) <= _SHORT:
        return list(every)
    near = [] if found.first is None else range(found.first - 1, found.first + 3)
    wrong = [at for at in every if rows[at].outcome.is_bug][:_MOST_WRONG]
    worst = sorted(every, key=lambda at: -_excess(rows[at].own))[:_WORST]
    return sorted({0, len(rows) - 1, *near, *wrong, *worst} & set(every))


def short_table(found: Diffed) -> list[tuple[str, str]]:
    """Its lines, each with a style."""
    rows, last = [(_headings(found), "bold")], -1
    for at in _shown(found):
        rows += [(["..."], "")] if at > last + 1 else []
        row, last = found.rows[at], at
        rows.append((_cells(at, row), COLOURS[row.outcome.verdict] if row.outcome.is_bug else ""))
    widths = [max(map(len, column)) for column in zip_longest(*(r[0] for r in rows), fillvalue="")]
    return [("  ".join(map(str.ljust, cells, widths)).rstrip(), style) for cells, style in rows]


def page(found: Diffed, subject: str) -> str:
    rows, usual = found.rows, _headings(found)[4]
    series: dict[tuple[str, str], Sequence[float]] = {
        ("total", "total error"): [row.total.actual if row.total else 0 for row in rows],
        ("usual", f"{usual} total"): [row.total.usual if row.total else 0 for row in rows],
        ("own", "own error"): [row.own.actual if row.own else 0 for row in rows],
    }
    decades = [math.log10(max(e, _LEAST)) for errors in series.values() for e in errors if e]
    low, high = math.floor(min(decades, default=-8)), math.floor(max(decades, default=-1)) + 1

    def x(at: int) -> float:
        return round(_WIDTH * (at + 0.5) / len(rows), 1)

    def y(decade: float) -> float:
        return round(_HEIGHT * (high - decade) / (high - low), 1)

    points = {
        name: [(x(at), y(math.log10(max(e, _LEAST))), at) for at, e in enumerate(errors) if e]
        for name, errors in series.items()
    }
    return html_template("layers.html.j2").render(
        subject=plain(subject),
        conclusion=plain(conclusion(found)),
        notes=list(map(plain, found.notes)),
        size=(_WIDTH, _HEIGHT),
        levels=[(y(d), f"1e{d}") for d in range(low, high + 1, 1 + (high - low) // 12)],
        depths=[(x(at), at + 1) for at in range(0, len(rows), 1 + len(rows) // 10)],
        points=points,
        headings=_headings(found),
        rows=[(_cells(*each), each[1]) for each in enumerate(rows)],
    )
