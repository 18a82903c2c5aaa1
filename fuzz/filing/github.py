"""Requests to GitHub's REST API, with its rules on rate limits and paging.

PyGithub carries them. Its own retries are off: they repeat a POST after a server error, which may
have made the issue already, and they sleep where nothing can wake them.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from corpus.errors import InputError, summary
from fuzz.reports.privacy import Scrubber
from fuzz.targets.target import install_command

TIMEOUT_SECONDS = 30
_SECONDARY_SECONDS, _WRITE_SECONDS = 60, 1
_MOST_LIMITS, _MOST_FAILURES = 4, 2

# Sleeps for so many seconds, or raises. The text says why, if that is worth telling.
Wait = Callable[[float, str], None]


class SetupError(InputError):
    """Nothing can be filed until the user changes something."""


class RejectedError(InputError):
    """GitHub refuses this one text."""


class GoneError(SetupError):
    """There is no such repository or issue, as far as this token can see."""


class UncertainError(InputError):
    """No clear answer came, so a write may or may not have happened."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    data: Any

    @property
    def time(self) -> float:
        """The server's clock, which its other times go by."""
        return _http_time(self.headers.get("date", "")) or time.time()

    @property
    def message(self) -> str:
        data = self.data if isinstance(self.data, dict) else {}
        errors = data["errors"] if isinstance(data.get("errors"), list) else []
        causes = [each.get("message", "") if isinstance(each, dict) else each for each in errors]
        words = filter(None, [data.get("message"), *causes])
        return Scrubber().text("; ".join(map(str, words)))[:300] or "no reason given"


def read_token() -> str:
    token = os.environ.get("GITHUB_TOKEN", "").strip() or os.environ.get("GH_TOKEN", "").strip()
    if not re.fullmatch("[!-~]+", token):
        problem = "the token holds spaces or odd characters" if token else "filing needs a token"
        raise SetupError(f"{problem}. Set GITHUB_TOKEN or GH_TOKEN to one that may write issues")
    return token


class GitHub:
    def __init__(self, api: str, wait: Wait) -> None:
        token = read_token()
        try:
            from github import Auth, Github
        except ImportError:
            raise SetupError(
                f"filing needs PyGithub. Install it with: {install_command('github')}"
            ) from None
        self.api, self.wait = api, wait
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api,
            timeout=TIMEOUT_SECONDS,
            user_agent="opsift",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._limited_until = self._wrote = float("-inf")

    def get(self, path: str, **query: Any) -> Answer:
        for failures in range(_MOST_FAILURES):
            try:
                return self._request("GET", path, query, None)
            except UncertainError:
                self.wait(2**failures, "")
        return self._request("GET", path, query, None)

    def pages(self, path: str, **query: Any) -> Iterator[Answer]:
        answer, seen = self.get(path, per_page=100, **query), set()
        while True:
            if not isinstance(answer.data, list):
                raise self._not_github()
            yield answer
            more = re.search(r'<([^>]*)>\s*;\s*rel="next"', answer.headers.get("link", ""))
            if more is None:
                return
            # The token goes nowhere but to the server that the user named.
            if not more[1].lower().startswith(f"{self.api.lower()}/") or more[1] in seen:
                raise SetupError(
                    f"{self.api} gave a next page that is elsewhere or was read before. Set "
                    "GITHUB_API_URL to the address that the server calls its own"
                )
            seen.add(more[1])
            answer = self.get(more[1][len(self.api) :])

    def write(self, verb: str, path: str, **fields: Any) -> Answer:
        """Never repeated unless GitHub said that it did nothing."""
        if (pause := self._wrote + _WRITE_SECONDS - time.monotonic()) > 0:
            self.wait(pause, "")
        try:
            return self._request(verb, path, {}, fields)
        finally:
            self._wrote = time.monotonic()

    def _request(self, verb: str, path: str, query: dict[str, Any], body: Any) -> Answer:
        for limits in range(_MOST_LIMITS):
            if (pause := self._limited_until - time.monotonic()) > 0:
                self.wait(pause, "GitHub's rate limit")
                self._limited_until = float("-inf")
            answer = self._send(verb, path, query, body)
            told = _told_to_wait(answer)
            limited = answer.status == 429 or (
                answer.status == 403 and bool(told or re.search("rate limit|abuse", answer.message))
            )
            if told or limited:
                self._limited_until = time.monotonic() + (told or _SECONDARY_SECONDS * 2**limits)
            if not limited:
                return self._checked(answer)
        raise InputError("GitHub's rate limit has not lifted after several waits. Try again later")

    def _send(self, verb: str, path: str, query: dict[str, Any], body: Any) -> Answer:
        version = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        try:
            status, headers, text = self._requester.requestJson(
                verb, path, query or None, version, body
            )
        except OSError as error:
            raise UncertainError(
                f"no answer from {self.api} ({type(error).__name__}). Check the network and "
                "GITHUB_API_URL, then try again"
            ) from None
        except RuntimeError as error:  # PyGithub follows no redirect to another host
            raise SetupError(
                f"{summary(error).partition(', please')[0]}. Check GITHUB_API_URL"
            ) from None
        data = None
        with suppress(ValueError):
            data = json.loads(text)
        return Answer(status, headers, data)

    def _checked(self, answer: Answer) -> Answer:
        status = answer.status
        if status < 300 and isinstance(answer.data, dict | list):
            return answer
        if status < 400:
            raise self._not_github()
        said = f"GitHub answered {status} ({answer.message})"
        if status >= 500 or status == 408:
            raise UncertainError(f"{said}. Try again later")
        kind, cure = {
            401: (SetupError, "The token is bad or has expired: renew GITHUB_TOKEN or GH_TOKEN"),
            403: (SetupError, "Give the token write access to the repository's issues"),
            404: (GoneError, "Check the repository's name, and that the token may see it"),
            410: (GoneError, "Turn issues on in the repository's settings, or choose another"),
        }.get(status, (RejectedError, "File this one by hand"))
        raise kind(f"{said}. {cure}")

    def _not_github(self) -> InputError:
        return UncertainError(f"{self.api} does not answer as GitHub does. Check GITHUB_API_URL")


def _told_to_wait(answer: Answer) -> float:
    """Seconds before the next request. A success that uses up the quota asks for them too."""
    headers, waits = answer.headers, []
    if after := headers.get("retry-after", "").strip():
        waits.append(float(after) if after.isdecimal() else _http_time(after) - answer.time)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        waits.append(int(reset) - answer.time + 1)
    return max([1, *waits]) if waits else 0


def _http_time(text: str) -> float:
    try:
        return parsedate_to_datetime(text).timestamp()
    except ValueError:
        return 0.0
