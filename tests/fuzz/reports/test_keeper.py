import time

import pytest

from fuzz.oracle.verdict import Outcome
from fuzz.reports import keeper, opinions
from fuzz.reports.keeper import Keeper
from fuzz.reports.report import Reporter
from fuzz.tasks.requests import Checked


@pytest.fixture
def asked(monkeypatch):
    """The compilers that were asked, each of which answers "ok" after a tenth of a second."""
    specs = []

    def ask(worker, task):
        specs.append(task.spec)
        time.sleep(0.1)
        return Checked(Outcome("ok"))

    monkeypatch.setattr(keeper.Worker, "ask", ask)
    monkeypatch.setattr(opinions, "installed", lambda: {"tvm": "1", "onnxruntime": "2"})
    monkeypatch.setattr(keeper, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(keeper, "_PAGE_SECONDS", 0.02)
    monkeypatch.setattr(keeper, "_PAGE_SHARE", 1)
    return specs


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_a_running_campaign_keeps_reports_and_the_page_fresh(store, add, asked):
    page, earlier = store.folder / "index.html", add("earlier")
    with Keeper(store, Reporter(), pytest.fail) as running:
        running.on_finding(finding := add())
        assert store.file(finding, "report.md").exists()
        assert eventually(lambda: page.exists() and finding.id in page.read_text())
        assert " data-heard" in page.read_text()
    assert " data-heard" not in page.read_text() and store.file(earlier, "report.md").exists()
    assert asked == []  # a young campaign spends nothing on other compilers


def test_other_compilers_get_only_their_share_of_the_time(store, add, asked, monkeypatch):
    monkeypatch.setattr(keeper, "_START_UP_SECONDS", 0)
    reports = [store.file(add(f"op{at}"), "report.md") for at in range(20)]
    started = time.monotonic()
    with Keeper(store, Reporter(), pytest.fail):
        assert eventually(lambda: any(each.exists() for each in reports))
        time.sleep(0.4)
    assert set(asked) == {"onnxruntime"} and len(asked) <= 1 + (time.monotonic() - started)
    assert any("onnxruntime 2 gets it right" in each.read_text() for each in reports)


def test_a_finding_about_to_be_filed_is_compared_at_once(store, add, asked):
    finding, _ = add(), add("other")
    with Keeper(store, Reporter(), pytest.fail) as running:
        assert running.hurry(finding).wait(30)
    assert len(asked) == 1 and opinions.unasked(store, finding) == []


def test_a_broken_template_is_told_once_and_costs_no_report(store, add, asked, tmp_path):
    (tmp_path / "t.j2").write_text("{{ nope }}")
    warnings = []
    with Keeper(store, Reporter(str(tmp_path / "t.j2")), warnings.append) as running:
        running.on_finding(add("first"))
        running.on_finding(finding := add())
    assert len(warnings) == 1 and "nope" in warnings[0]
    assert "### Triage" in store.file(finding, "report.md").read_text()
