"""Signals, lost workers, a second campaign, and a cluster."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from corpus.errors import InputError
from fuzz.findings.store import Store

SMALL = ["--ops", "tanh,neg,relu", "--dtypes", "float32", "--features", "special", "--max-ops", "3"]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def cases(folder):
    try:
        return Store(folder / "fuzz-out").state("timeline", [[0, 0]])[-1][1]
    except InputError:
        return 0


@contextmanager
def running(command, folder):
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for each in (*process.children(recursive=True), process):
                each.kill()
        process.communicate()


def gone(processes):
    return not any(
        each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes
    )


@pytest.fixture
def command(fuzz_command, plugins):
    return lambda name, *flags: [
        *fuzz_command,
        "run",
        "--target",
        f"{plugins}:{name}",
        "--jobs",
        "1",
        *SMALL,
        *flags,
    ]


def test_a_campaign_outlives_its_worker_refuses_a_rival_and_ends_on_sigterm(command, cli, tmp_path):
    with running(command("correct", "--json"), tmp_path) as campaign:
        wait_for(lambda: cases(tmp_path))
        assert cli("list").status == 0
        rival = cli("run")
        assert rival.status == 2 and "another campaign is running" in rival.err
        campaign.children()[0].kill()
        wait_for((tmp_path / "fuzz-out" / "errors.log").exists)
        time.sleep(2.5)
        before = cases(tmp_path)
        wait_for(lambda: cases(tmp_path) > before)
        family = campaign.children(recursive=True)
        campaign.terminate()
        assert json.loads(campaign.stdout.read())["cases"] > before
        assert campaign.wait() == 0
        wait_for(lambda: gone(family), 10)


def test_after_kill_9_no_worker_is_left_and_the_reduction_resumes(command, cli, tmp_path):
    with running(command("wrong"), tmp_path) as campaign:
        wait_for(lambda: cases(tmp_path) and Store(tmp_path / "fuzz-out").findings())
        family = campaign.children(recursive=True)
        campaign.send_signal(signal.SIGKILL)
        wait_for(lambda: gone(family), 10)
    (before,) = cli("list", "--json").json["findings"]
    (after,) = cli(*command("wrong", "--cases", "0", "--json")[1:]).json["findings"]
    assert after["id"] == before["id"] and after["confirmed"]


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_finishes_its_cases(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    dask, address = str(Path(sys.executable).with_name("dask")), f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", address, *local, "--nthreads", "1", "--no-nanny"]
    with (
        running([dask, "scheduler", "--port", str(port), *local], tmp_path),
        running(worker, tmp_path) as first,
        running(
            command("correct", "--scheduler", address, "--cases", "1500", "--json"), tmp_path
        ) as campaign,
    ):
        wait_for(lambda: cases(tmp_path))
        first.kill()
        with running(worker, tmp_path) as second:
            assert json.loads(campaign.stdout.read())["verdicts"]["ok"] == 1500
            wait_for(lambda: gone(second.children(recursive=True)), 10)
