"""The page's two charts, from a campaign's timeline of (seconds, cases, findings)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fuzz.reports.terminal import clock

WIDTH, HEIGHT = 340, 104
_RATE_STEPS = 20

Timeline = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Chart:
    path: str  # for SVG, in a box of WIDTH by HEIGHT
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]


def findings_chart(timeline: Timeline) -> Chart:
    return _steps([(0, 0), *((seconds, found) for seconds, _, found in timeline)], whole=True)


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
        [(HEIGHT * (1 - share), f"{top * share:g}") for share in (0, 0.5, 1)],
        [(WIDTH * share, clock(end * share)) for share in (0, 0.5, 1)],
    )


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10) if unit * step >= value)
