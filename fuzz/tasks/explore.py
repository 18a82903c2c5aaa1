"""Checks mutants of seeds and of kept programs, and notes which aimed code each one reaches."""

from __future__ import annotations

import time
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from corpus.errors import InputError, InvalidProgramError
from corpus.program import Program, codec
from fuzz.aim import passes, patterns, seeds, watch
from fuzz.aim.explorer import Explorer, Job
from fuzz.aim.places import Place
from fuzz.aim.records import Explored, Kept
from fuzz.aim.sights import Sights
from fuzz.generator.choices import SeededChoices
from fuzz.generator.mutation import mutate
from fuzz.generator.mutation.hints import Tree
from fuzz.generator.settings import Settings
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.steering.choice import Candidate
from fuzz.targets import Spec, depths
from fuzz.tasks.batch import BatchRun, surveyed
from fuzz.tasks.check import check_file
from fuzz.tasks.requests import Batch, Cut, CutSeed, Tally
from fuzz.triage.traits import Site, sites
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel

_AT_ONCE = 4  # mutants made before any of them has been checked
_explorers: dict[tuple[str, str, tuple[Place, ...]], Explorer] = {}


def run(request: Batch, bench: Bench, channel: Channel) -> Tally:
    return (_Exploration if request.exploring else BatchRun)(request, bench, channel).run()


def cut(request: CutSeed, bench: Bench, channel: Channel) -> Cut:
    try:
        model = check_file(request.file, None, bench, captures=True, judges=False)
    except InputError as error:
        return Cut((), str(error))
    if (program := model.program) is None:
        return Cut((), f"{request.file.path}: {model.outcome.detail or 'it is no single graph'}")
    found = bench.run(lambda enter: seeds.pieces(program), bench.patience)
    if isinstance(found, Death):
        return Cut((), f"{request.file.path}: cutting it up ended in {found.cause}")
    return Cut(tuple(found), "" if found else f"{request.file.path}: no part of it is small enough")


@cache
def _sights(places: tuple[Place, ...], bench: Bench) -> Sights:
    sights = Sights(places)
    watch.install(sights.code)
    bench.reset()
    return sights


@cache
def _watch_passes(target: str, bench: Bench) -> None:
    passes.WATCHERS[target]()
    bench.reset()


@cache
def _trees(bench: Bench) -> list[Tree]:
    found = bench.run(lambda enter: patterns.registered(), bench.patience)
    return [] if isinstance(found, Death) else list(found)


def _mutants(
    jobs: list[tuple[int, Job]], settings: Settings, seed: int, enter: Enter
) -> list[tuple[Kept, list[Site]]]:
    found = []
    for index, job in jobs:
        parent, mate = (
            codec.loads(each.program) if each else None for each in (job.parent, job.mate)
        )
        program = mutate(parent, SeededChoices(seed, index, "mutant"), settings, job.hints, mate)
        with suppress(InvalidProgramError):
            found += [(seeds.kept(program), sites(program))] if program else []
    return found


class _Exploration(BatchRun):
    def __init__(self, request: Batch, bench: Bench, channel: Channel) -> None:
        super().__init__(request, bench, channel)
        assert request.exploring is not None
        self.asked, name = request.exploring, self.spec.target.name
        self.language = request.settings.language or "torch"
        places = self.asked.places
        self.sights = _sights(places, bench) if places else None
        if self.sights and self.sights.passes and name in passes.WATCHERS:
            _watch_passes(name, bench)
        if (key := (name, request.lane, places)) not in _explorers:
            _explorers[key] = Explorer(self.sights, _trees(bench) if name == "inductor" else ())
        self.explorer = _explorers[key]
        self.explorer.learn(self.asked.kept)
        self.untried, self.kept = list(self.asked.untried), list[Kept]()
        self.marks: dict[Program, frozenset[int]] = {}
        self.reached: set[int] = set()
        self.is_aside = bool(self.sights)

    def run(self) -> Tally:
        tally, sights = super().run(), self.sights
        aimed, reached = (
            (sights.lines(sights.aimed), sights.lines(self.reached)) if sights else ({}, {})
        )
        explored = Explored((*self.kept,), aimed, reached, (*self.untried,), self.is_aside)
        if sights:
            explored = replace(explored, goals=(*sights.goals,), probes=(*self.reached,))
        return replace(tally, explored=explored)

    def _candidates(self) -> Iterator[list[Candidate]]:
        index, self.steers = self.request.start, False  # a seed runs as it is
        while self.untried:
            seed, index = self.untried.pop(), index + 1
            self.explorer.is_new(seed)
            found = self.bench.in_eager(partial(_sites_of, seed.program))
            yield (
                []
                if found is None or isinstance(found, Death)
                else [(codec.loads(seed.program), found)]
            )
        self.steers = True
        while True:
            indices, index = range(index, index + _AT_ONCE), index + _AT_ONCE
            jobs = {
                at: self.explorer.next(self.draw, self.language, self.asked.seeds) for at in indices
            }
            made = self._mutated([(at, job) for at, job in jobs.items() if job])
            if blind := [(at, 0) for at, job in jobs.items() if not job] or [(index, 0)] * (
                not made
            ):
                drawn = self.drawing.draw(blind, partial(surveyed, True), self.bench)
                made += [(codec.loads(data), found) for data, found in filter(None, drawn)]
            yield from ([each] for each in made)

    def _mutated(self, jobs: list[tuple[int, Job]]) -> list[Candidate]:
        """Without those that came to nothing, killed eager, or have been checked before."""
        started = time.monotonic()
        made = self.bench.in_eager(
            partial(_mutants, jobs, self.drawing.settings, self.request.seed)
        )
        self.drawing.seconds += time.monotonic() - started
        return [
            (codec.loads(mutant.program), found)
            for mutant, found in (() if isinstance(made, Death) else made)
            if self.explorer.is_new(mutant)
        ]

    def _pack_size(self, program: Program) -> int:
        # Marks cannot be told apart in a pack, and a compile that stops early has little to share.
        return 1 if self.sights or self.spec.target.depths else super()._pack_size(program)

    def _spec_for(self, program: Program) -> Spec:
        odds = depths.reaching(self.sights.code if self.sights else ())
        return self.spec.at_depth(program, self.draw, odds)

    def _check_one(self, program: Program) -> Outcome:
        watch.clear()
        outcome = super()._check_one(program)
        self.marks.setdefault(program, watch.marks())
        return outcome

    def _count(self, program: Program, outcome: Outcome) -> None:
        marks = self.marks.pop(program, frozenset())
        self.marks.clear()
        if self.sights and outcome.verdict != "invalid":
            self.reached.update(probes := set(map(watch.probe_of, marks)))
            self.is_aside &= not outcome.is_bug or probes.isdisjoint(self.sights.aimed)
            worthy = array("q", (m for m in marks if self.sights.worth(watch.probe_of(m))))
            ran = seeds.kept(program, worthy.tobytes(), outcome.verdict != "ok")
            self.kept += [ran] * self.explorer.note(ran)
        super()._count(program, outcome)


def _sites_of(data: bytes, enter: Enter) -> list[Site] | None:
    with suppress(InputError):
        return sites(codec.loads(data))
    return None
