"""Picks the steps of a long run that are worth the judge's time.

Every step is measured against a twin that started it from the same weights. One that is no further
off than the first of its kind, which is judged, needs no judging of its own.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Any

import torch

from fuzz.oracle.allowance import WIDE, eps
from fuzz.oracle.observations import Name, Observations, is_number
from fuzz.oracle.values import numbers
from fuzz.scripts.recorder import BACKWARD, Event

_NEARLY_THE_WORST = 0.1


def telling_steps(
    events: Sequence[Event], expected: Observations, actual: Observations, suspects: Sequence[Name]
) -> list[range]:
    """Of each kind of step: the first that differs, the furthest off, and where that began."""
    steps = _steps(events)
    step_of = {at: step for step in steps for at in step}
    gaps: dict[range, dict[object, float]] = defaultdict(dict)
    for name in suspects:
        step = step_of[name.call]
        gaps[step][name._replace(call=name.call - step.start)] = _gap(expected[name], actual[name])
    kinds: dict[object, list[range]] = defaultdict(list)
    for step in sorted(gaps, key=lambda each: each.start):
        kinds[tuple((events[at].what, events[at].lines) for at in step)].append(step)
    chosen = {step for alike in kinds.values() for step in _telling(alike, gaps)}
    return sorted(chosen, key=lambda each: each.start)


def _steps(events: Sequence[Event]) -> list[range]:
    """A backward pass belongs to the calls before it. Any other call is a step of its own."""
    back = [each.what == BACKWARD for each in events]
    last = max((at for at, each in enumerate(back) if each), default=-1)
    starts = [at for at in range(1, len(events)) if not back[at] and (back[at - 1] or at > last)]
    return [range(*pair) for pair in pairwise([0, *starts, len(events)])]


def _telling(steps: Sequence[range], gaps: dict[range, dict[object, float]]) -> list[range]:
    """A gradient that is all rounding noise is always far off, so each has its own measure."""
    first, names = gaps[steps[0]], {name for step in steps for name in gaps[step]}
    usual = {n: median(gaps[step].get(n, 0) for step in steps) for n in names}
    usual = {name: min(gap, first.get(name, 0)) for name, gap in usual.items()}
    least = min(gap for step in steps for gap in gaps[step].values())
    least = least if math.isfinite(least) else 1.0
    excess = [max(g / max(min(usual[n], 1), least) for n, g in gaps[s].items()) for s in steps]
    began = next(
        s for s, e in zip(steps, excess, strict=True) if e >= _NEARLY_THE_WORST * max(excess)
    )
    return [steps[0], began, steps[excess.index(max(excess))]]


def _gap(expected: Any, actual: Any) -> float:
    """The largest difference, in units of the largest element."""
    if not all(torch.is_tensor(each) or is_number(each) for each in (expected, actual)):
        return math.inf
    due, given = numbers(expected), numbers(actual)
    if (due.shape, due.dtype) != (given.shape, given.dtype):
        return math.inf
    floor = eps(due.dtype) if due.is_floating_point() else 1e-7
    due, given = due.to(WIDE), given.to(WIDE)
    if (due.isfinite() != given.isfinite()).any():
        return math.inf
    size = float(due.nan_to_num(0, 0, 0).abs().max()) or 1.0
    return max(floor, float((given - due).nan_to_num(0, 0, 0).abs().max()) / size)
