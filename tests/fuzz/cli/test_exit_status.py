"""Exit status 0 means that something was judged, and no bug was seen."""

import signal
import subprocess
import time
from importlib import metadata

import pytest

from fuzz.scripts.devices import missing_device

GOOD = (
    "import torch\ndef f(x):\n    return x + 1\ntorch.compile(f, backend='eager')(torch.ones(2))\n"
)
ON_CUDA = """
import numpy as np, onnx, onnxruntime
text = '<ir_version: 9, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }'
model = onnx.parser.parse_model(text).SerializeToString()
session = onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
session.run(None, {"x": np.ones(2, "float32")})
"""


def test_the_version_is_printed(cli):
    assert cli("--version").out == f"opsift {metadata.version('opsift')}\n"


def test_a_target_that_refuses_everything_has_not_passed(cli, campaign, unseen):
    target = f"{unseen}/targets.py:refuses_everything"
    ran = campaign(target, cases=4)
    assert ran.status == 2 and "4 unsupported" in ran.err and "no licence" in ran.err
    assert cli("check", unseen / "tanh.py", "--target", target).status == 2


def test_no_case_and_no_finding_are_no_pass(cli, campaign):
    ran = campaign("correct", cases=0)
    assert ran.status == 2 and "nothing was judged" in ran.err
    ran = cli("replay")
    assert ran.status == 2 and "no finding was judged" in ran.err


def test_a_replay_that_skips_everything_is_no_pass(cli, campaign):
    (cli.folder / "t.py").write_text("def build(*_):\n    raise KeyError('x')\n")
    assert campaign("t.py:build", cases=1).json["findings"]
    (cli.folder / "t.py").write_text("def build(*_):\n    raise NotImplementedError\n")
    ran = cli("replay", "--fail-on-regression")
    assert ran.status == 2 and "skipped" in ran.err


def test_a_campaign_that_is_ended_before_its_first_verdict_is_no_pass(fuzz_command, tmp_path):
    (tmp_path / "t.py").write_text("import time\ndef build(*_):\n    time.sleep(600)\n")
    command = [*fuzz_command, "run", "--target", "t.py:build", "--jobs", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "fuzz-out" / "campaign.lock").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "stopped before" in process.communicate()[1] and process.returncode == 2


def test_a_cluster_without_workers_is_no_pass(cli):
    from distributed import LocalCluster

    how = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=0, **how) as cluster:
        ran = cli("run", "--scheduler", cluster.scheduler_address, "--time", "1s")
    assert ran.status == 2 and "no worker" in ran.err


def test_what_check_leaves_out_is_no_pass(cli):
    others = {
        "missing.md": "import torch, not_installed\ndef f(x):\n    return x\ntorch.compile(f)(1)\n",
        "broken.md": "import torch\ndef g(x:\n",
        "second_block.md": "torch.compile(undefined)(torch.ones(2))\n",
        "output.md": "tensor([2., 2.])\n",
    }
    for name, code in others.items():
        (cli.folder / name).write_text(f"```python\n{GOOD}```\nAlso:\n```python\n{code}```\n")
    (cli.folder / "cuda.py").write_text(ON_CUDA)
    ran = cli("check", *others, "cuda.py", "--json")
    assert [each["verdict"] for each in ran.lines] == [*["invalid"] * 3, "ok", "unsupported"]
    assert ran.status == 2 and "CUDAExecutionProvider" in ran.lines[-1]["detail"]


@pytest.mark.parametrize(
    ("code", "device"),
    [
        ("tvm.compile(module, target='cuda')", "cuda"),
        ("target = tvm.target.Target('nvidia/nvidia-a100')", "nvidia/nvidia-a100"),
        ("device = tvm.cuda(0)", "tvm.cuda"),
        ("model.to('cuda'); tvm.compile(module, target='llvm')", ""),
    ],
)
def test_a_script_that_asks_tvm_for_a_gpu_is_noticed(code, device):
    assert missing_device(code, "tvm") == device
