"""The page's charts, from a campaign's timeline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from fuzz.reports.terminal import clock

WIDTH, HEIGHT = 340, 104
_RATE_STEPS = 20

# Each point has the seconds, the cases and the findings, and then perhaps those of `_REACH`.
Timeline = Sequence[Sequence[float]]
_REACH = {3: "Pairs of an op and a dtype tried", 4: "Lines of the compiler reached"}


@dataclass(frozen=True)
class Chart:
    path: str  # for SVG, in a box of WIDTH by HEIGHT
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]


def of_a_campaign(timeline: Timeline, findings: int) -> dict[str, Chart]:
    """By their headings."""
    found = {
        "Distinct findings": findings_chart(timeline, findings),
        "Cases a second": throughput_chart(timeline),
    }
    for column, name in _REACH.items():
        points = [(each[0], each[column]) for each in timeline if len(each) > column]
        if any(count for _, count in points):
            found[name] = _steps([(0, 0), *points], whole=True)
    return found


def findings_chart(timeline: Timeline, findings: int) -> Chart:
    """One that was merged or hidden later is not counted, so the curve rises to `findings`."""
    counts = [*(each[2] for each in timeline[:-1]), findings]
    lasting = [*accumulate(reversed(counts), min)][::-1]
    return _steps([(0, 0), *zip((each[0] for each in timeline), lasting, strict=False)], whole=True)


def throughput_chart(timeline: Timeline) -> Chart:
    """Cases arrive in batches, so each rate is taken over a stretch of the campaign."""
    points: list[Sequence[float]] = [(0, 0, 0)]
    end = timeline[-1][0] if timeline else 0
    stretch = max(end / _RATE_STEPS, 10)
    for point in timeline[:-1]:
        if point[0] - points[-1][0] >= stretch and end - point[0] >= stretch / 2:
            points.append(point)
    points += timeline[-1:] if end else []
    rates = [(a[0], max(0, b[1] - a[1]) / (b[0] - a[0])) for a, b in pairwise(points)]
    return _steps([*rates, (end, rates[-1][1])] if rates else [(0, 0)], whole=False)


def _steps(points: Sequence[tuple[float, float]], *, whole: bool) -> Chart:
    end = points[-1][0] or 1
    top = 2 * _round_up(max(max(value for _, value in points) / 2, 1 if whole else 0.05))
    scaled = [(WIDTH * x / end, HEIGHT * (1 - y / top)) for x, y in points]
    turns = "".join(f"H{x:.1f}V{y:.1f}" for (_, was), (x, y) in pairwise(scaled) if y != was)
    return Chart(
        f"M0 {scaled[0][1]:.1f}{turns}H{WIDTH}",
        [(HEIGHT * (1 - share), f"{top * share:,g}") for share in (0, 0.5, 1)],
        [(WIDTH * share, clock(end * share)) for share in (0, 0.5, 1)],
    )


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10) if unit * step >= value)
