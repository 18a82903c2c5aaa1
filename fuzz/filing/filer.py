"""Decides which findings are filed, and files them one at a time within the daily limit."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from corpus.errors import InputError
from fuzz.filing.destination import Destination
from fuzz.filing.github import RejectedError
from fuzz.filing.records import Record, filing_lock, records, remember
from fuzz.filing.tracker import Issue, Tracker
from fuzz.findings.finding import Finding
from fuzz.findings.priority import by_priority
from fuzz.findings.store import Store
from fuzz.reports.evidence import fingerprint, fingerprints
from fuzz.reports.report import Report, Reporter, is_reportable

PER_DAY = 5
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Result:
    finding: Finding
    action: str  # "filed", "known", "held", "declined" or "rejected"
    detail: str = ""
    attachments: tuple[str, ...] = ()

    def __str__(self) -> str:
        words = {
            "filed": "filed as",
            "known": "is already",
            "held": "waits:",
            "declined": "was not sent",
            "rejected": "was refused:",
        }
        text = f"{self.finding.id} {words[self.action]} {self.detail}".strip()
        return text + (
            f" (attach {', '.join(self.attachments)} by hand)" if self.attachments else ""
        )


def due(store: Store, destination: Destination, named: Sequence[Finding] = ()) -> list[Finding]:
    """What has yet to go to this tracker, the most urgent first."""
    filed = records(store)
    here = {each.finding for each in filed if each.destination.key == destination.key}
    if named:
        return [each for each in named if each.id not in here]
    anywhere = {each.finding for each in filed}
    findings = [
        each
        for each in store.findings()
        if is_reportable(each) and each.is_open and each.id not in here
        if not each.details.refusal  # a limitation is no bug
        # One that was marked reported by hand has an issue that holds no marker.
        if each.status != "reported" or each.id in anywhere
        if destination.upstream is None or each.project in ("", destination.upstream)
    ]
    return by_priority(findings)


def sent_today(store: Store, destination: Destination) -> int:
    start = time.time() - _DAY_SECONDS
    return sum(r.sent > start for r in records(store) if r.destination.key == destination.key)


@dataclass(frozen=True)
class Filer:
    """`confirm` puts a report before a person. Without it, an upstream tracker gets nothing."""

    store: Store
    tracker: Tracker
    destination: Destination  # as the user named it
    reporter: Reporter
    per_day: int = PER_DAY
    confirm: Callable[[Report], bool] | None = None
    prepare: Callable[[Finding], None] = lambda finding: None

    def file_all(self, findings: Sequence[Finding]) -> Iterator[Result]:
        with filing_lock(self.store):
            self.tracker.refresh()
            for finding in findings:
                yield self._file(finding)

    def _file(self, finding: Finding) -> Result:
        if settled := self._settled(finding):
            return settled
        self.prepare(finding)
        report = self.reporter.report(self.store, finding)
        if self.tracker.destination.upstream and not (self.confirm and self.confirm(report)):
            return Result(finding, "declined")
        self.tracker.refresh()  # the steps above may have taken long
        if settled := self._settled(finding):
            return settled
        try:
            issue = self.tracker.create(fingerprint(finding), report)
        except RejectedError as error:
            return Result(finding, "rejected", str(error))
        remember(self.store, record := self._record(finding, issue, time.time()))
        with suppress(InputError):  # the issue is made and recorded whatever comes of this
            first = self.tracker.yield_to_earlier(fingerprint(finding), issue)
            if first.number != issue.number:
                remember(self.store, replace(record, number=first.number, url=first.url))
                return Result(finding, "known", first.url)
        return Result(finding, "filed", issue.url, report.attachments)

    def _settled(self, finding: Finding) -> Result | None:
        if issue := next(filter(None, map(self.tracker.search, fingerprints(finding))), None):
            remember(self.store, self._record(finding, issue))
            return Result(finding, "known", issue.url)
        seen = self.tracker.made_since(time.time() - _DAY_SECONDS)
        if max(seen, sent_today(self.store, self.destination)) >= self.per_day:
            return Result(finding, "held", f"the limit of {self.per_day} a day is reached")
        return None

    def _record(self, finding: Finding, issue: Issue, sent: float = 0.0) -> Record:
        where = self.destination
        return Record(finding.id, where.api, where.repository, issue.number, issue.url, sent)
