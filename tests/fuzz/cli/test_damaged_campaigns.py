"""A campaign's folder that is damaged, partly gone or read-only gives one message."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from corpus.errors import InputError
from fuzz.findings.store import Store

RELEASED = Path(__file__).parents[2] / "released"


@pytest.fixture
def out(tmp_path):
    shutil.copy(RELEASED / "faulty.py", tmp_path)
    return shutil.copytree(RELEASED / "campaign", tmp_path / "fuzz-out")


@pytest.mark.parametrize("command", ["list", "report", "replay"])
@pytest.mark.parametrize("details", ["{", "[]"])
def test_damaged_json_is_named(cli, out, command, details):
    with closing(sqlite3.connect(out / "campaign.sqlite")) as database, database:
        database.execute("UPDATE findings SET details = ?", [details])
    ran = cli(command)
    assert ran.status == 2 and "damaged" in ran.err


def test_an_empty_database_is_left_as_it_is(cli, out):
    (out / "campaign.sqlite").write_bytes(b"")
    ran = cli("list")
    assert ran.status == 2 and "is empty" in ran.err
    assert (out / "campaign.sqlite").read_bytes() == b""


def test_one_missing_folder_does_not_stop_a_replay(cli, out):
    shutil.rmtree(out / "findings" / "3ca062c0")
    rows = cli("replay", "3ca0", "72a7", "--json").json["findings"]
    assert [row["status"] for row in rows] == ["skipped", "new"]


def test_a_read_only_campaign_is_read_and_refuses_a_write(fuzz_command, out, tmp_path):
    for path in (*out.rglob("*"), out):
        path.chmod(path.stat().st_mode & ~0o222)
    # Root writes anywhere, unless it gives that right up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def fuzz(*words):
        command = [*plain, *fuzz_command, *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "5 findings" in fuzz("list").stdout
    refused = fuzz("mark", "3ca0", "fixed")
    assert refused.returncode == 2 and "read-only" in refused.stderr
    out.chmod(0o755)


def test_a_campaign_keeps_no_write_ahead_log(campaign, out):
    campaign("correct", cases=1)
    with closing(sqlite3.connect(out / "campaign.sqlite")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_write_outside_a_transaction_names_a_deleted_folder(out):
    with closing(Store(out, create=True)) as store:
        shutil.rmtree(out)
        with pytest.raises(InputError, match="was deleted"):
            store.set_state("seed", 1)


def test_a_folder_that_is_deleted_under_a_campaign_ends_it(fuzz_command, plugins, tmp_path):
    command = [
        *fuzz_command,
        "run",
        "--target",
        f"{plugins}:correct",
        "--jobs",
        "1",
        "--time",
        "20s",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "fuzz-out" / "campaign.lock").exists():
            time.sleep(0.05)
        shutil.rmtree(tmp_path / "fuzz-out")
        said = process.stderr.read()
    assert process.returncode == 2 and "was deleted" in said and "Traceback" not in said
