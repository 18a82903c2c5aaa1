"""What another interpreter borrows from ours."""

import json
import subprocess
import sys

from fuzz.workers import launch

FINDING = """
import importlib.util, json
names = ("psutil", "safetensors", "libcst", "hypothesis")
print(json.dumps([each for each in names if importlib.util.find_spec(each)]), flush=True)
"""


def borrowed(prelude):
    """`-S` leaves the interpreter without packages of its own."""
    code = prelude + launch._bootstrap.__wrapped__()
    return json.loads(
        subprocess.run([sys.executable, "-IS", "-"], input=code.encode(), stdout=-1).stdout
    )


def test_only_what_can_load_there_is_lent(monkeypatch):
    monkeypatch.setattr(launch, "_SERVE", FINDING)
    assert borrowed("") == ["psutil", "safetensors", "libcst"]
    another_version = (
        "import importlib.machinery\n"
        "importlib.machinery.EXTENSION_SUFFIXES[0] = '.cpython-399-x86_64-linux-gnu.so'\n"
    )
    assert borrowed(another_version) == ["psutil", "safetensors"]


def test_a_worker_starts_without_libcst_and_hypothesis():
    code = (
        "import sys, types; sys.modules.update(libcst=None, hypothesis=None)\n"
        "from fuzz.tasks import worker\n"
        "worker._handlers.__wrapped__(types.SimpleNamespace(heartbeat=None, fds=()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
