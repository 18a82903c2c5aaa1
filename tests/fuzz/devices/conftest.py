import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Backends of torch.compile, each wrong about `neg`.
BACKENDS = """\
import operator, sys
import torch

WRONG = {"neg": "abs", torch.neg: torch.abs, operator.neg: operator.abs}

def on_the_gpu(inputs):
    stand_in = getattr(sys.modules.get("sitecustomize"), "state", {})
    return stand_in.get("placed") or any(getattr(each, "is_cuda", False) for each in inputs)

def everywhere(graph, inputs):
    for node in graph.graph.nodes:
        node.target = WRONG.get(node.target, node.target)
    graph.recompile()
    return graph.forward

def on_a_gpu(graph, inputs):
    return everywhere(graph, inputs) if on_the_gpu(inputs) else graph.forward
"""


@pytest.fixture
def fuzz_command():
    """A machine with a GPU may run these from a checkout that is not installed."""
    return [sys.executable, "-P", "-m", "fuzz"]


@pytest.fixture(autouse=True)
def search_path(tmp_path, monkeypatch):
    """With the backends above, as if a package had registered them."""
    (info := tmp_path / "site" / "wrong-1.dist-info").mkdir(parents=True)
    (info.parent / "wrong.py").write_text(BACKENDS)
    (info / "METADATA").write_text("Name: wrong\nVersion: 1\n")
    names = "".join(f"wrong_{name} = wrong:{name}\n" for name in ("everywhere", "on_a_gpu"))
    (info / "entry_points.txt").write_text(f"[torch_dynamo_backends]\n{names}")
    monkeypatch.setenv("PYTHONPATH", f"{info.parent}{os.pathsep}{HERE.parents[2]}")


@pytest.fixture
def with_driver(cli, search_path, tmp_path):
    """Runs `fuzz` on what seems to be a machine with two GPUs."""
    path = f"{HERE / 'driver'}{os.pathsep}{os.environ['PYTHONPATH']}"
    return partial(cli, PYTHONPATH=path, CUDA_VISIBLE_DEVICES="0,1", XDG_CACHE_HOME=tmp_path)


@pytest.fixture
def run_alone(tmp_path):
    def run(script):
        command = [sys.executable, script]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run
