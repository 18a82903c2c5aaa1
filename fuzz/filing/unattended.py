"""Files a campaign's findings as they come, in a thread, so that GitHub never holds it up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from corpus.errors import InputError, summary
from fuzz.campaign.loop import Campaign, Observer
from fuzz.filing.destination import Destination
from fuzz.filing.filer import Filer, due
from fuzz.filing.github import GitHub, SetupError
from fuzz.filing.tracker import Tracker
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store
from fuzz.reports.report import Reporter

_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 60.0, 3600.0
_OPINION_SECONDS = 20.0
_GRACE_SECONDS, _INTERRUPTED_GRACE_SECONDS = 25.0, 3.0


def require_own(destination: Destination) -> None:
    if destination.upstream:
        raise SetupError(
            f"{destination} is a project's own tracker, where a person must confirm each report. "
            f"Use `fuzz file --to github:{destination}`, or a tracker that you run"
        )


class UnattendedFiling(Observer):
    """`hurry` asks other compilers about a finding, and gives an event for when they have."""

    def __init__(
        self,
        folder: Path,
        destination: Destination,
        reporter: Reporter,
        per_day: int,
        tell: Callable[[str], None],
        hurry: Callable[[Finding], threading.Event],
    ) -> None:
        require_own(destination)
        self._folder, self._destination, self._reporter = folder, destination, reporter
        self._per_day, self._tell, self._hurry = per_day, tell, hurry
        self._github = GitHub(destination.api, self._wait)
        self._tracker: Tracker | None = None
        self._told: set[str] = set()
        self._rejected: set[str] = set()
        self._wake, self._ended = threading.Event(), threading.Event()
        self._deadline = float("inf")
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> UnattendedFiling:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._end(0)
        self._thread.join(max(0, self._deadline - time.monotonic()))
        with closing(Store(self._folder)) as store:
            if left := due(store, self._destination):
                self._tell(
                    f"Findings not filed yet: {len(left)}. Send them with: fuzz file --to "
                    f"github:{self._destination} --out {self._folder} --yes"
                )

    def on_finding(self, finding: Finding) -> None:
        self._wake.set()

    def on_end(self, campaign: Campaign) -> None:
        self._end(_INTERRUPTED_GRACE_SECONDS if campaign.stopped else _GRACE_SECONDS)

    def _end(self, grace: float) -> None:
        if not self._ended.is_set():
            self._deadline = time.monotonic() + grace
            self._ended.set()
            self._wake.set()

    def _wait(self, seconds: float, reason: str) -> None:
        if reason:
            self._tell(f"filing waits {seconds:.0f} s for {reason}")
        until = time.monotonic() + seconds
        if self._ended.wait(seconds) and until > self._deadline:
            raise InputError(f"the campaign ended while waiting for {reason or 'GitHub'}")
        time.sleep(max(0, until - time.monotonic()))

    def _work(self) -> None:
        pause = _RETRY_SECONDS
        while True:
            self._wake.clear()
            is_last = self._ended.is_set()
            try:
                self._file_due()
            except SetupError as error:
                self._tell(f"filing has stopped, and the campaign goes on: {error}")
                return
            except Exception as error:
                self._tell_once(
                    f"filing failed: {error if isinstance(error, InputError) else summary(error)}"
                )
                if self._ended.is_set():
                    return
                self._ended.wait(pause)
                pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
                continue
            if is_last:
                return
            pause = _RETRY_SECONDS
            self._wake.wait(_LONGEST_RETRY_SECONDS)  # the daily limit lifts without a finding

    def _file_due(self) -> None:
        # The first call comes before any finding, so that a bad token is told at once.
        self._tracker = self._tracker or Tracker(self._github, self._destination)
        require_own(self._tracker.destination)
        with closing(Store(self._folder)) as store:
            findings = [f for f in due(store, self._destination) if f.id not in self._rejected]
            filer = Filer(
                store,
                self._tracker,
                self._destination,
                self._reporter,
                self._per_day,
                prepare=self._await_opinions,
            )
            for result in filer.file_all(findings) if findings else ():
                if result.action == "rejected":
                    self._rejected.add(result.finding.id)
                self._tell_once(f"filing: {result.detail if result.action == 'held' else result}")

    def _await_opinions(self, finding: Finding) -> None:
        done, until = self._hurry(finding), time.monotonic() + _OPINION_SECONDS
        while not self._ended.is_set() and time.monotonic() < until and not done.wait(0.1):
            pass

    def _tell_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._tell(line)
