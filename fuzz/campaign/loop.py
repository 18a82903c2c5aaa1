"""Keeps every worker busy with the task that the scheduler picks, and stores what comes back."""

from __future__ import annotations

import math
import queue
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from corpus.errors import InputError, OwnFaultError
from fuzz import targets
from fuzz.campaign.corpus import Corpus
from fuzz.campaign.history import History
from fuzz.campaign.plan import Plan
from fuzz.campaign.scheduler import Rank, TargetState, Waiting, Work, next_task
from fuzz.campaign.target_run import BATCH_SECONDS, USES, Running, TargetRun
from fuzz.findings.finding import Finding
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Failure, Store
from fuzz.oracle.signature import normalise
from fuzz.oracle.verdict import WRONG_PYTHON
from fuzz.steering.knowledge import Knowledge
from fuzz.steering.languages import for_kernels, languages_for, spoken
from fuzz.tasks.requests import (
    Batch,
    Prepare,
    Prepared,
    Shrinking,
    Tally,
    TimeIsUp,
    Triage,
    Triaged,
)
from fuzz.workers.pool import Event, Pool
from fuzz.workers.wire import Request

_TICK_SECONDS, _SAVE_SECONDS = 0.25, 2.0
# After --time, new buckets get a little longer: these seconds, or this share of the time.
_LEAST_GRACE, _MOST_GRACE, _GRACE_SHARE = 6.0, 60.0, 0.05
_LEAST_BUDGET, _BUDGET_CHECKS = 15.0, 200  # for a failure's first triage
_MOST_MISHAPS = 25  # in a row, after which something is wrong with the set-up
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
        self._history = History(store, self.seed, plan)
        self._before = {  # one that a rule hides is news once the rule stops covering it
            f.id: f.status for f in self.ledger.findings.values() if not f.details.before_rule
        }
        self._hits = {f.id: f.hits for f in self.ledger.findings.values()}
        total = len(plan.specs)
        self.runs = [
            TargetRun(
                spec,
                math.inf if plan.cases is None else (plan.cases + total - 1 - at) // total,
                self._history.next_index(spec),
                languages=languages_for(spec, plan.settings),
            )
            for at, spec in enumerate(plan.specs)
        ]
        # A pass fires on few of the samples.
        whole = [
            run for run in self.runs if plan.is_open_ended and not run.spec.target.without_pass
        ]
        for run in self.runs if plan.only_sweeps else whole:
            run.sweeps = {
                n: self._history.sweep(run.spec, n) for n in run.languages if n != "python"
            }
        self.corpus = Corpus(plan, store, lambda: self.findings)
        self.running: dict[int, Running] = {}
        self.errors = self.triaged = 0
        self.unjudged = ""  # why a recent case was not
        self.put_off: dict[int, str] = {}  # failures that could not be reduced now, with the reason
        self._had: dict[int, float] = {}  # the seconds that were too few for a failure
        self.stopped = False
        self._tickets, self._started = count(), time.monotonic()
        self._mishaps = 0
        self._attempts: Counter[int] = Counter()
        self._limit = limit = plan.seconds or math.inf
        self._end = limit + min(_MOST_GRACE, max(_LEAST_GRACE, _GRACE_SHARE * limit))

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def verdicts(self) -> Counter[str]:
        return sum((run.verdicts for run in self.runs), Counter())

    @property
    def cpu(self) -> dict[str, float]:
        """Where the workers' seconds went. Each has one core."""
        return {use: sum(run.spent[use] for run in self.runs) for use in USES}

    @property
    def swept(self) -> dict[str, int]:
        cursors = [c for run in self.runs for n, c in run.sweeps.items() if n in run.languages]
        return {"done": sum(c.done for c in cursors), "of": sum(c.size or 0 for c in cursors)}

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
        try:
            while not self.stopped and self.elapsed < self._end + 1:
                self._fill()
                if not self.running and (self._pool.capacity() or self.elapsed > self._limit):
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
        for running in self.running.values():
            self._account(running)
        self._save()
        for observer in self._observers:
            observer.on_end(self)

    def _fill(self) -> None:
        while len(self.running) < self._pool.capacity() and self.elapsed < self._end - 2:
            states = [self._state_of(run) for run in self.runs]
            if (task := next_task(states, self.elapsed < self._limit)) is None:
                return
            run = self.runs[task.target]
            if task.work is Work.PREPARE:  # every worker may as well load the target meanwhile
                ops = tuple(rule.op for rule in self.plan.ignore if rule.op)
                request = Prepare(str(run.spec), self.plan.limits, False, ops, run.languages)
                self._submit(Running(run, run.spec), request)
            elif task.work is Work.SEARCH:
                self._generate(run)
            else:
                self._triage(run, next(f for f in self.ledger.waiting if f.id == task.failure))

    def _state_of(self, run: TargetRun) -> TargetState:
        own, now = [each for each in self.running.values() if each.run is run], time.monotonic()
        triaging = sum(now - each.started + 1 for each in own if each.failure)
        searching = sum(now - each.started + 1 for each in own if not each.failure)
        taken = {
            *self.put_off,
            *(r.failure.id for r in self.running.values() if r.failure),
        }
        name, budget = run.spec.target.name, self._budget(run)
        waiting = [
            Waiting(f.id, _rank(f), run.triaged[_bucket(f)], f.outcome.verdict == "timeout")
            for f in self.ledger.waiting
            if f.id not in taken and (self.plan.feedback or not f.optional)
            if f.spec == name or f.spec.startswith(f"{name},")
            if 2 * self._had.get(f.id, 0) < budget
        ]
        search, triage = (
            run.seconds - run.spent["triage"] + searching,
            run.spent["triage"] + triaging,
        )
        is_prepared = run.version is not None
        can_search = run.can_search(self.plan)
        return TargetState(is_prepared, can_search, search, triage, run.optional_seconds, waiting)

    def _budget(self, run: TargetRun) -> float:
        """For one failure. While there is searching to do, a slow one may not hold it up."""
        cases, seconds = run.verdicts.total(), run.spent["check"]
        fair = max(_LEAST_BUDGET, _BUDGET_CHECKS * seconds / max(cases, 1), run.seconds / 10)
        most = fair if run.can_search(self.plan) and cases else math.inf
        return min(most, self.plan.reduce_seconds, self._end - self.elapsed)

    def _triage(self, run: TargetRun, failure: Failure) -> None:
        name, plan, budget = run.spec.target.name, self.plan, self._budget(run)
        diagnosed = self.ledger.diagnosed(name)
        request = Triage(
            failure.spec,
            replace(plan.limits, budget=budget),
            self.store.program(failure),
            failure.outcome,
            tuple(self.ledger.known(name)),
            tuple(each.key for each in diagnosed),
            tuple(each.details.cause for each in diagnosed),
        )
        running = Running(run, targets.parse(failure.spec), failure=failure)
        running.language, running.budget = failure.language, budget
        self._submit(running, request)

    def _generate(self, run: TargetRun) -> None:
        plan, busy = self.plan, [each.language for each in self.running.values() if each.run is run]
        language, sweeps = run.next_language(plan, busy)
        if sweeps:
            spec, indices = run.next_sweep(self.seed, language)
        else:
            spec, indices = run.next_batch(plan, self.seed, language)
        settings = spoken(plan.settings, language)
        if spec.is_interpreted and plan.feedback and not sweeps and (run.turn or 0) % 5:
            settings = for_kernels(settings)
        if language == "torch" and run.sweep_seconds and not sweeps:  # the samples are loaded now
            settings = replace(settings, with_features=(*settings.with_features, "samples"))
        request = Batch(
            str(spec),
            plan.limits,
            settings,
            self.seed,
            indices.start,
            indices.stop,
            min(10 * BATCH_SECONDS, (plan.seconds or math.inf) - self.elapsed),
            tuple(self.ledger.known(spec.target.name)),
            self._knowledge.advice(spec.variant, run.version or "") if plan.feedback else None,
            plan.pack,
            run.candidates(language) if plan.feedback and not plan.settings.large_bytes else 1,
            None if sweeps else self.corpus.request(run, language),
            str(run.spec),
            sweeps,
            not plan.only_sweeps,
        )
        running = Running(run, spec, indices, language=language, sweeps=sweeps)
        running.candidates = 1 if request.mutation else request.candidates
        self._submit(running, request)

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
        run, failure = running.run, running.failure
        self._account(running, news)
        run.promised -= len(running.indices)
        if running.sweeps:
            self._swept(running, news)
        if isinstance(news, Exception):
            self._mishap(running, news)
        elif isinstance(news, TimeIsUp) and failure:
            self._leave(failure, running.budget)
        elif isinstance(news, Prepared):
            run.version, run.has_onnx = news.version, news.has_onnx
            run.has_triton = news.has_triton
            declared = replace(run.spec.target, features=news.features)
            run.languages = languages_for(replace(run.spec, target=declared), self.plan.settings)
            if not news.has_onnx and len(run.languages) > 1:
                run.languages = tuple(each for each in run.languages if each != "onnx")
            self._history.note_operators(
                op for name in run.languages for op in news.operators.get(name, ())
            )
        elif isinstance(news, Tally | Triaged):
            self._mishaps = 0
            self._knowledge.count_cells(running.spec.variant, run.version or "", news.counts)
            if isinstance(news, Tally):
                self._checked(running, news)
            elif failure:
                self._concluded(running, failure, news)

    def _account(self, running: Running, news: object = None) -> None:
        run, seconds = running.run, time.monotonic() - running.started
        if running.language:
            run.split.spend(running.language, seconds, run.languages)
        if failure := running.failure:
            run.spent["triage"] += seconds
            run.optional_seconds += seconds if _rank(failure) > Rank.UNEXPLAINED else 0
            run.triaged[_bucket(failure)] += 1
        elif isinstance(news, Tally):
            run.spent["generate"] += news.drawing_seconds
            run.spent["triage"] += news.triage_seconds
            run.spent["check"] += seconds - news.drawing_seconds - news.triage_seconds
        elif running.indices:
            run.spent["check"] += seconds

    def _swept(self, running: Running, news: object) -> None:
        """Programs that have cost a worker are passed over, since they would do so again."""
        cursor, indices = running.run.sweeps[running.language], running.indices
        running.run.sweep_seconds += time.monotonic() - running.started
        if isinstance(news, Tally):
            cursor.settle(indices, news.stop, news.sweep_size, news.seconds)
        else:
            is_lost = isinstance(news, Exception) and not isinstance(news, InputError)
            cursor.settle(indices, indices.stop if is_lost else indices.start, None)

    def _leave(self, failure: Failure, budget: float) -> None:
        """It waits until it can get twice the time, perhaps in the next run."""
        self._had[failure.id] = budget
        if budget >= self.plan.reduce_seconds:
            self.put_off[failure.id] = f"no check of it ended in {budget:.0f} s"

    def _checked(self, running: Running, tally: Tally) -> None:
        run = running.run
        run.verdicts.update(tally.verdicts)
        run.depths.update(tally.depths)
        run.changed += tally.changed
        self.unjudged = tally.unjudged or self.unjudged
        if tally.mutated:
            self.corpus.note(run, tally.mutated, tally.seconds)
        if not running.sweeps:
            cases = sum(tally.verdicts.values())
            run.cases[running.language] += cases
            run.drawn[running.language] += cases * running.candidates
            run.batch_seconds[running.language] += tally.seconds
            run.drawing_seconds[running.language] += tally.drawing_seconds
            if tally.stop < running.indices.stop and not self.plan.feedback:
                run.returned.append(range(tally.stop, running.indices.stop))
        self._knowledge.count_triggers(running.spec.variant, tally.hits, tally.passes)
        for crash in tally.eager_crashes:
            with self.store.transaction():
                finding, _ = self.ledger.conclude(crash.identity.spec, crash)
            self._announce(finding)
        if tally.hits or tally.failures:
            is_aside = bool(tally.mutated and tally.mutated.is_aside)
            with self.store.transaction():
                self.ledger.count_hits(tally.hits)
                self.ledger.add_all(
                    running.spec, tally.failures, aside=is_aside, language=running.language
                )

    def _concluded(self, running: Running, failure: Failure, answer: Triaged) -> None:
        spec, found, hits = running.spec, answer.conclusion, Counter(answer.hits)
        is_cut = bool(
            found and running.budget < self.plan.reduce_seconds and not found.details.finished
        )
        if found and is_cut:
            self._leave(failure, running.budget)
            self.ledger.advance(failure, found)
            if not (failure.finding and found.confirmed):
                return
        self.triaged += 1
        finding = None
        with self.store.transaction():
            self.ledger.count_hits(hits)
            if found is None or (found.identity.nonfinite and self.plan.finite_only):
                self.ledger.withdraw(failure.finding, answer.tries)
            else:
                finding, trigger = self.ledger.conclude(spec.target.name, found, failure.finding)
                hits[trigger] += 1
            if not failure.incidental:
                self.ledger.add_all(spec, answer.others, incidental=True, language=failure.language)
        if not is_cut:
            self.ledger.drop(failure)
        for variant in {
            spec.variant,
            targets.parse(found.identity.spec if found else failure.spec).variant,
        }:
            self._knowledge.count_triggers(variant, hits, {})
        if finding and finding.is_shown:
            is_own = finding.details.project in ("", spec.target.project)
            running.run.split.reward(running.language, is_targets_own=is_own)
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
        with self.store.transaction():
            counts = len(self.findings), self._knowledge.tried, self.corpus.counts["reached"]
            self._history.save(self.runs, self.elapsed, counts)
            self._knowledge.save()
            self.corpus.save()
        self.ledger.refresh()


def _rank(failure: Failure) -> Rank:
    if failure.optional or failure.aside:
        return Rank.KNOWN if failure.optional else Rank.ASIDE
    # All wrong results of Python share one signature, so that says nothing of how new one is.
    is_new = failure.finding or failure.outcome.signature == WRONG_PYTHON
    is_new = is_new and not failure.outcome.signature.accepts  # those matter less
    return Rank.NEW_BUCKET if is_new else Rank.UNEXPLAINED


def _bucket(failure: Failure) -> str:
    signature, found = failure.outcome.signature, failure.outcome.difference
    if found and signature == WRONG_PYTHON:
        return normalise(f"{found.kind} {found.expected} for {found.actual}")
    return signature.line or f"{signature.symptom} {signature.words}"
