import shutil

import pytest

from fuzz.oracle.verdict import WRONG_VALUES, Outcome
from fuzz.tasks.requests import Checked
from fuzz.workers.client import Worker


@pytest.fixture
def replay(command, monkeypatch):
    """`fuzz replay`, with a target that gives this verdict."""

    def replay(verdict, *words, **how):
        answer = Checked(
            Outcome(verdict, "@octocat", "run", WRONG_VALUES), "tvm", (), {"tvm": "9.1"}
        )
        monkeypatch.setattr(Worker, "ask", lambda *_: answer)
        return command("replay", *words, **how)

    return replay


def test_each_change_gets_one_comment_and_only_on_request(hub, add, send, replay):
    add()
    send()
    replay("mismatch", "--comment")
    replay("ok")
    assert hub.comments == {}
    for verdict in ("ok", "ok", "mismatch", "mismatch"):
        assert replay(verdict, "--comment")[0] == 0
    fixed, back = (each["body"] for each in hub.comments[1])
    assert "looks fixed" in fixed and "tvm 9.1" in fixed
    assert "is back" in back and "```text\nmismatch: @octocat\n```" in back


def test_a_lost_answer_or_a_second_machine_repeats_no_comment(
    hub, store, add, send, replay, tmp_path
):
    add()
    send()
    other = shutil.copytree(store.folder, tmp_path / "other")
    hub.comments[1] = [{"body": "+1"}] * 120
    hub.fail("POST", 502, after=lambda carry_out: carry_out())
    assert replay("ok", "--comment")[0] == replay("ok", "--comment", out=other)[0] == 0
    assert len(hub.comments[1]) == 121


def test_a_failed_comment_keeps_the_status_and_is_sent_next_time(hub, store, add, send, replay):
    finding = add()
    send()
    hub.fail("POST", 403, "Unable to create comment because issue is locked")
    status, printed = replay("ok", "--comment")
    assert status == 2 and "locked" in printed and store.get(finding.id).status == "fixed"
    assert replay("ok", "--comment")[0] == 0 and len(hub.comments[1]) == 1


def test_a_comment_upstream_needs_a_person(hub, add, send, replay):
    add()
    send(to="apache/tvm", terminal=True, typed="y\n")
    assert "not confirmed" in replay("ok", "--comment")[1] and hub.comments == {}
    replay("ok", "--comment", terminal=True, typed="y\n")
    assert len(hub.comments[1]) == 1


def test_a_stored_address_never_gets_the_token(hub, add, send, replay, monkeypatch):
    add()
    send()
    hub.requests.clear()
    monkeypatch.setenv("GITHUB_API_URL", f"{hub.api}/other")
    assert "another server" in replay("ok", "--comment")[1] and hub.requests == []
