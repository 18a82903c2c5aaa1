"""Generates a run of programs, steers them around what is known, and checks them in packs."""

from __future__ import annotations

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from corpus.errors import InvalidProgramError
from corpus.program import Program, codec
from corpus.program.edit import prune
from fuzz.findings.details import Failing
from fuzz.generator.stream import Guide
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome
from fuzz.steering.choice import UNSTEERED, Candidate, Chooser
from fuzz.steering.knowledge import Advice
from fuzz.steering.known import Triggers, recognise
from fuzz.steering.languages import fitted
from fuzz.steering.novelty import Tried
from fuzz.steering.packing import Packer, pack_kind
from fuzz.steering.support import lacking_cells
from fuzz.targets.depths import FULL
from fuzz.targets.spec import DEPTH, Spec
from fuzz.tasks.drawing import Drawing
from fuzz.tasks.prepare import prepare
from fuzz.tasks.requests import Batch, Tally
from fuzz.triage.site import Site
from fuzz.triage.title import title_of
from fuzz.triage.traits import sites
from fuzz.workers.serve import Channel

_DRAWN_AT_ONCE = 8
_PASSED, FAILED, _LACKING = range(3)

# What a worker learns lasts from one batch to the next.
_packers: dict[object, Packer] = defaultdict(Packer)
_guides: dict[str, Guide] = defaultdict(Guide)
_tried: dict[str, Tried] = defaultdict(Tried)


def surveyed(travels: bool, index: int, program: Program) -> tuple[Any, list[Site]] | None:
    with suppress(InvalidProgramError):
        return codec.dumps(program) if travels else program, sites(program)
    return None


class BatchRun:
    most_failures = 2.0  # hand new ones in soon, so that the next programs can avoid them

    def __init__(self, request: Batch, executor: Executor, channel: Channel) -> None:
        self.request, self.executor, self.channel = request, executor, channel
        self.spec, self.triggers = prepare(request.spec, executor), Triggers(request.known)
        self.guide = _guides[self.spec.variant] if request.advice else None
        settings = replace(fitted(request.settings, self.spec.target), for_gpu=self.spec.for_gpu)
        self.drawing = Drawing(settings, request.seed, self.guide)
        self.tried, advice = _tried[self.spec.variant], request.advice or Advice()
        avoid = set(advice.avoid)
        avoided = Triggers(each for each in request.known if each.id in avoid)
        self.chooser = Chooser(self.tried, frozenset(advice.lacking), avoided)
        for operator in advice.shunned:
            _guides[self.spec.variant].avoid(operator, None, UNSTEERED)
        self.verdicts: Counter[str] = Counter()
        self.depths: Counter[str] = Counter()
        self.at_hand, self.draw = self.spec, random.Random(request.start)
        self.hits: Counter[str] = Counter()
        self.passes: Counter[str] = Counter()
        self.cells: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
        self.failures: list[tuple[Program, Outcome]] = []
        self.sites: dict[Program, list[Site]] = {}
        self.steers, self.unjudged, self.triage_seconds, self.changed = True, "", 0.0, 0

    def run(self) -> Tally:
        request = self.request
        waiting: dict[object, list[Program]] = defaultdict(list)
        index, drawn, started = request.start, self._candidates(), time.monotonic()
        most_failures = self.most_failures / (1 if request.known else 2)
        while index < request.stop and len(self.failures) < most_failures:
            if index > request.start and time.monotonic() - started > request.seconds:
                break
            candidates = next(drawn)
            steers = self.steers and random.Random(index).random() >= UNSTEERED
            index += 1
            self.channel.heartbeat()
            if not candidates:
                self.verdicts["invalid"] += candidates is not None
            elif chosen := self.chooser.choose(candidates, steers):
                program, self.sites[chosen[0]] = chosen
                pack = waiting[kind, program.opset] if (kind := pack_kind(program)) else []
                pack.append(program)
                if not kind or len(pack) >= self._pack_size(program):
                    self._check(pack)
        for pack in waiting.values():
            self._check(pack)
        return Tally(
            index,
            time.monotonic() - started,
            self.verdicts,
            self.hits,
            self.passes,
            tuple((*key, a, b, c) for key, (a, b, c) in self.cells.items()),
            tuple(Failing(o, title_of(o), codec.dumps(each)) for each, o in self.failures),
            tuple(self.drawing.crashes.values()),
            self.drawing.seconds,
            self.triage_seconds,
            self.depths,
            unjudged=self.unjudged,
            changed=self.changed,
        )

    def _candidates(self) -> Iterator[list[Candidate] | None]:
        """For each index in turn, the programs to choose from. None if it is to have none."""
        count, is_large = self.request.candidates, self.request.settings.large_bytes
        step, stop = 1 if is_large else max(1, _DRAWN_AT_ONCE // count), self.request.stop
        for start in range(self.request.start, stop, step):
            indices = range(start, min(start + step, stop))
            keys = [(index, other) for index in indices for other in range(count)]
            drawn = self.drawing.draw(keys, partial(surveyed, not is_large), self.executor)
            for at in range(0, len(keys), count):
                pairs = filter(None, drawn[at : at + count])
                yield [(each if is_large else codec.loads(each), found) for each, found in pairs]

    def _pack_size(self, program: Program) -> int:
        if self.request.pack or not self.spec.target.packs or self.request.settings.large_bytes:
            return self.request.pack or 1
        return self._packer(program).size()

    def _packer(self, program: Program) -> Packer:
        return _packers[self.spec.variant, self.request.sweeps, pack_kind(program)]

    def _spec_for(self, program: Program) -> Spec:
        return self.spec.at_depth(program, self.draw)

    def _check_one(self, program: Program) -> Outcome:
        return self.executor.check_new(program, self.at_hand)

    def _check(self, pack: list[Program]) -> None:
        if not pack:
            return
        packer = self._packer(pack[0]) if pack_kind(pack[0]) else Packer()
        self.at_hand = self._spec_for(pack[0])
        results = packer.check(
            pack, lambda each: (self._check_one(each), self.executor.last_seconds)
        )
        for program, outcome, is_case in results:
            if is_case:
                self._count(program, outcome)
            if outcome.is_bug:
                started = time.monotonic()
                self._screen(*(self._narrowed(program, outcome) if is_case else (program, outcome)))
                self.triage_seconds += time.monotonic() - started
        pack.clear()

    def _screen(self, program: Program, outcome: Outcome) -> None:
        """Count what is known, and keep the rest for triage."""
        hits, rest = recognise(program, outcome, self.triggers, self._check_one)
        self.hits.update(hits)
        if rest and self.at_hand.options != self.spec.options:
            # What a stage hands on may be wrong in eager, and right for the next stage.
            rest = rest[0], self.executor.check(rest[0], self.spec, patient=True)
        if rest and rest[1].is_bug:
            self.failures.append(rest)

    def _narrowed(self, program: Program, outcome: Outcome) -> tuple[Program, Outcome]:
        """Only the nodes behind a model's wrong output, if they are enough.

        ONNX's evaluator is slow, and the oracle runs it many times for each check that fails.
        """
        if not program.is_onnx or not outcome.difference or len(program.outputs) == 1:
            return program, outcome
        part = prune(replace(program, outputs=(program.outputs[outcome.difference.index],)))
        alone = self._check_one(part)
        return (part, alone) if outcome.is_same_failure(alone) else (program, outcome)

    def _count(self, program: Program, outcome: Outcome) -> None:
        found = self.sites.pop(program)
        self.changed += bool(outcome.touched)
        outcome = outcome.as_told()
        self.verdicts[outcome.verdict] += 1
        self.unjudged = self.unjudged if outcome.is_judged else str(outcome)
        self.depths.update(filter(None, [self.at_hand.options.get(DEPTH)]))
        if program.is_python or program.is_rejected:  # they say nothing of an op's support
            passed = self.triggers.within(found) if outcome.verdict == "ok" else ()
            self.passes.update(each.id for each, _ in passed)
        # A program that stopped early says nothing of the code that would be generated for its ops.
        elif outcome.verdict == "ok" and self.at_hand.options.get(DEPTH, FULL) == FULL:
            for site in found:
                self.cells[site.op, site.dtype][_PASSED] += 1
                self.tried.note_support(site, True)
            self.passes.update(each.id for each, _ in self.triggers.within(found))
        elif outcome.verdict == "unsupported" and self.guide and program.is_flat:

            def check(part: Program) -> Outcome:
                return self.executor.check_all([part], self.at_hand, stop_after=outcome.stage)[0]

            refused = lacking_cells(program, found, outcome, check)
            for cell in refused:
                self.cells[cell][_LACKING] += 1
            for site in found:
                if {(site.op, site.dtype), (site.op, "")} & refused:
                    self.tried.note_support(site, False)
