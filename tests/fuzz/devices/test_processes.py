"""Which of a worker's processes see the GPUs."""

import os
from unittest.mock import patch

import pytest
import torch

from fuzz.host import gpus
from fuzz.targets import patches
from fuzz.workers import fresh
from fuzz.workers.sandbox import Hooks, Sandbox


@pytest.fixture(autouse=True)
def own_process_state():
    with patch.dict(os.environ), patch.dict(fresh._interpreters, clear=True):
        yield
        for each in fresh._interpreters.values():
            each.communicate()


def test_the_confirming_process_sees_no_gpu(tmp_path):
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    gpus.hide()
    (tmp_path / "repro.py").write_text("import os\nprint([os.environ['CUDA_VISIBLE_DEVICES']])")
    assert fresh.run_repro(tmp_path, (), 60, lambda: None) == (0, "['']\n")


@pytest.mark.parametrize("given", [None, "", "1,3"])
def test_a_users_command_sees_what_the_user_saw(given):
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ.update({} if given is None else {"CUDA_VISIBLE_DEVICES": given})
    before = dict(os.environ)
    gpus.hide()
    gpus.hide()  # a worker's own worker
    assert gpus.users_environment() == before


def test_workers_take_the_cards_in_turn_and_sandboxes_share_one(monkeypatch, tmp_path):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path)
    monkeypatch.setattr(gpus, "cards", lambda: ("2", "5"))
    sandboxes = [Sandbox(lambda: None) for _ in range(3)]

    def take_a_card(enter):
        os.environ.update(gpus.own_workers_environment())
        gpus.reveal()
        return os.environ["CUDA_VISIBLE_DEVICES"], gpus.share()

    def taken(sandbox):
        sandbox.start(take_a_card, inherit=True)
        return sandbox.wait(60, 1 << 30)

    try:
        assert [*map(taken, sandboxes)] == [("2,5", 0.8), ("5,2", 0.8), ("2,5", 0.4)]
        sandboxes[0].stop()
        assert taken(sandboxes[2]) == ("2,5", 0.8)
    finally:
        for each in sandboxes:
            each.stop()


def test_tracing_can_be_kept_off_the_driver():
    with patch.object(torch._C, "_ensureCUDADeviceGuardSet") as counting:
        with torch._subclasses.FakeTensorMode():
            pass
        assert patches.keep_tracing_off_the_driver()
        with torch._subclasses.FakeTensorMode():
            pass
    assert counting.call_count == 1


@pytest.mark.parametrize("fault", ["", "device-side assert triggered"])
def test_a_sandbox_is_replaced_once_it_is_spoiled(fault):
    sandbox = Sandbox(lambda: None, hooks=Hooks(is_spoiled=lambda: fault))
    sandbox.start(lambda enter: 7, inherit=True)
    assert (sandbox.wait(60, 1 << 30), sandbox.is_alive) == (7, not fault)
    sandbox.stop()
