import json
import os
import sys
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from fuzz.filing.records import filing_lock
from fuzz.findings.store import Store
from fuzz.reports.evidence import fingerprint, marker


def mark(finding):
    return marker(fingerprint(finding))


def test_without_yes_the_report_is_shown_and_nothing_is_contacted(hub, add, command, send):
    add()
    status, printed = command("file", "--to", "github:me/bugs")
    assert status == 0 and hub.requests == []
    send()
    assert hub.issues[0]["title"] in printed and hub.issues[0]["body"] in printed


def test_only_confirmed_open_findings_are_filed(hub, store, add, send):
    good = add()
    add("flaky", confirmed=False)
    add("raw", reduced=False, confirmed=False)
    for status in ("ignored", "fixed", "duplicate", "reported"):
        add(status, status=status)
    assert send()[0] == 0 and len(hub.issues) == 1 and mark(good) in hub.issues[0]["body"]
    filed = store.get(good.id)
    assert (filed.status, filed.reason) == ("reported", hub.issues[0]["html_url"])
    assert send()[0] == 0 and len(hub.issues) == 1


def test_five_a_day_holds_across_runs_and_machines(hub, add, send, waits, tmp_path):
    hub.open(marker("old"), days_ago=2)
    for at in range(7):
        add(f"op{at}")
    assert "limit of 5 a day" in send()[1] and len(hub.writes) == 5
    assert len(waits) >= 1 and max(waits) <= 1  # GitHub asks for a second between writes
    other = Store(tmp_path / "other", create=True)
    add("new", into=other)
    send()
    send(out=other.folder)
    assert len(hub.writes) == 5
    send("--max-per-day", 6)
    assert len(hub.writes) == 6


@pytest.mark.parametrize(("searches", "pages"), [(True, 1), (False, 4)])
def test_a_second_machine_finds_an_old_closed_issue(hub, add, send, tmp_path, searches, pages):
    add(target="/srv/a/mine.py:build")
    send()
    hub.issues[0].update(state="closed", updated_at="2020-01-01T00:00:00Z")
    for _ in range(250):
        hub.open(None, days_ago=30)
    hub.searches, before = searches, len(hub.requests)
    other = Store(tmp_path / "other", create=True)
    same = add(target="/srv/b/mine.py:build", into=other)
    assert "is already" in send(out=other.folder)[1] and len(hub.writes) == 1
    assert other.get(same.id).reason.endswith("/issues/1")
    listed = [
        path for _, path in hub.requests[before:] if "search" not in path and "issues" in path
    ]
    assert len(listed) == pages


def test_a_marker_in_a_pull_request_or_a_quoted_log_does_not_count(hub, add, send):
    finding = add(details={"nonfinite": True})  # so it is filed last
    hub.open(mark(finding), pull_request={})
    add("quoting", message=mark(finding))
    send()
    assert len(hub.writes) == 2


@pytest.mark.parametrize("status", [0, 502])
def test_a_lost_answer_makes_no_duplicate(hub, store, add, send, monkeypatch, status):
    monkeypatch.setattr("fuzz.filing.github.TIMEOUT_SECONDS", 1)
    finding = add()
    hub.fail("POST", status, after=lambda carry_out: carry_out())
    assert send()[0] == 0 and len(hub.writes) == len(hub.issues) == 1
    assert store.get(finding.id).status == "reported"


def test_an_issue_that_appears_late_makes_no_duplicate(hub, add, send, monkeypatch):
    add()
    pending, slept = [], []

    def sleep(seconds):
        slept.append(seconds)
        if sum(slept) >= 10 and pending:
            pending.pop()()

    monkeypatch.setattr("fuzz.cli.file.sleep", sleep)
    hub.fail("POST", 504, after=pending.append)
    assert send()[0] == 0 and len(hub.writes) == len(hub.issues) == 1


def test_a_server_error_is_retried_and_then_loses_nothing(hub, store, add, send):
    finding = add()
    hub.fail("GET", 503)
    hub.fail("POST", 500, "Server Error", times=3)
    status, printed = send()
    assert status == 2 and "Server Error" in printed and store.get(finding.id).status == "new"
    assert send()[0] == 0 and len(hub.issues) == 1


def test_of_two_machines_that_post_at_once_the_later_closes_its_issue(hub, store, add, send):
    finding = add()
    hub.fail("POST", 201, after=lambda carry_out: hub.open(mark(finding)) and carry_out())
    send()
    assert [each["state"] for each in hub.issues] == ["open", "closed"]
    assert store.get(finding.id).reason.endswith("/issues/1")


def test_two_processes_do_not_file_from_one_campaign(hub, store, add, send):
    add()
    with filing_lock(store):
        assert "another process is filing" in send()[1] and hub.writes == []


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("verb", ["GET", "POST"])
def test_rate_limits_are_waited_out_as_documented(hub, add, send, waits, verb, status):
    add()
    used_up = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 100}
    hub.fail(verb, status, "API rate limit exceeded", used_up)
    hub.fail(verb, status, "You have exceeded a secondary rate limit", {"Retry-After": 7})
    assert send()[0] == 0 and len(hub.issues) == 1
    assert waits == [pytest.approx(100, abs=5), pytest.approx(7, abs=0.5)]


def test_a_secondary_limit_without_a_time_backs_off_and_gives_up(hub, add, send, waits):
    add()
    hub.fail("POST", 403, "You have exceeded a secondary rate limit", times=9)
    status, printed = send()
    assert status == 2 and "rate limit" in printed and waits == pytest.approx([60, 120, 240], abs=1)


def test_no_request_follows_the_one_that_used_up_the_quota(hub, add, send):
    add()
    used_up = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    hub.fail("GET", 200, headers=used_up, after=lambda carry_out: carry_out())
    status, printed = send()
    assert status == 2 and "lifts in 50 minutes" in printed and len(hub.requests) == 1


def test_a_huge_report_is_made_to_fit(hub, add, send):
    small = add("log", message="é" * 200_000)
    large = add("script", script="x = 1\n" * 20_000)
    status, printed = send()
    assert status == 0 and "attach public_repro.py by hand" in printed
    script, log = (each["body"] for each in hub.issues)
    assert mark(small) in log and "torch.add" in log and mark(large) in script


def test_a_refused_report_does_not_hold_up_the_others(hub, add, send):
    add("a"), add("b")
    hub.fail("POST", 422, "Validation Failed")
    status, printed = send()
    assert status == 2 and "Validation Failed" in printed and len(hub.issues) == 1


@pytest.mark.parametrize(
    ("spoil", "cure"),
    [
        (lambda hub, set: set("GITHUB_TOKEN", "wrong-secret"), "renew GITHUB_TOKEN"),
        (lambda hub, set: set("GITHUB_TOKEN", "wrong-secret\nx"), "odd characters"),
        (lambda hub, set: set("GITHUB_TOKEN", ""), "Set GITHUB_TOKEN or GH_TOKEN"),
        (lambda hub, set: set("GITHUB_API_URL", "hub"), "GITHUB_API_URL is not"),
        (lambda hub, set: hub.repository.update(has_issues=False), "issues turned off"),
        (lambda hub, set: hub.repository.update(archived=True), "archived"),
        (lambda hub, set: hub.fail("POST", 410, "Issues are disabled"), "Turn issues on"),
        (lambda hub, set: hub.fail("POST", 403, "Resource not accessible"), "write access"),
        (lambda hub, set: hub.fail("GET", 404, "Not Found"), "repository's name"),
        (lambda hub, set: hub.fail("GET", 200, times=9), "does not answer as GitHub"),
    ],
)
def test_a_bad_set_up_is_one_message_with_its_cure(hub, store, add, send, monkeypatch, spoil, cure):
    finding = add()
    spoil(hub, monkeypatch.setenv)
    status, printed = send()
    assert status == 2 and cure in printed and len(printed.splitlines()) == 1
    assert "wrong-secret" not in printed and hub.issues == [] and store.get(finding.id) == finding


def test_a_missing_client_or_a_bad_name_says_what_to_do(add, send, monkeypatch):
    add()
    assert "write github:OWNER/REPO" in send(to="me/..")[1]
    monkeypatch.setitem(sys.modules, "github", None)
    assert "[github]" in send()[1]


def test_gh_token_serves_too_and_a_renamed_repository_is_followed(hub, add, send, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", os.environ["GITHUB_TOKEN"])
    monkeypatch.delenv("GITHUB_TOKEN")
    add()
    hub.moved = {"me/bugs": "me/faults"}
    assert send()[0] == 0 and hub.writes == ["/repos/me/faults/issues"]


def test_the_token_follows_no_link_out_of_the_api(hub, add, send):
    add()
    link = {"Link": f'<{hub.api.replace("/api/v3", "/other")}>; rel="next"'}
    hub.fail("GET", 200, headers=link, after=lambda carry_out: carry_out(), times=2)
    assert send()[0] == 2 and len(hub.requests) == 2


def test_upstream_gets_a_link_and_no_request_without_a_person(hub, add, send, command):
    finding = add(message="boom\n" * 40 + ("x" * 500 + "\n") * 30)
    add(target="inductor")
    status, printed = send("--json", to="Apache/TVM", typed="y\n")
    (row,) = json.loads(printed.splitlines()[0])["issues"]
    assert status == 0 and hub.requests == [] and len(row["link"]) <= 8000
    link = urlsplit(row["link"])
    (body,) = parse_qs(link.query)["body"]
    assert link.path == "/Apache/TVM/issues/new" and mark(finding) in body and "torch.add" in body
    assert parse_qs(link.query)["template"] == ["bug-report.md"]
    status, printed = command("run", "--cases", 1, "--file-to", "github:pytorch/pytorch")
    assert status == 2 and "must confirm each report" in printed and hub.requests == []


def test_upstream_gets_only_what_is_confirmed_one_by_one(hub, add, send):
    add("a", hits=2)
    wanted = add("b")
    assert send(to="apache/tvm", terminal=True, typed="n\ny\n")[0] == 0
    assert len(hub.issues) == 1 and mark(wanted) in hub.issues[0]["body"]


def test_an_old_name_is_no_way_into_upstream(hub, add, send):
    add()
    hub.moved = {"dmlc/tvm": "apache/tvm"}
    assert send(to="dmlc/tvm")[0] == 2 and hub.writes == []
