"""What a campaign adds up over all its runs: how far each target has come, totals, a timeline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fuzz.campaign.target_run import TargetRun
from fuzz.findings.store import Store
from fuzz.targets import Spec

_TIMELINE_POINTS = 400


class History:
    def __init__(self, store: Store, seed: int) -> None:
        self._store, self._seed = store, seed
        self._cursors: dict[str, int] = store.state("cursors", {})
        self._earlier: dict[str, Any] = store.state("totals", {"seconds": 0, "verdicts": {}})
        self._timeline: list[list[float]] = store.state("timeline", [])

    def next_index(self, spec: Spec) -> int:
        return self._cursors.get(f"{self._seed} {spec}", 0)

    def save(self, runs: Sequence[TargetRun], elapsed: float, findings: int) -> None:
        """Call it in a transaction."""
        cursors = {f"{self._seed} {run.spec}": run.next_index for run in runs}
        verdicts = {name: Counter(counts) for name, counts in self._earlier["verdicts"].items()}
        for run in runs:
            verdicts.setdefault(run.spec.target.name, Counter()).update(run.verdicts)
        seconds, points = self._earlier["seconds"] + elapsed, self._timeline
        if len(points) > 1 and seconds - points[-2][0] < seconds / _TIMELINE_POINTS:
            points.pop()
        point = [round(seconds, 1), sum(each.total() for each in verdicts.values()), findings]
        self._timeline = [*points[:: 1 + (len(points) > 2 * _TIMELINE_POINTS)], point]
        self._store.set_state("seed", self._seed)
        self._store.set_state("cursors", self._cursors | cursors)
        self._store.set_state("totals", {"seconds": seconds, "verdicts": verdicts})
        self._store.set_state("timeline", self._timeline)
