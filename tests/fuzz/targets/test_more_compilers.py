"""A few real cases on OpenVINO, ExecuTorch, IREE and AOTInductor."""

import subprocess
import sys

import pytest
import torch

import fuzz
from corpus.errors import InputError
from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.oracle.judge import judge_program
from fuzz.reports.report import FORMS
from fuzz.targets import spec as specs
from fuzz.triage.model_repro import write_repro

pytestmark = pytest.mark.filterwarnings("ignore")
NEW = ["openvino", "executorch", "iree", "aotinductor"]
INTEGERS = torch.tensor([-1, 2, 3], dtype=torch.int32)
BUGS = {
    "openvino": (lambda x: x.cumsum(0), "mismatch"),
    "executorch": (lambda x: x % 4, "mismatch"),
    "iree": (lambda x: torch.arange(4.0)[x], "crash"),
}
# Fails if the script's own imports load OpenVINO's telemetry.
WATCHED = """import runpy, sys
try:
    runpy.run_path(sys.argv[1], run_name="__main__")
finally:
    print(sys.modules["openvino_telemetry"], "openvino" in sys.modules)"""


@pytest.mark.parametrize("target", NEW)
def test_a_layer_is_ok(target, program_of):
    program = program_of(lambda x, y: (x * y).relu(), torch.randn(2, 4), torch.randn(4))
    verdict = fuzz.check(program, target)
    assert verdict == "ok", verdict.detail


@pytest.mark.parametrize("target", BUGS)
def test_a_known_bug_is_seen(target, program_of):
    function, verdict = BUGS[target]
    assert fuzz.check(program_of(function, INTEGERS), target) == verdict


@pytest.mark.parametrize("target", BUGS)
def test_an_op_that_it_lacks_is_unsupported(target, program_of):
    program = program_of(torch.special.bessel_j0, torch.ones(2))
    assert fuzz.check(program, target) == "unsupported"


def test_what_openvino_documents_is_no_finding(program_of):
    third = program_of(lambda x: x / 3, torch.ones(2, dtype=torch.float64))
    wraps = program_of(lambda x: x + x, torch.full((2,), 100, dtype=torch.int8))
    assert [fuzz.check(each, "openvino") for each in (third, wraps)] == ["ok", "unstable"]


def test_openvino_is_not_fed_an_input_that_it_has_dropped(program_of):
    inputs = torch.ones(1), torch.ones(1, dtype=torch.bool), torch.full((1,), 3.0)
    program = program_of(lambda x, mask, y: (x.masked_fill_(mask, 1), y)[1], *inputs)
    assert fuzz.check(program, "openvino") == "ok"


def test_an_openvino_repro_blocks_the_telemetry(onnx_file, tmp_path):
    program = read_onnx(onnx_file("g (float[2] x) => (float[2] y) { y = Neg(x) }")).program
    spec = targets.parse("openvino").reading("onnx")
    source = write_repro(program, spec, judge_program(program, spec), "title", "r.onnx").source
    assert source.index('"openvino_telemetry"] = None') < source.index("import openvino")
    (path := tmp_path / "repro.py").write_text(source)
    ran = subprocess.run([sys.executable, "-c", WATCHED, path], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip()) == (0, "None True")


@pytest.mark.parametrize("target", NEW)
def test_each_has_its_projects_form(target):
    assert targets.parse(target).target.project in FORMS


@pytest.mark.parametrize("target", NEW)
def test_a_missing_one_gets_its_pip_command(target, monkeypatch):
    monkeypatch.setattr(specs, "installed_version", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{target}\]'"):
        targets.parse(target).require_installed()
