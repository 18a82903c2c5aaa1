import os
from functools import partial
from pathlib import Path

import pytest


@pytest.fixture
def with_driver(cli):
    """Runs `fuzz` on what seems to be a machine with two GPUs."""
    path = [str(Path(__file__).with_name("driver")), os.environ.get("PYTHONPATH")]
    return partial(cli, PYTHONPATH=os.pathsep.join(filter(None, path)), CUDA_VISIBLE_DEVICES="0,1")
