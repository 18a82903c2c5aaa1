"""What be3aded and c3ed3e4 stored, and a program for the first. Every release must take them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
STATUSES = {
    "cc1d4a9b": "ignored",
    "3ca062c0": "reported",
    "3755c54a": "fixed",
    "72a75d9a": "new",
    "0fa299cc": "new",
    "80ae248a": "new",
}
DETAILS = """outcome what_matters needs where project onnx ops_before ops_after elements checks
finished reproduced repro_output environment nonfinite signatures triggers id target spec verdict
title hits status reduced confirmed repro ops stage reason"""
FLAGS = {
    "run": """target time cases seed jobs out fail-on-new json ops exclude-ops dtypes features
        exclude-features min-ops max-ops max-elements finite-only large no-feedback pack timeout
        memory python scheduler template no-compare file-to max-per-day config""",
    "check": "target json timeout memory python inputs dim",
    "reduce": "target output time test jobs out json timeout memory python inputs dim",
    "gen": """count out seed jobs json ops exclude-ops dtypes features exclude-features min-ops
        max-ops max-elements""",
    "list": "out target status all finite-only json",
    "show": "out json",
    "mark": "reason out json",
    "replay": "out target corpus junit fail-on-regression comment json timeout memory python",
    "bisect": "target since until out json timeout",
    "report": "html template no-compare out json",
    "file": "to yes max-per-day template out json",
    "ir": "after target timeout memory",
    "targets": "json",
    "support": "out json",
}


@pytest.fixture
def pinned(cli, tmp_path):
    shutil.copytree(HERE / "campaign", tmp_path / "fuzz-out")
    for name in ("faulty.py", "fuzz.toml"):
        shutil.copy(HERE / name, tmp_path)
    return cli


def statuses(ran):
    return {each["id"]: each["status"] for each in ran.json["findings"]}


def test_the_campaign_opens_whole(pinned, tmp_path):
    assert statuses(pinned("list", "--all", "--json")) == STATUSES
    shown = pinned("show", "0fa2", "--json").json
    assert set(DETAILS.split()) <= set(shown)
    assert shown["outcome"]["signature"] == "mismatch|values"
    assert shown["triggers"] == [[["maximum", ["nonfinite"]]]]
    assert shown["environment"]["packages"]["apache-tvm"] == "0.27.0.post1"
    assert pinned("show", "3ca0", "--json").json["reason"] == "issue 7"
    assert [each["ran"] for each in pinned("support", "--json").json["support"]][1:] == [3]
    assert len(pinned("report", "--no-compare", "--json").json["reports"]) == 5
    for old in HERE.glob("campaign/findings/*/report.md"):
        new = tmp_path / "fuzz-out" / old.relative_to(HERE / "campaign")
        assert new.read_text().split()[-2] == old.read_text().split()[-2]  # the tracker's marker


def test_its_findings_fail_as_they_did(pinned):
    assert statuses(pinned("replay", "--target", "faulty:build", "--json")) == {
        "3ca062c0": "reported",
        "3755c54a": "regressed",
        "72a75d9a": "new",
        "80ae248a": "new",
    }


def test_it_goes_on_under_its_configuration_and_meets_no_bug_twice(pinned):
    ran = pinned("run", "--cases", 100, "--json")
    assert ran.json["new"] == ["3755c54a"]
    assert all(each["confirmed"] for each in ran.json["findings"])
    assert statuses(pinned("list", "--all", "--json")) == STATUSES | {"3755c54a": "regressed"}


def test_a_repro_with_a_data_file_is_read(pinned):
    ran = pinned("check", "fuzz-out/findings/72a75d9a/repro.py", "--json")
    assert (ran.json["verdict"], ran.json["target"]) == ("mismatch", "faulty:build")


def test_a_campaign_with_scenario_and_onnx_findings_opens_and_replays(cli, tmp_path):
    shutil.copytree(HERE / "later_campaign", tmp_path / "fuzz-out")
    shutil.copy(HERE / "later_faults.py", tmp_path)
    titles = [each["title"].split()[:3] for each in cli("list", "--json").json["findings"]]
    assert sorted(titles) == [["Floor", "(0-dim)", "gives"], ["gradient", "of", "sin"]]
    replayed = cli("replay", "--json").json["findings"]
    assert [(each["status"], each["verdict"]) for each in replayed] == [("new", "mismatch")] * 2
    assert len(cli("report", "--no-compare", "--json").json["reports"]) == 2
    for flags in (
        "later_faults:trains --with gradients --ops sin,neg",
        "onnx:later_faults:imports --ops Floor,Abs",
    ):
        how = f"--target {flags} --dtypes float32 --max-ops 2 --cases 120 --jobs 1 --no-feedback"
        ran = cli("run", *how.split(), "--json").json
        assert ran["verdicts"]["mismatch"] and ran["new"] == []


def test_every_flag_is_still_there(cli):
    for command, flags in FLAGS.items():
        offered = set(cli(command, "--help").out.replace(",", " ").split())
        assert {f"--{flag}" for flag in flags.split()} <= offered, command


def test_the_client_script_runs(tmp_path):
    subprocess.run([sys.executable, "-P", HERE / "client.py"], cwd=tmp_path, check=True)
