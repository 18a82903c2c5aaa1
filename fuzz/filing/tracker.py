"""A repository's issues, found by their markers and written to at most once."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from corpus.errors import InputError
from fuzz.filing.destination import Destination
from fuzz.filing.github import GitHub, GoneError, RejectedError, SetupError, UncertainError
from fuzz.reports.evidence import MARKER_START
from fuzz.reports.report import Report

_MARKER = re.compile(rf"{MARKER_START}\d+:([\w:]+) -->")
# GitHub gives a request ten seconds. One that has left no trace after these waits never will.
_SETTLING_SECONDS = (1, 3, 8)
_ATTEMPTS = 2
_OVERLAP_SECONDS, _RECENT_SECONDS = 300, 2 * 86_400

T = TypeVar("T")


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    created: float


class Tracker:
    def __init__(self, github: GitHub, destination: Destination) -> None:
        self._github, self._since = github, time.time() - _RECENT_SECONDS
        self._searched: set[str] = set()
        self._marked: dict[str, dict[int, Issue]] = {}
        try:
            repository = github.get(f"/repos/{destination.repository}").data
        except GoneError as error:
            raise GoneError(f"{destination}: {error}") from None
        if not isinstance(repository, dict):
            raise SetupError(f"{github.api} does not answer as GitHub does. Check GITHUB_API_URL")
        # A renamed repository answers under its old name, and may turn out to be upstream.
        self.destination = replace(
            destination, repository=repository.get("full_name") or destination.repository
        )
        self._issues = f"/repos/{self.destination.repository}/issues"
        if repository.get("has_issues") is False:
            raise SetupError(
                f"{destination} has issues turned off. Turn them on in its settings, or choose "
                "another repository"
            )
        if repository.get("archived"):
            raise SetupError(f"{destination} is archived, so it is read-only. Choose another")
        self._author: dict[str, str] = {}
        if self.destination.upstream:
            # Even a day of PyTorch's issues is many pages.
            with suppress(SetupError, KeyError):  # an app's token has no user
                self._author = {"creator": github.get("/user").data["login"]}

    def refresh(self, *, since: float | None = None) -> None:
        """List the issues that changed lately, which the index of search may not hold yet."""
        moment = time.gmtime(self._since if since is None else since)
        self._list(since=time.strftime("%Y-%m-%dT%H:%M:%SZ", moment))

    def _list(self, **query: str) -> None:
        started = 0.0
        for page in self._github.pages(self._issues, state="all", **query, **self._author):
            started = started or page.time
            self._note(page.data)
        self._since = started - _OVERLAP_SECONDS

    def _note(self, issues: list[dict[str, Any]]) -> None:
        for each in issues:
            if "pull_request" not in each:
                for name in _MARKER.findall(each.get("body") or ""):
                    self._marked.setdefault(name, {})[each["number"]] = _issue(each)

    def search(self, fingerprint: str) -> Issue | None:
        """Among old issues too, open or closed."""
        if fingerprint not in self._searched:
            words = f"repo:{self.destination.repository} is:issue in:body {fingerprint}"
            try:
                found = self._github.get("/search/issues", q=words, per_page=100).data
            except (GoneError, RejectedError):  # a server may have search turned off
                found = {}
            if isinstance(found, dict) and found.get("incomplete_results") is False:
                self._note(found["items"])
            else:
                self._list()  # with `since` at the start of 1970, GitHub would list nothing
            self._searched.add(fingerprint)
        return self.find(fingerprint)

    def find(self, fingerprint: str) -> Issue | None:
        issues = self._marked.get(fingerprint, {})
        return issues[min(issues)] if issues else None

    def made_since(self, moment: float) -> int:
        """How many issues with a marker were opened since then, from any machine."""
        firsts = {self.find(name) for name in self._marked}
        return sum(1 for issue in firsts if issue and issue.created > moment)

    def create(self, fingerprint: str, report: Report) -> Issue:
        def post() -> Issue:
            fields: dict[str, Any] = {"labels": list(report.labels)} if report.labels else {}
            answer = self._github.write(
                "POST", self._issues, title=report.title, body=report.body, **fields
            )
            if "number" not in answer.data:
                raise UncertainError("GitHub's answer names no issue. Try again later")
            return _issue(answer.data)

        def look() -> Issue | None:
            self.refresh(since=time.time() - _RECENT_SECONDS)
            return self.find(fingerprint)

        issue = self._once(post, look)
        self._marked.setdefault(fingerprint, {})[issue.number] = issue
        return issue

    def yield_to_earlier(self, fingerprint: str, ours: Issue) -> Issue:
        """Two machines can both look, see nothing and post. The later one closes its issue."""
        self.refresh()
        first = self.find(fingerprint) or ours
        if first.number != ours.number:
            path = f"{self._issues}/{ours.number}"
            self._github.write("PATCH", path, state="closed", state_reason="not_planned")
        return first

    def last_comment(self, number: int, fingerprint: str) -> str | None:
        """What our latest comment on the issue said of this bug."""
        names = [
            name
            for page in self._github.pages(f"{self._issues}/{number}/comments")
            for comment in page.data
            for name in _MARKER.findall(comment.get("body") or "")
            if name.startswith(f"{fingerprint}:")
        ]
        return names[-1].partition(":")[2] if names else None

    def comment(self, number: int, fingerprint: str, status: str, body: str) -> None:
        self._once(
            lambda: bool(
                self._github.write("POST", f"{self._issues}/{number}/comments", body=body)
            ),
            lambda: self.last_comment(number, fingerprint) == status or None,
        )

    def _once(self, write: Callable[[], T], look: Callable[[], T | None]) -> T:
        """After an unclear answer, write again only when the first is seen to have failed."""
        for _ in range(_ATTEMPTS):
            try:
                return write()
            except UncertainError as error:
                problem = error
            for seconds in _SETTLING_SECONDS:
                self._github.wait(seconds, "")
                if (found := look()) is not None:
                    return found
        raise InputError(f"{problem}; that makes no duplicate")


def _issue(data: dict[str, Any]) -> Issue:
    created = 0.0
    with suppress(ValueError):
        created = datetime.fromisoformat(data.get("created_at") or "").timestamp()
    return Issue(int(data["number"]), str(data.get("html_url") or f"#{data['number']}"), created)
