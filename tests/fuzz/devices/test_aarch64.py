"""TVM for another machine. Those marked `aarch64` run on a real server under the emulator."""

import runpy
import subprocess
from pathlib import Path

import pytest
import torch

import compiler
from corpus.errors import InputError
from fuzz import targets
from fuzz.oracle.executor import trivial_program
from fuzz.oracle.verdict import Outcome
from fuzz.triage.repro import write_repro

ROOT = Path(__file__).parents[3]
TRIPLE = "aarch64-linux-gnu"
CASE = """\
import torch
class Model(torch.nn.Module):
    def forward(self, x, y): return ((x * y).relu() + 1).atan().sum(0) - y[0]
def get_inputs(): return [torch.randn(4, 9), torch.randn(4, 9)]
"""
WRONG_LIBM = "float atanf(float x) { return x / 4; }"


@pytest.fixture
def emulated():
    return runpy.run_path(str(ROOT / "tests" / "aarch64" / "serve.py"))["emulated"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (f"triple={TRIPLE}", "add rpc=HOST:PORT"),
        ("rpc=127.0.0.1", "Write rpc=HOST:PORT"),
        ("rpc=127.0.0.1:9,triple=none-such", "cannot find the cross compiler none-such-g"),
    ],
)
def test_options_that_cannot_work_are_refused(options, said):
    with pytest.raises(InputError, match=said):
        targets.parse(f"tvm,{options}").require_installed()


def test_a_repro_holds_the_whole_recipe():
    spec = targets.parse(f"tvm,triple={TRIPLE},cc=my-g++,rpc=127.0.0.1:9")
    text = write_repro(trivial_program(), spec, Outcome("crash"), "title", "data").source
    for part in (f'"mtriple": "{TRIPLE}"', 'cc="my-g++"', "rpc.connect('127.0.0.1', 9)"):
        assert part in text
    assert "fuzz" not in text


def test_the_built_in_compiler_prints_assembly_for_it():
    x = torch.ones(64)
    built = compiler.compile(torch.nn.ReLU(), (x,), triple=TRIPLE)
    assert ".4s" in built.text("assembly")
    with pytest.raises(compiler.UnsupportedError, match="cannot run in this process"):
        built(x)


@pytest.mark.aarch64
def test_large_embeddings_run_on_the_server(cli, emulated):
    case = ROOT / "corpus" / "cases" / "founding" / "large_embeddings.py"
    with emulated() as target:
        ran = cli("check", case, "--target", target, "--timeout", 500, "--json")
    assert ran.json["verdict"] == "ok"


@pytest.mark.aarch64
def test_a_fault_of_the_servers_is_reduced_to_a_repro(cli, emulated, tmp_path, run_alone):
    (tmp_path / "case.py").write_text(CASE)
    build = [f"{TRIPLE}-gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "wrong.so"]
    subprocess.run(build, input=WRONG_LIBM, text=True, check=True)
    with emulated(tmp_path / "wrong.so") as target:
        ran = cli("reduce", "case.py", "--target", target, "--jobs", 1, "-o", "repro.py")
        assert ran.status == 0 and f"needs {TRIPLE}" in ran.out, ran.out + ran.err
        assert "AssertionError" in run_alone("repro.py").stderr
    forward = (tmp_path / "repro.py").read_text().partition("def forward")[2].partition("def ")[0]
    assert "atan" in forward and "relu" not in forward and "sum" not in forward
