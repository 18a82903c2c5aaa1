"""Judges random numbers: a compiler may draw others than eager, but from the same distribution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from fuzz.oracle.allowance import WIDE, eps

_RUNS, _MOST_RUNS, _DRAWS = 32, 256, 2048
_LEAST_RUNS, _LEAST_ELEMENTS, _MOST_ELEMENTS = 8, 64, 8192
_LEAST_EQUAL = 6
_SLACK = 1.5  # times the width of what eager's own runs give
STATISTICS: dict[str, Callable[..., Tensor]] = {
    "mean": torch.mean,
    "std": torch.std,
    "min": torch.amin,
    "max": torch.amax,
}


@dataclass(frozen=True)
class Skew:
    """The statistic that shows best that two tensors are not drawn alike."""

    statistic: str
    expected: float
    actual: float


def runs_for(elements: int) -> int:
    return max(_RUNS, min(_MOST_RUNS, _DRAWS // max(elements, 1)))


def judge_draw(actual: Tensor, runs: list[Tensor], drawn: Tensor) -> Skew | bool:
    """What is wrong with the elements `drawn`, or else whether they were enough to be judged."""
    if len(runs) < _LEAST_RUNS or any(each.shape != actual.shape for each in runs):
        return False
    step = 1 + int(drawn.sum()) // _MOST_ELEMENTS
    pool = torch.stack([each[drawn][::step] for each in (actual, *runs)]).to(WIDE)
    if not pool[1:].isfinite().all():
        pool = pool.nan_to_num(*(limit := torch.finfo(torch.float32).max, limit, -limit))
    width = pool[1:].amax(0) - pool[1:].amin(0)
    is_enough = int((width > 0).sum()) >= _LEAST_ELEMENTS
    precision = eps(actual.dtype) if actual.is_floating_point() else 0
    is_skewed = is_enough and _ranks_differ(pool[: _RUNS + 1], width, precision)
    if is_skewed or _is_out_of_range(pool) or _is_constant(pool):
        return _plainest(actual, runs)
    return is_enough


def _is_out_of_range(pool: Tensor) -> bool:
    """Only where eager's numbers end sharply, since a long tail has no range."""
    values = pool[1:].flatten().sort().values
    if len(values) < _DRAWS // 8 or len(values.unique()) < 16:
        return False
    low, high, edge = values[0], values[-1], len(values) // 50
    width = high - low
    is_below = values[edge] - low < width / 20 and (~(pool[0] >= low - width / 2)).any()
    is_above = high - values[-edge - 1] < width / 20 and (~(pool[0] <= high + width / 2)).any()
    return bool(is_below or is_above)


def _is_constant(pool: Tensor) -> bool:
    """It has one value throughout, which no run of eager's has in even half of its elements."""
    matches, count = (pool == pool[0, :1]).sum(1), pool.shape[1]
    return count >= _LEAST_EQUAL and bool(matches[0] == count and matches[1:].max() <= count / 2)


def _ranks_differ(pool: Tensor, width: Tensor, precision: float) -> bool:
    """Each element is ranked among the runs. Ranks have no long tails, whatever the values have.

    The first run is the compiler's. It must not stand out, by its mean rank or by their spread.
    """
    near = width[width > 0].median() / 100 + 8 * precision * pool.abs().nan_to_num(0, 0, 0).amax(0)
    pool = pool.nan_to_num(torch.finfo(WIDE).max / 4)
    gaps = (run - pool for run in pool)
    ranks = torch.stack([(each.sign() * (each.abs() > near)).mean(0) for each in gaps]) / 2
    ranks = ranks[:, (ranks != 0).any(0)]
    for statistic in (ranks.mean(1), ranks.abs().mean(1)) if ranks.numel() else ():
        low, high = statistic[1:].aminmax()
        slack = _SLACK * (high - low) + ranks.shape[1] ** -0.5 / 2
        if not low - slack <= statistic[0] <= high + slack:
            return True
    return False


def _plainest(actual: Tensor, runs: list[Tensor]) -> Skew:
    found = []
    for name, statistic in STATISTICS.items():
        usual, own = (
            torch.stack([statistic(each.to(WIDE)) for each in runs]),
            statistic(actual.to(WIDE)),
        )
        width = usual.max() - usual.min() + usual.abs().max() / 100
        gap = ((own - usual.median()).abs() / width).nan_to_num(float(own.isnan()) * 1e9)
        found.append((float(gap), Skew(name, float(usual.median()), float(own))))
    return max(found, key=lambda pair: pair[0])[1]
