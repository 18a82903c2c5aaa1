"""Which of a worker's processes see the GPUs."""

import os
from unittest.mock import patch

import pytest

from fuzz.host import gpus
from fuzz.workers import fresh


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
    assert fresh.run_repro(tmp_path, None, 60, lambda: None) == (0, "['']\n")


@pytest.mark.parametrize("given", [None, "", "1,3"])
def test_a_users_command_sees_what_the_user_saw(given):
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ.update({} if given is None else {"CUDA_VISIBLE_DEVICES": given})
    before = dict(os.environ)
    gpus.hide()
    gpus.hide()  # a worker's own worker
    assert gpus.users_environment() == before
