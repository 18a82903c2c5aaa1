"""Generates a run of programs, steers them around what is known, and checks them in packs."""

from __future__ import annotations

import base64
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from operator import itemgetter
from typing import Any

from corpus.errors import InvalidProgramError
from corpus.program import Program, codec
from fuzz import targets
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Guide
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.steering.known import Known, recognise, without
from fuzz.steering.novelty import Tried
from fuzz.steering.packing import Packer
from fuzz.steering.support import lacking_cells
from fuzz.tasks.drawing import Drawing
from fuzz.triage.title import title_of
from fuzz.triage.traits import Site, sites
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message

_UNSTEERED = 0.02  # the share that tests whether what is avoided still deserves it
_DRAWN_AT_ONCE = 8
_MOST_FAILURES = 2  # hand new ones in soon, so that the next programs can avoid them
_PASSED, _FAILED, _LACKING = range(3)

# What a worker learns lasts from one batch to the next.
_packers: dict[tuple[str, bool], Packer] = defaultdict(Packer)
_guides: dict[str, Guide] = defaultdict(Guide)
_tried: dict[str, Tried] = defaultdict(Tried)


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    return _Batch(task, bench, channel).run()


def _surveyed(travels: bool, index: int, program: Program) -> tuple[Any, list[Site]] | None:
    with suppress(InvalidProgramError):
        return codec.dumps(program) if travels else program, sites(program)
    return None


class _Batch:
    def __init__(self, task: Message, bench: Bench, channel: Channel) -> None:
        self.data, self.bench, self.channel = task.data, bench, channel
        self.spec = targets.parse(task.data["spec"])
        self.known = Known.all_from(task.data["known"])
        self.avoided = [each for each in self.known if each.id in task.data["avoid"]]
        self.lacking = {(op, dtype) for op, dtype in task.data["lacking"]}
        self.guide = _guides[self.spec.variant] if task.data["feedback"] else None
        self.drawing = Drawing(Settings(**task.data["settings"]), task.data["seed"], self.guide)
        self.tried = _tried[self.spec.variant]
        self.verdicts: Counter[str] = Counter()
        self.hits: Counter[str] = Counter()
        self.passes: Counter[str] = Counter()
        self.cells: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
        self.failures: list[tuple[Program, Outcome]] = []
        self.sites: dict[Program, list[Site]] = {}

    def run(self) -> Message:
        data = self.data
        self.bench.load(self.spec)
        started = time.monotonic()
        if self.guide:
            for operator in data["shunned"]:
                self.guide.avoid(operator, None, _UNSTEERED)
        waiting: dict[bool, list[Program]] = {False: [], True: []}
        index, drawn = data["start"], self._candidates()
        while index < data["stop"] and len(self.failures) < (_MOST_FAILURES if self.known else 1):
            if index > data["start"] and time.monotonic() - started > data["seconds"]:
                break
            program = self._chosen(next(drawn), random.Random(index).random() >= _UNSTEERED)
            index += 1
            self.channel.heartbeat()
            if program is not None:
                pack = waiting[program.is_dynamic]
                pack.append(program)
                if len(pack) >= self._pack_size(program):
                    self._check(pack)
        for pack in waiting.values():
            self._check(pack)
        return self._answer(index, time.monotonic() - started)

    def _candidates(self) -> Iterator[list[tuple[Program, list[Site]]]]:
        """For each index in turn, the programs to choose from, each with its calls."""
        count, is_large = self.data["candidates"], self.drawing.settings.large_bytes
        step, stop = 1 if is_large else max(1, _DRAWN_AT_ONCE // count), self.data["stop"]
        for start in range(self.data["start"], stop, step):
            indices = range(start, min(start + step, stop))
            keys = [(index, other) for index in indices for other in range(count)]
            drawn = self.drawing.draw(keys, partial(_surveyed, not is_large), self.bench)
            for at in range(0, len(keys), count):
                pairs = filter(None, drawn[at : at + count])
                yield [(each if is_large else codec.loads(each), found) for each, found in pairs]

    def _pack_size(self, program: Program) -> int:
        if self.data["pack"] or not self.spec.target.packs or self.data["settings"]["large_bytes"]:
            return self.data["pack"] or 1
        return _packers[self.spec.variant, program.is_dynamic].size()

    def _chosen(
        self, candidates: Iterable[tuple[Program, list[Site]]], steers: bool
    ) -> Program | None:
        """The most promising one, without the calls that are known to fail or to be lacking."""
        tried, choosy = self.tried, self.data["candidates"] > 1
        options = []
        for program, found in candidates:
            names = self._to_avoid(found) if self.guide and steers else set()
            kept = [site for site in found if site.name not in names]
            options.append((choosy and tried.promise(program, kept), program, found, names))
        if not options:
            self.verdicts["invalid"] += 1
            return None
        _, program, found, names = max(options, key=itemgetter(0))
        if names:
            if (rest := without(program, names)) is None:
                return None
            try:
                program, found = rest, sites(rest)
            except InvalidProgramError:
                return None
        if choosy:
            tried.note(program, found)
        self.sites[program] = found
        return program

    def _to_avoid(self, found: list[Site]) -> set[str]:
        lacking = {
            s.name for s in found if {(s.op, s.dtype), (s.op, ""), ("", s.dtype)} & self.lacking
        }
        return lacking.union(*(each.matches(found) for each in self.avoided))

    def _check_one(self, program: Program) -> Outcome:
        return self.bench.check(program, self.spec)

    def _check(self, pack: list[Program]) -> None:
        if not pack:
            return
        packer = _packers[self.spec.variant, pack[0].is_dynamic]
        results = packer.check(pack, lambda each: (self._check_one(each), self.bench.last_seconds))
        for program, outcome, is_case in results:
            if is_case:
                self._count(program, outcome)
            if outcome.is_bug:
                hits, unexplained = recognise(program, outcome, self.known, self._check_one)
                self.hits.update(hits)
                self.failures += [unexplained] if unexplained else []
        pack.clear()

    def _count(self, program: Program, outcome: Outcome) -> None:
        found = self.sites.pop(program)
        self.verdicts[outcome.verdict] += 1
        if outcome.verdict == "ok":
            for site in found:
                self.cells[site.op, site.dtype][_PASSED] += 1
                self.tried.note_support(site, True)
            self.passes.update(each.id for each in self.known if each.matches(found))
        elif outcome.verdict == "unsupported" and self.guide:
            refused = lacking_cells(program, found, outcome, self._check_one)
            for cell in refused:
                self.cells[cell][_LACKING] += 1
            for site in found:
                if {(site.op, site.dtype), (site.op, "")} & refused:
                    self.tried.note_support(site, False)

    def _answer(self, index: int, seconds: float) -> Message:
        data = {
            "stop": index,
            "eager_crashes": [
                {**each.data, "blobs": [base64.b64encode(blob).decode() for blob in each.blobs]}
                for each in self.drawing.crashes.values()
            ],
            "seconds": seconds,
            "verdicts": self.verdicts,
            "hits": self.hits,
            "passes": self.passes,
            "cells": [[*key, *counts] for key, counts in self.cells.items()],
            "failures": [{"outcome": asdict(o), "title": title_of(o)} for _, o in self.failures],
        }
        return Message("result", data, tuple(codec.dumps(each) for each, _ in self.failures))
