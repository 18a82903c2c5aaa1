"""Keeps every worker busy: reducing new failures first, and otherwise checking new programs."""

from __future__ import annotations

import math
import queue
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from corpus.errors import InputError, OwnFaultError
from fuzz import targets
from fuzz.campaign.exploration import Exploration
from fuzz.campaign.lane import Lane, Running
from fuzz.campaign.plan import Plan
from fuzz.findings.finding import Finding
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Failure, Store
from fuzz.steering.knowledge import Knowledge
from fuzz.steering.languages import languages_for, spoken
from fuzz.targets.target import LANGUAGES
from fuzz.tasks.requests import (
    Batch,
    Investigate,
    Investigated,
    Prepare,
    Prepared,
    Shrinking,
    Tally,
)
from fuzz.workers.pool import Event, Pool
from fuzz.workers.wire import Request

_TICK_SECONDS, _SAVE_SECONDS = 0.25, 2.0
BATCH_SECONDS = 2.0
_SMALLEST_BATCH = 32  # enough to fill a pack
_OPTIONAL_SHARE = 0.2  # of a target's time, for learning more triggers of known crashes
_ASIDE_SECONDS = 30  # of that share must be unspent, for a failure that is beside the aim
_MANY_WAITING = 500  # failures, from which on none is put off, so that the queue stops growing
_MOST_MISHAPS = 25  # in a row, after which something is wrong with the set-up
_TIMELINE_POINTS = 400
_ERROR_LOG_BYTES = 1 << 20


class Observer:
    """Follows a campaign. Its methods are called in the main loop, so keep them short."""

    def on_finding(self, finding: Finding) -> None:
        """A finding has been reduced and stored."""

    def on_tick(self, campaign: Campaign) -> None:
        pass

    def on_end(self, campaign: Campaign) -> None:
        pass


class Campaign:
    def __init__(
        self, plan: Plan, store: Store, pool: Pool, observers: Sequence[Observer] = ()
    ) -> None:
        self.plan, self.store, self._pool, self._observers = plan, store, pool, observers
        self.ledger, self._knowledge = Ledger(store, plan.ignore), Knowledge(store)
        self.seed = (
            store.state("seed", secrets.randbelow(1 << 31)) if plan.seed is None else plan.seed
        )
        self._cursors: dict[str, int] = store.state("cursors", {})
        self._earlier: dict[str, Any] = store.state("totals", {"seconds": 0, "verdicts": {}})
        self._timeline: list[list[float]] = store.state("timeline", [])
        self._before = {f.id: f.status for f in self.ledger.findings.values()}
        self._hits = {f.id: f.hits for f in self.ledger.findings.values()}
        total = len(plan.specs)
        self.lanes = [
            Lane(
                spec,
                math.inf if plan.cases is None else (plan.cases + total - 1 - at) // total,
                self._cursors.get(f"{self.seed} {spec}", 0),
                languages=languages_for(spec, plan.settings),
            )
            for at, spec in enumerate(plan.specs)
        ]
        self.exploration = Exploration(plan, store, lambda: self.findings)
        self.running: dict[int, Running] = {}
        self.errors = self.investigated = 0
        self.unjudged = ""  # why a recent case was not
        self.put_off: dict[int, str] = {}  # failures that could not be reduced now, with the reason
        self.stopped = False
        self._tickets, self._started = count(), time.monotonic()
        self._mishaps = 0
        self._attempts: Counter[int] = Counter()
        self._asides: set[int] = set()  # failures that have nothing to do with the aim
        self._languages = {each.id: "" for each in self.ledger.waiting}  # of waiting failures

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def verdicts(self) -> Counter[str]:
        return sum((lane.verdicts for lane in self.lanes), Counter())

    @property
    def findings(self) -> list[Finding]:
        return [each for each in self.ledger.findings.values() if each.is_shown]

    @property
    def news(self) -> list[Finding]:
        """The findings that this run found, or found to be back."""
        return [
            f for f in self.findings if f.is_open and self._before.get(f.id, "fixed") == "fixed"
        ]

    @property
    def unconfirmed(self) -> list[Finding]:
        """Failures of this run that did not come again, or whose repro does not fail alone."""
        return [
            f
            for f in self.ledger.findings.values()
            if f.is_open and f.reduced and not f.confirmed and f.hits > self._hits.get(f.id, 0)
        ]

    def run(self) -> None:
        ticked = saved = 0.0
        # Reductions that are under way when time is up get a little longer.
        limit = self.plan.seconds or math.inf
        hard_limit = limit + min(60, max(20, limit / 4))
        try:
            while not self.stopped and self.elapsed < hard_limit:
                self._fill(generating=self.elapsed < limit)
                if not self.running and (self._pool.capacity() or self.elapsed > limit):
                    break
                with suppress(queue.Empty):
                    self._handle(self._pool.events.get(timeout=_TICK_SECONDS))
                if self.elapsed - saved > _SAVE_SECONDS:
                    self._save()
                    saved = self.elapsed
                if self.elapsed - ticked > _TICK_SECONDS:
                    for observer in self._observers:
                        observer.on_tick(self)
                    ticked = self.elapsed
        finally:
            self._pool.close()
        self._save()
        for observer in self._observers:
            observer.on_end(self)

    def _fill(self, generating: bool) -> None:
        while len(self.running) < self._pool.capacity():
            lanes = sorted(self.lanes, key=self._time_taken) if len(self.lanes) > 1 else self.lanes
            if not any(self._start(lane, generating) for lane in lanes):
                return

    def _time_taken(self, lane: Lane) -> float:
        now = time.monotonic()
        return lane.seconds + sum(
            now - r.started + 1 for r in self.running.values() if r.lane is lane
        )

    def _start(self, lane: Lane, generating: bool) -> bool:
        if lane.version is None:
            ops = tuple(rule.op for rule in self.plan.ignore if rule.op)
            # Every worker may as well load the target meanwhile.
            request = Prepare(str(lane.spec), self.plan.limits, ignored_ops=ops)
            self._submit(Running(lane, lane.spec), request)
            return True
        room = lane.quota - lane.verdicts.total() - lane.promised
        if failure := self._next_failure(lane, generating, generating and room > 0):
            self._investigate(lane, failure)
        elif generating and room > 0:
            self._generate(lane, room)
        else:
            return False
        return True

    def _next_failure(self, lane: Lane, in_time: bool, more_to_come: bool) -> Failure | None:
        if not self.ledger.waiting:
            return None
        taken = {each.failure.id for each in self.running.values() if each.failure}
        learning = more_to_come and self.plan.feedback
        learning &= lane.optional_seconds <= _OPTIONAL_SHARE * lane.seconds
        spare = _OPTIONAL_SHARE * lane.seconds - lane.optional_seconds
        if more_to_come and spare < _ASIDE_SECONDS and len(self.ledger.waiting) < _MANY_WAITING:
            taken |= self._asides
        due = [
            each
            for each in self.ledger.waiting
            if each.id not in taken
            and each.id not in self.put_off
            and each.spec.startswith(lane.spec.target.name)
            and each.spec[len(lane.spec.target.name) :][:1] in ("", ",")
            and (each.finding or (in_time and (learning or not each.optional)))
        ]
        # A hang costs seconds for each check, so the others go first.
        return min(due, key=lambda f: f.outcome.verdict == "timeout", default=None)

    def _investigate(self, lane: Lane, failure: Failure) -> None:
        name, plan = lane.spec.target.name, self.plan
        request = Investigate(
            failure.spec,
            plan.limits,
            self.store.program(failure),
            failure.outcome,
            tuple(self.ledger.known(name)),
            tuple(self.ledger.keys(name)),
            plan.reduce_seconds,
            plan.finite_only,
        )
        spec, language = targets.parse(failure.spec), self._languages.get(failure.id, "")
        self._submit(Running(lane, spec, failure=failure, language=language), request)

    def _generate(self, lane: Lane, room: float) -> None:
        plan, size = self.plan, _SMALLEST_BATCH
        busy = [each.language for each in self.running.values() if each.lane is lane]
        language = lane.split.next(lane.languages, busy)
        if plan.feedback:
            size = max(size, int(BATCH_SECONDS / lane.seconds_per_case(language)))
            if len(lane.languages) > 1 and lane.quota < math.inf:  # leave cases for the other
                size = min(size, math.ceil(lane.quota / 2))
        if lane.returned:
            indices = lane.returned.pop(0)
            lane.returned[:0] = [indices[int(room) :]] if len(indices) > room else []
            indices = indices[: int(min(len(indices), room))]
        else:
            indices = range(lane.next_index, lane.next_index + int(min(size, room)))
            lane.next_index = indices.stop
        lane.promised += len(indices)
        block = indices.start // _SMALLEST_BATCH
        lane.turn = block if lane.turn is None or not plan.feedback else lane.turn + 1
        spec = lane.spec.varied(self.seed, lane.turn)
        if spec.through_onnx and not lane.has_onnx:
            spec = lane.spec
        if not plan.feedback:  # the seed alone decides
            language = lane.languages[block % len(lane.languages)]
        elif not lane.verdicts or (plan.places and lane.turn % 2):
            # The defaults answer soonest, and other options may switch the aimed code off.
            spec = lane.spec
        spec = spec.reading(LANGUAGES[language])
        request = Batch(
            str(spec),
            plan.limits,
            spoken(plan.settings, language),
            self.seed,
            indices.start,
            indices.stop,
            min(10 * BATCH_SECONDS, (plan.seconds or math.inf) - self.elapsed),
            tuple(self.ledger.known(spec.target.name)),
            self._knowledge.advice(spec.variant, lane.version or "") if plan.feedback else None,
            plan.pack,
            lane.candidates(language) if plan.feedback and not plan.settings.large_bytes else 1,
            self.exploration.request(lane, language),
            str(lane.spec),
        )
        candidates = 1 if request.exploring else request.candidates
        self._submit(
            Running(lane, spec, indices, candidates=candidates, language=language), request
        )

    def _submit(self, running: Running, request: Request[Any]) -> None:
        ticket = next(self._tickets)
        self.running[ticket] = running
        self._pool.submit(ticket, request)

    def _handle(self, event: Event) -> None:
        news, running = event.news, self.running[event.ticket]
        if isinstance(news, Shrinking):
            running.progress = news
            return
        del self.running[event.ticket]
        lane, seconds = running.lane, time.monotonic() - running.started
        lane.seconds += seconds
        lane.promised -= len(running.indices)
        if running.language:
            lane.split.spend(running.language, seconds, lane.languages)
        if running.failure and (running.failure.optional or running.failure.id in self._asides):
            lane.optional_seconds += seconds
        if isinstance(news, Exception):
            self._mishap(running, news)
        elif isinstance(news, Prepared):
            lane.version, lane.has_onnx = news.version, news.has_onnx
            if not news.has_onnx and len(lane.languages) > 1:
                lane.languages = ("torch",)
        elif isinstance(news, Tally | Investigated):
            self._mishaps = 0
            self._knowledge.count_cells(running.spec.variant, lane.version or "", news.counts)
            if isinstance(news, Tally):
                self._checked(running, news)
            elif running.failure:
                self._concluded(running, running.failure, news)
            known, waiting = self._languages, self.ledger.waiting
            self._languages = {each.id: known.get(each.id, running.language) for each in waiting}

    def _checked(self, running: Running, tally: Tally) -> None:
        lane = running.lane
        lane.verdicts.update(tally.verdicts)
        lane.depths.update(tally.depths)
        self.unjudged = tally.unjudged or self.unjudged
        if tally.explored:
            self.exploration.note(lane, tally.explored, tally.seconds)
        cases = sum(tally.verdicts.values())
        lane.cases[running.language] += cases
        lane.drawn[running.language] += cases * running.candidates
        lane.batch_seconds[running.language] += tally.seconds
        lane.drawing_seconds[running.language] += tally.drawing_seconds
        if tally.stop < running.indices.stop and not self.plan.feedback:
            lane.returned.append(range(tally.stop, running.indices.stop))
        self._knowledge.count_triggers(running.spec.variant, tally.hits, tally.passes)
        for crash in tally.eager_crashes:
            with self.store.transaction():
                finding, _ = self.ledger.conclude(crash.identity.spec, crash.identity, crash)
            self._announce(finding)
        if tally.hits or tally.failures:
            before = {each.id for each in self.ledger.waiting}
            with self.store.transaction():
                self.ledger.count_hits(tally.hits)
                self.ledger.add_all(running.spec, tally.failures)
            if tally.explored and tally.explored.is_aside:
                self._asides |= {each.id for each in self.ledger.waiting} - before

    def _concluded(self, running: Running, failure: Failure, answer: Investigated) -> None:
        spec = running.spec
        self.investigated += 1
        hits, it, finding, trigger = Counter(answer.hits), answer.identity, None, None
        with self.store.transaction():
            self.ledger.count_hits(hits)
            if it is None:
                self.ledger.withdraw(failure.finding, answer.tries)
            else:
                name = spec.target.name
                finding, trigger = self.ledger.conclude(
                    name, it, answer.conclusion, failure.finding
                )
            if not failure.by_the_way:
                self.ledger.add_all(spec, answer.others, by_the_way=True)
        self.ledger.drop(failure)
        hits.update([trigger] if trigger else [])
        for variant in {spec.variant, (targets.parse(it.spec) if it else spec).variant}:
            self._knowledge.count_triggers(variant, hits, {})
        if finding and finding.is_shown:
            is_own = finding.details.project in ("", spec.target.project)
            running.lane.split.reward(running.language, is_targets_own=is_own)
        self._announce(finding)

    def _announce(self, finding: Finding | None) -> None:
        if finding and finding.is_shown:
            for observer in self._observers:
                observer.on_finding(finding)

    def _mishap(self, running: Running, error: Exception) -> None:
        """A lost worker, or a fault of our own. Neither is a reason to end a campaign."""
        if isinstance(error, InputError) and running.failure is None:
            raise error
        self.errors += 1
        self._mishaps += 1
        cause = error.last_line if isinstance(error, OwnFaultError) else str(error)
        log = self.store.folder / "errors.log"
        with suppress(OSError):  # a full disk is reported by the store
            is_full = log.exists() and log.stat().st_size > _ERROR_LOG_BYTES
            with log.open("w" if is_full else "a") as file:
                print(f"{running.spec} seed {self.seed} {running.indices}: {error}\n", file=file)
        if self._mishaps >= _MOST_MISHAPS:
            raise InputError(f"{self._mishaps} tasks in a row came to nothing ({cause}). See {log}")
        if running.failure:
            self._attempts[running.failure.id] += 1
            if self._attempts[running.failure.id] >= 3:
                self.put_off[running.failure.id] = cause

    def _save(self) -> None:
        cursors = {f"{self.seed} {lane.spec}": lane.next_index for lane in self.lanes}
        verdicts = {name: Counter(counts) for name, counts in self._earlier["verdicts"].items()}
        for lane in self.lanes:
            verdicts.setdefault(lane.spec.target.name, Counter()).update(lane.verdicts)
        seconds = self._earlier["seconds"] + self.elapsed
        point = [
            round(seconds, 1),
            sum(each.total() for each in verdicts.values()),
            len(self.findings),
        ]
        if len(self._timeline) > 1 and seconds - self._timeline[-2][0] < seconds / _TIMELINE_POINTS:
            self._timeline.pop()
        self._timeline = [
            *self._timeline[:: 1 + (len(self._timeline) > 2 * _TIMELINE_POINTS)],
            point,
        ]
        with self.store.transaction():
            self.store.set_state("seed", self.seed)
            self.store.set_state("cursors", self._cursors | cursors)
            self.store.set_state("totals", {"seconds": seconds, "verdicts": verdicts})
            self.store.set_state("timeline", self._timeline)
            self._knowledge.save()
            self.exploration.save()
        self.ledger.refresh()
