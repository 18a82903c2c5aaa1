"""`make test-gpu`. Those that need no real kernels also run in `make test-gpu-simulated`."""

import os
from pathlib import Path

import pytest

from fuzz.host import gpus

pytestmark = pytest.mark.gpu
IS_SIMULATED = "SIMULATED_CUDA" in os.environ
real_kernels = pytest.mark.skipif(IS_SIMULATED, reason="Triton needs a real GPU")
FOUNDING = Path(__file__).parents[3] / "corpus" / "cases" / "founding"
COMPILER = "dynamo:aot_eager" if IS_SIMULATED else "inductor"
CASE = """\
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(64, 64)
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.float16):
            y = self.layer(x).softmax(-1)
        return (y + torch.ones(64)).neg().sum(0)
def get_inputs(): return [torch.randn(130, 64)]
"""
SCRIPT = """\
import torch
def f(x):
    y = x.sin() * 2
    return y.neg() + x
x = torch.arange(1.0, 5.0, device="cuda")
torch.testing.assert_close(torch.compile(f, backend={backend})(x), f(x))
"""
KEEPING = """\
import torch
def overwriting(graph, inputs):
    last = []
    def run(x):
        for each in last:
            torch.ops.simulated.overwrite(each)
        last[:] = graph(x)
        return tuple(last)
    return run
f = torch.compile(lambda x, kept: x * 2, {})
kept = []
for _ in range(4):
    kept.append(f(torch.ones(4, device="cuda"), kept))
"""
BLOCKING = """\
import os
os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
import sitecustomize, torch
torch.compile(torch.neg, backend="eager")(torch.ones(4, device="cuda"))
assert sitecustomize.state["variables"]["CUDA_LAUNCH_BLOCKING"] == "1"
"""
# Its kernel reads far outside a table, but only for the first of two cases.
ASSERTING = """\
import sys, torch
def compiler(module, example_inputs, dynamic_shapes):
    def run(x):
        if stand_in := getattr(sys.modules.get("sitecustomize"), "state", None):
            stand_in["fault"] = "device-side assert triggered" * (len(x) == 130)
        elif len(x) == 130:
            x.index_select(0, torch.full((1,), 1000))
        return module(x)
    return run
compiler.opsift = {"device": "cuda"}
"""


@pytest.fixture(autouse=True)
def a_gpu(search_path, monkeypatch, tmp_path):
    if IS_SIMULATED:
        driver = str(Path(__file__).with_name("driver"))
        monkeypatch.setenv("PYTHONPATH", driver, prepend=os.pathsep)
    elif not gpus.cards():
        pytest.exit("these tests need an NVIDIA GPU, and torch finds none", 2)
    (tmp_path / "case.py").write_text(CASE)


def check(cli, file, target):
    line = cli("check", file, "--json", "--timeout", 300, *["--target", target] * bool(target)).json
    return line["verdict"], line["target"], line["notes"]


def test_a_cpu_target_is_not_disturbed(cli):
    assert check(cli, "case.py", "inductor") == ("ok", "inductor", [])


def test_eager_against_itself_is_quiet(cli):
    ran = cli("run", "--target", "eager,device=cuda", "--cases", 150, "--seed", 1, "--jobs", 2,
              "--no-compare", "--json")  # fmt: skip
    assert ran.json["findings"] == [] and ran.json["verdicts"]["ok"] > 100


@real_kernels
@pytest.mark.parametrize(
    "target", ["inductor", "inductor,cudagraphs=on", "inductor,autotune=on", "aotinductor"]
)
def test_a_right_compiler_passes(cli, target):
    assert check(cli, "case.py", f"{target},device=cuda")[0] == "ok"


def test_bert_runs_under_cudas_autocast(cli):
    bert = FOUNDING / "bert_autocast_dynamic_batch.py"
    assert check(cli, bert, f"{COMPILER},device=cuda")[0] == "ok"


def test_a_device_side_assertion_is_reduced_to_a_repro(cli, tmp_path, run_alone):
    (tmp_path / "asserting.py").write_text(ASSERTING)
    assert cli("reduce", "case.py", "--target", "asserting.py:compiler", "-o", "r.py").status == 0
    assert "device-side assert triggered" in run_alone("r.py").stderr


@pytest.mark.parametrize(
    ("backend", "said"), [("on_a_gpu", "needs the GPU"), ("everywhere", "does not need the GPU")]
)
@pytest.mark.parametrize("sent", ["case", "graph", "source"])
def test_the_diagnosis_says_whether_the_gpu_is_needed(cli, run_alone, sent, backend, said):
    # A backend that the script names by a function of its own can only be reduced as source.
    own = f"__import__('wrong').{backend}" if sent == "source" else f"'wrong_{backend}'"
    (cli.folder / "script.py").write_text(SCRIPT.format(backend=own))
    file = ["case.py", "--target", f"dynamo:wrong_{backend},device=cuda"]
    ran = cli("reduce", *(file if sent == "case" else ["script.py"]), "-o", "r.py")
    assert ran.status == 0 and said in " ".join(ran.out.split()), ran.out + ran.err
    assert ("cuda" in (cli.folder / "r.py").read_text()) == (backend == "on_a_gpu")
    assert "AssertionError" in run_alone("r.py").stderr
    assert check(cli, "r.py", "")[0] == "mismatch"


def test_the_gpu_outlasts_the_reduction_of_a_backward_pass(cli):
    ran = cli("run", "--target", "dynamo:wrong_on_a_gpu,device=cuda,switches=none", "--ops", "neg",
              "--features", "gradients", "--max-ops", 2, "--cases", 2, "--seed", 1, "--jobs", 1,
              "--no-compare", "--json")  # fmt: skip
    assert ran.json["verdicts"]["invalid"] == 0 and "error" not in ran.err
    assert {each["confirmed"] for each in ran.json["findings"]} == {True}


def test_a_cuda_script_runs_as_it_is(cli):
    (cli.folder / "script.py").write_text(SCRIPT.format(backend=repr(COMPILER.rpartition(":")[2])))
    assert check(cli, "script.py", "") == ("ok", f"{COMPILER},device=cuda", [])


def test_a_script_may_keep_what_a_graph_has_overwritten(cli):
    how = "backend=overwriting" if IS_SIMULATED else "mode='reduce-overhead'"
    (cli.folder / "script.py").write_text(KEEPING.format(how))
    assert check(cli, "script.py", "")[0] == "ok"


@pytest.mark.skipif(not IS_SIMULATED, reason="only the stand-in tells what it started with")
def test_cuda_starts_with_a_scripts_variables(cli):
    (cli.folder / "script.py").write_text(BLOCKING)
    assert check(cli, "script.py", "")[0] == "ok"
