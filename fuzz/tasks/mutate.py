"""Checks mutants of seeds and of kept programs, and notes which aimed code each one reaches."""

from __future__ import annotations

import time
import traceback
from array import array
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from corpus.errors import InputError, InvalidProgramError, OwnFaultError
from corpus.program import Program, codec
from fuzz.aim import passes, patterns, seeds, watch
from fuzz.aim.coverage import Coverage
from fuzz.aim.matches import Match
from fuzz.aim.picker import Job, SeedPicker
from fuzz.aim.places import Place
from fuzz.aim.records import MutationResult, Seed
from fuzz.generator.choices import SeededChoices
from fuzz.generator.mutation import mutate
from fuzz.generator.mutation.hints import Tree
from fuzz.generator.settings import Settings
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome
from fuzz.steering.choice import Candidate
from fuzz.targets import Spec, depths
from fuzz.tasks.batch import BatchRun, surveyed
from fuzz.tasks.check import check_file
from fuzz.tasks.requests import Batch, Cut, CutSeed, Tally
from fuzz.tasks.sweep import SweepBatch
from fuzz.triage.site import Site
from fuzz.triage.traits import sites
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel

_MUTATING, _MOST_SECONDS = "mutating", 15.0  # a changed number may be a count of steps
_AT_ONCE = 4  # mutants made before any of them has been checked
_MOST_MATCHED = 2  # operators. With more, several rules have probably fired
_pickers: dict[tuple[str, str, tuple[Place, ...]], SeedPicker] = {}


def run(request: Batch, executor: Executor, channel: Channel) -> Tally:
    kind = SweepBatch if request.sweeps else _MutationBatch if request.mutation else BatchRun
    try:
        return kind(request, executor, channel).run()
    except InvalidProgramError as error:  # the program is ours, so that must not end a campaign
        raise OwnFaultError(traceback.format_exc()) from error


def cut(request: CutSeed, executor: Executor, channel: Channel) -> Cut:
    try:
        model = check_file(request.file, None, executor, captures=True, judges=False)
    except InputError as error:
        return Cut((), str(error))
    if (program := model.program) is None:
        return Cut((), f"{request.file.path}: {model.outcome.detail or 'it is no single graph'}")
    found = executor.run(lambda enter: seeds.pieces(program), executor.patience)
    if isinstance(found, Death):
        return Cut((), f"{request.file.path}: cutting it up ended in {found.cause}")
    return Cut(tuple(found), "" if found else f"{request.file.path}: no part of it is small enough")


@cache
def _coverage(places: tuple[Place, ...], own: tuple[str, ...], executor: Executor) -> Coverage:
    coverage = Coverage(places, own)
    watch.install(coverage.code)
    executor.reset()
    return coverage


@cache
def _watch_passes(target: str, executor: Executor) -> None:
    (passes.WATCHERS | passes.OF_PATTERNS)[target]()
    executor.reset()


@cache
def _trees(executor: Executor) -> list[Tree]:
    found = executor.run(lambda enter: patterns.registered(), executor.patience)
    return [] if isinstance(found, Death) else list(found)


def _mutants(
    jobs: list[tuple[int, Job]], settings: Settings, seed: int, enter: Enter
) -> list[tuple[Seed, list[Site]]]:
    found = []
    for index, job in jobs:
        enter(_MUTATING)
        parent, mate = (
            codec.loads(each.program) if each else None for each in (job.parent, job.mate)
        )
        program = mutate(parent, SeededChoices(seed, index, "mutant"), settings, job.hints, mate)
        with suppress(InvalidProgramError):
            found += [(seeds.kept(program), sites(program))] if program else []
    return found


class _MutationBatch(BatchRun):
    def __init__(self, request: Batch, executor: Executor, channel: Channel) -> None:
        super().__init__(request, executor, channel)
        assert request.mutation is not None
        self.asked, name = request.mutation, self.spec.target.name
        self.language = request.settings.language or "torch"
        places = self.asked.places
        own = self.spec.target.measured if self.spec.target.without_pass else ()
        self.coverage = _coverage(places, own, executor) if places else None
        is_asked = self.coverage and self.coverage.passes and name in passes.WATCHERS
        if is_asked or name in passes.OF_PATTERNS:
            _watch_passes(name, executor)
        if (key := (name, request.as_spelt, places)) not in _pickers:
            _pickers[key] = SeedPicker(
                self.coverage, _trees(executor) if name == "inductor" else ()
            )
        self.picker = _pickers[key]
        self.picker.learn(self.asked.kept)
        self.untried, self.kept = list(self.asked.untried), list[Seed]()
        self.marks: dict[Program, frozenset[int]] = {}
        self.reached: set[int] = set()
        self.is_aside = self.asked.is_aimed

    def run(self) -> Tally:
        with passes.watching():
            tally, coverage = super().run(), self.coverage
        aimed, reached = (
            (coverage.lines(coverage.aimed), coverage.lines(self.reached)) if coverage else ({}, {})
        )
        mutated = MutationResult((*self.kept,), aimed, reached, (*self.untried,), self.is_aside)
        if coverage:
            mutated = replace(mutated, goals=(*coverage.goals,), probes=(*self.reached,))
        return replace(tally, mutated=mutated)

    def _candidates(self) -> Iterator[list[Candidate]]:
        index, self.steers = self.request.start, False  # a seed runs as it is
        while self.untried:
            seed, index = self.untried.pop(), index + 1
            self.picker.is_new(seed)
            found = self.executor.in_eager(partial(_sites_of, seed.program))
            yield (
                []
                if found is None or isinstance(found, Death)
                else [(codec.loads(seed.program), found)]
            )
        self.steers = True
        while True:
            indices, index = range(index, index + _AT_ONCE), index + _AT_ONCE
            jobs = {
                at: self.picker.next(self.draw, self.language, self.asked.seeds) for at in indices
            }
            made = self._mutated([(at, job) for at, job in jobs.items() if job])
            if blind := [(at, 0) for at, job in jobs.items() if not job] or (
                [(index, 0)] if not made else []
            ):
                drawn = self.drawing.draw(blind, partial(surveyed, True), self.executor)
                made += [(codec.loads(data), found) for data, found in filter(None, drawn)]
            yield from ([each] for each in made)

    def _mutated(self, jobs: list[tuple[int, Job]]) -> list[Candidate]:
        """Without those that came to nothing, killed eager, or have been checked before."""
        started = time.monotonic()
        made = self.executor.in_eager(
            partial(_mutants, jobs, self.drawing.settings, self.request.seed),
            {_MUTATING: _MOST_SECONDS},
        )
        self.drawing.seconds += time.monotonic() - started
        return [
            (codec.loads(mutant.program), found)
            for mutant, found in (() if isinstance(made, Death) else made)
            if self.picker.is_new(mutant)
        ]

    def _pack_size(self, program: Program) -> int:
        # Marks cannot be told apart in a pack.
        is_watched = self.coverage or self.spec.target.name in passes.OF_PATTERNS
        return 1 if is_watched else super()._pack_size(program)

    def _spec_for(self, program: Program) -> Spec:
        is_own = self.coverage and not self.spec.target.without_pass
        odds = depths.reaching(self.coverage.code) if self.coverage and is_own else None
        return self.spec.at_depth(program, self.draw, odds)

    def _check_one(self, program: Program) -> Outcome:
        watch.clear()
        outcome = super()._check_one(program)
        self.marks.setdefault(program, watch.marks())
        return outcome

    def _count(self, program: Program, outcome: Outcome) -> None:
        marks = self.marks.pop(program, frozenset())
        self.marks.clear()
        aimed = None
        if self.coverage and outcome.verdict != "invalid":
            self.reached.update(probes := set(map(watch.probe_of, marks)))
            self.is_aside &= not outcome.is_bug or probes.isdisjoint(self.coverage.aimed)
            if outcome.is_unchanged:
                self.picker.matches.idle |= probes
            if self.asked.is_aimed:
                aimed = probes.intersection(self.coverage.aimed)
            worthy = array("q", (m for m in marks if self.coverage.worth(watch.probe_of(m))))
            ran = seeds.kept(program, worthy.tobytes(), outcome.verdict != "ok")
            self.kept += [ran] * self.picker.note(ran)
        if outcome.verdict == "ok" and (ways := self._ways_of_firing(outcome, marks)):
            ops = outcome.touched or tuple(call.operator for call in program.ops)
            self.picker.matches.note(Match(seeds.kept(program), ops), ways, aimed)
        super()._count(program, outcome)

    def _ways_of_firing(self, outcome: Outcome, marks: frozenset[int]) -> list[Hashable]:
        if self.spec.target.without_pass:
            touched = outcome.touched or ()
            return [touched] if 0 < len(touched) <= _MOST_MATCHED else [(op,) for op in touched]
        probes = set(map(watch.probe_of, marks))
        if self.coverage and self.asked.is_aimed:
            return [goal for goal in self.coverage.goals if probes.issuperset(goal)]
        return [*filter(passes.is_a_pass, probes)]


def _sites_of(data: bytes, enter: Enter) -> list[Site] | None:
    with suppress(InputError):
        return sites(codec.loads(data))
    return None
