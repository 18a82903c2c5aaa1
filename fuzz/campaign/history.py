"""What a campaign adds up over all its runs: how far each target has come, totals, a timeline."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from fuzz.campaign.plan import Plan
from fuzz.campaign.sweep import SweepCursor
from fuzz.campaign.target_run import TargetRun
from fuzz.findings.store import Store
from fuzz.targets import Spec

_TIMELINE_POINTS = 400


class History:
    def __init__(self, store: Store, seed: int, plan: Plan) -> None:
        self._store, self._seed, self._skims = store, seed, not plan.only_sweeps
        self._settings = f"{zlib.crc32(repr(replace(plan.settings, language='')).encode()):08x}"
        self._sweeps: dict[str, Any] = store.state("sweeps", {})
        self._swept: dict[str, Any] = store.state("swept", {})  # the latest of each target
        self._cursors: dict[str, int] = store.state("cursors", {})
        self._earlier: dict[str, Any] = store.state("totals", {"seconds": 0, "verdicts": {}})
        self._timeline: list[list[float]] = store.state("timeline", [])

    def next_index(self, spec: Spec) -> int:
        return self._cursors.get(f"{self._seed} {spec}", 0)

    def sweep(self, spec: Spec, language: str) -> SweepCursor:
        stored = self._sweeps.get(self._key(spec, language))
        return SweepCursor.resumed(stored) if stored else SweepCursor()

    def _key(self, spec: Spec, language: str) -> str:
        """With other settings, an index of a sweep is another program."""
        how = " skimmed" if self._skims and spec.target.depths else ""
        return f"{self._seed} {spec} {language} {self._settings}{how}"

    def note_operators(self, names: Iterable[str]) -> None:
        """Those that could be generated, so that the page can show which never were."""
        self._store.set_state("operators", sorted({*self._store.state("operators", []), *names}))

    def save(self, runs: Sequence[TargetRun], elapsed: float, counts: Sequence[int]) -> None:
        """Call it in a transaction. `counts` are the rest of a point of the timeline."""
        cursors = {f"{self._seed} {run.spec}": run.next_index for run in runs}
        verdicts = {name: Counter(counts) for name, counts in self._earlier["verdicts"].items()}
        cpu = {name: Counter(uses) for name, uses in self._earlier.get("cpu", {}).items()}
        for run in runs:
            verdicts.setdefault(run.spec.target.name, Counter()).update(run.verdicts)
            cpu.setdefault(run.spec.target.name, Counter()).update(run.spent)
        seconds, points = self._earlier["seconds"] + elapsed, self._timeline
        if len(points) > 1 and seconds - points[-2][0] < seconds / _TIMELINE_POINTS:
            points.pop()
        point = [round(seconds, 1), sum(each.total() for each in verdicts.values()), *counts]
        self._timeline = [*points[:: 1 + (len(points) > 2 * _TIMELINE_POINTS)], point]
        self._store.set_state("seed", self._seed)
        self._store.set_state("cursors", self._cursors | cursors)
        begun = [(run, *pair) for run in runs for pair in run.sweeps.items() if pair[1].next]
        self._sweeps |= {self._key(run.spec, name): each.stored for run, name, each in begun}
        self._store.set_state("sweeps", self._sweeps)
        for run, name, each in (each for each in begun if each[2].size):
            told = {"target": str(run.spec), "language": name, "done": each.done, "of": each.size}
            self._swept[f"{run.spec} {name}"] = told
        self._store.set_state("swept", self._swept)
        self._store.set_state("totals", {"seconds": seconds, "verdicts": verdicts, "cpu": cpu})
        self._store.set_state("timeline", self._timeline)
