"""A local server that behaves as GitHub's REST documentation says. No other host can be reached."""

import json
import os
import re
import runpy
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

_shared = runpy.run_path(str(Path(__file__).parents[1] / "reports" / "conftest.py"))
store, add, command = _shared["store"], _shared["add"], _shared["command"]

TOKEN = "local-test-token"
# GitHub lists nothing for an earlier time: github.com/chaoss/grimoirelab-perceval/issues/865
FIRST_SINCE = "1970-01-01T08:00:00Z"


def stamp(seconds_ago=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))


class Hub(ThreadingHTTPServer):
    """One repository under any name, at GitHub Enterprise's `/api/v3`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.issues, self.comments, self.requests = [], {}, []
        self.repository = {"has_issues": True, "archived": False}
        self.name, self.moved = "me/bugs", {}
        self.faults = {"GET": [], "POST": [], "PATCH": []}
        self.searches = True
        self.closing = threading.Event()

    def fail(self, verb, status, message="", headers=None, *, after=None, times=1):
        """The next such request gets this answer, or none for status 0, once `after` has run."""
        self.faults[verb] += [(status, {"message": message}, headers or {}, after)] * times

    def open(self, body, *, days_ago=0, **fields):
        number, when = len(self.issues) + 1, stamp(days_ago * 86_400)
        issue = {
            "number": number,
            "html_url": f"https://hub.test/{self.name}/issues/{number}",
            "state": "open",
            "body": body,
            "user": {"login": "me"},
            "created_at": when,
            "updated_at": when,
            **fields,
        }
        self.issues.append(issue)
        return issue

    @property
    def writes(self):
        return [path for verb, path in self.requests if verb != "GET"]

    def answer(self, verb, path, query, data):
        if path == "/user":
            return 200, {"login": "me"}, {}
        if path == "/search/issues" and self.searches:
            # Its index lags: an issue is only found a day after it was written.
            indexed = [each for each in self.issues if each["updated_at"] < stamp(86_400)]
            items = [each for each in indexed if query["q"].split()[-1] in (each["body"] or "")]
            return 200, {"incomplete_results": False, "items": items}, {}
        found = re.fullmatch(
            r"(?:/repos/([^/]+/[^/]+)|/repositories/1)(/issues)?(?:/(\d+)(/comments)?)?", path
        )
        if not found or found[1] == "me/missing":
            return 404, {"message": "Not Found"}, {}
        name, issues, number, comments = found.groups()
        self.name = self.moved.get(name, name) or self.name
        if name in self.moved:
            return 301, {"message": "Moved Permanently"}, {"Location": f"{self.api}/repositories/1"}
        if not issues:
            return 200, {"full_name": self.name, **self.repository}, {}
        if len(data.get("body", "")) > 65_536 or len(data.get("title", "")) > 256:
            errors = [{"code": "custom", "message": "body or title is too long"}]
            return 422, {"message": "Validation Failed", "errors": errors}, {}
        if comments and verb == "POST":
            self.comments.setdefault(int(number), []).append(data)
            return 201, data, {}
        if comments:
            return self.page(self.comments.get(int(number), []), f"/{number}/comments", query)
        if verb == "PATCH":
            self.issues[int(number) - 1].update(data)
            return 200, self.issues[int(number) - 1], {}
        if verb == "POST":
            return 201, self.open(**data), {}
        if query.get("since", FIRST_SINCE) < FIRST_SINCE:
            return 200, [], {}
        listed = [
            each
            for each in reversed(self.issues)
            if query.get("state", "open") in ("all", each["state"])
            and each["updated_at"] >= query.get("since", "")
            and query.get("creator") in (None, each["user"]["login"])
        ]
        return self.page(listed, "", query)

    def page(self, items, path, query):
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        following = (
            f"{self.api}/repositories/1/issues{path}?{urlencode(query | {'page': page + 1})}"
        )
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], link


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        hub, url = self.server, urlsplit(self.path)
        path = url.path.removeprefix("/api/v3")
        data = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        hub.requests.append((self.command, path))

        def carry_out():
            return hub.answer(self.command, path, dict(parse_qsl(url.query)), data)

        if self.headers.get("Authorization") not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            status, body, headers = 401, {"message": "Bad credentials"}, {}
        elif hub.faults[self.command]:
            status, body, headers, after = hub.faults[self.command].pop(0)
            done = after(carry_out) if after else None
            body = done[1] if 200 <= status < 300 and done else body
        else:
            status, body, headers = carry_out()
        if not status:
            hub.closing.wait()
            return
        text = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    server, resolve = Hub(), socket.getaddrinfo

    def only_ours(host, port, *rest, **named):
        assert (host, port) == ("127.0.0.1", server.server_port), "a test reached for another host"
        return resolve(host, port, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", only_ours)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("GH_TOKEN", raising=False)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("GITHUB_API_URL", server.api)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that `fuzz file` would have slept."""
    slept = []
    monkeypatch.setattr("fuzz.cli.file.sleep", slept.append)
    return slept


@pytest.fixture
def send(command):
    return lambda *words, to="me/bugs", **how: command(
        "file", "--to", f"github:{to}", "--yes", *words, **how
    )
