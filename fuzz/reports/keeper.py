"""Keeps a running campaign's reports and page fresh. Nothing that goes wrong here stops it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from corpus.errors import InputError, summary
from fuzz.campaign.loop import Campaign, Observer
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store
from fuzz.reports import opinions
from fuzz.reports.page import HEARD, SILENCE_SECONDS, refresh_page
from fuzz.reports.report import REPORT, Reporter, is_reportable
from fuzz.workers.client import Worker

_PAGE_SECONDS, _PAGE_SHARE = 10.0, 0.02
# Other compilers get this share of one worker's time, once it has paid for starting theirs.
_OPINION_SHARE, _START_UP_SECONDS = 0.1, 6.0
_POLL_SECONDS, _IDLE_SECONDS = 1.0, 300.0


class Keeper(Observer):
    def __init__(
        self, store: Store, reporter: Reporter, warn: Callable[[str], None], *, compare: bool = True
    ) -> None:
        self._compare = compare
        self._store, self._reporter, self._warn = store, reporter, warn
        self._warned: set[str] = set()
        self._ended = threading.Event()
        self._pages = threading.Thread(target=self._keep_page, daemon=True)
        self._worker = Worker()
        self._unanswered: set[tuple[str, str]] = set()
        self._hurried: dict[str, threading.Event] = {}
        self._heard = 0.0

    def __enter__(self) -> Keeper:
        self._beat()
        self._pages.start()
        if self._compare:
            threading.Thread(target=self._consult, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        with self._surviving():
            self._store.set_state(HEARD, None)
            for finding in filter(is_reportable, self._store.findings()):
                if not self._store.file(finding, REPORT).exists():
                    self.on_finding(finding)
            refresh_page(self._store)

    def on_finding(self, finding: Finding) -> None:
        if is_reportable(finding):
            with self._surviving():
                self._write(self._store, finding)

    def on_tick(self, campaign: Campaign) -> None:
        if time.time() - self._heard > _PAGE_SECONDS:
            self._beat()

    def _beat(self) -> None:
        self._heard = time.time()
        with self._surviving():
            self._store.set_state(HEARD, int(self._heard))

    def on_end(self, campaign: Campaign) -> None:
        self._stop()

    def hurry(self, finding: Finding) -> threading.Event:
        """Ask the other compilers now, whatever it costs. The event is set once they have."""
        done = self._hurried.setdefault(finding.id, threading.Event())
        if not self._compare:
            done.set()
        return done

    def _stop(self) -> None:
        self._ended.set()
        self._worker.stop()
        self._pages.join()

    def _write(self, store: Store, finding: Finding) -> Path:
        try:
            return self._reporter.write(store, finding)
        except InputError:
            Reporter().write(store, finding)  # a broken template costs no finding its report
            raise

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else summary(error)
            if message not in self._warned:
                self._warned.add(message)
                self._warn(f"reports: {message}")

    def _keep_page(self) -> None:
        pause = _PAGE_SECONDS / 2
        while not self._ended.wait(pause):
            started = time.thread_time()
            with self._surviving(), closing(Store(self._store.folder)) as store:
                refresh_page(store)
            affordable = (time.thread_time() - started) / _PAGE_SHARE
            pause = min(max(_PAGE_SECONDS, affordable), SILENCE_SECONDS / 2)

    def _consult(self) -> None:
        started = asked = time.monotonic()
        spent, rest_until = _START_UP_SECONDS, 0.0
        while not self._ended.wait(_POLL_SECONDS if time.monotonic() - asked > 0.1 else 0):
            now = time.monotonic()
            affordable = now > rest_until and spent <= _OPINION_SHARE * (now - started)
            if affordable or not all(each.is_set() for each in list(self._hurried.values())):
                rest_until = now + _PAGE_SECONDS
                with self._surviving(), closing(Store(self._store.folder)) as store:
                    if self._ask_one(store, affordable):
                        asked, rest_until = time.monotonic(), 0.0
                spent += time.monotonic() - now
            if now - asked > _IDLE_SECONDS:
                self._worker.stop()  # it holds every compiler in memory

    def _ask_one(self, store: Store, affordable: bool) -> bool:
        hurried, order = dict(self._hurried), list(opinions.installed())
        due = [
            (finding, compiler)
            for finding in store.findings()
            if is_reportable(finding) and finding.is_shown
            for compiler in opinions.unasked(store, finding)
            if (affordable or finding.id in hurried)
            and (finding.id, compiler) not in self._unanswered
        ]
        for id in hurried.keys() - {finding.id for finding, _ in due}:
            hurried[id].set()
        if not due or self._ended.is_set():
            return False
        finding, compiler = min(due, key=lambda d: (d[0].id not in hurried, order.index(d[1])))
        self._unanswered.add((finding.id, compiler))
        if opinions.ask(self._worker, store, finding, compiler):
            self._unanswered.remove((finding.id, compiler))
            if (latest := store.get(finding.id)) and not self._ended.is_set():
                self._write(store, latest)
        return True
