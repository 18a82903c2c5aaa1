"""Checks a run of the sweep's programs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from corpus.program import Program, codec
from fuzz.generator.sweep import Sweep
from fuzz.oracle.verdict import Outcome
from fuzz.steering.choice import Candidate
from fuzz.targets import Spec
from fuzz.targets.depths import SKIMMING
from fuzz.tasks.batch import FAILED, BatchRun, surveyed
from fuzz.tasks.requests import Tally
from fuzz.workers.sandbox import Death, Enter

_AT_ONCE, _MOST_SECONDS = 16, 10.0  # for a sample: an extreme value may be a count of steps
_LOADING = "loading"


def _made(load: Callable[[], Sweep], indices: list[int], enter: Enter) -> tuple[int, list[Any]]:
    enter(_LOADING)
    sweep, found = load(), []
    for index in indices:
        enter(str(index))
        program = sweep.program(index) if index < len(sweep) else None
        found.append(program and surveyed(True, index, program))
    return len(sweep), found


class SweepBatch(BatchRun):
    most_failures = math.inf  # a pack is only worth its compile once it is full
    size = 0

    def run(self) -> Tally:
        return replace(super().run(), sweep_size=self.size)

    def _candidates(self) -> Iterator[list[Candidate] | None]:
        for start in range(self.request.start, self.request.stop, _AT_ONCE):
            indices = range(start, min(start + _AT_ONCE, self.request.stop))
            made = self._made(list(indices))
            for found in map(made.get, indices):
                program = found and codec.loads(found[0])
                is_taken = program and program.dialect.name in self.spec.target.reads
                yield [(program, found[1])] if program and found and is_taken else None

    def _made(self, indices: list[int]) -> dict[int, Any]:
        """Without those that kill eager, which is no news of an input that was made up."""
        is_tested = self.spec.target.project == "pytorch"
        load = partial(Sweep, self.drawing.settings, self.request.seed, varies_first=is_tested)
        while True:
            started, limits = time.monotonic(), {str(each): _MOST_SECONDS for each in indices}
            result = self.executor.in_eager(partial(_made, load, indices), limits)
            self.drawing.seconds += time.monotonic() - started
            if not isinstance(result, Death):
                self.size, found = result
                return dict(zip(indices, found, strict=True))
            if result.stage not in limits:
                raise RuntimeError(f"the samples could not be loaded: {result.cause}")
            indices.remove(int(result.stage))

    def _spec_for(self, program: Program) -> Spec:
        return self.spec.at_depth(program, self.draw, SKIMMING) if self.request.skims else self.spec

    def _count(self, program: Program, outcome: Outcome) -> None:
        found = self.sites[program]
        if outcome.is_bug and len(found) == 1 and not (program.is_rejected or program.is_python):
            self.cells[found[0].op, found[0].dtype][FAILED] += 1
        super()._count(program, outcome)
