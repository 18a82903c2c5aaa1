"""A user's compiler that reads ONNX, as a function or as a program, and what it may declare."""

import os
import shlex
import subprocess
import sys

import pytest
import torch

import fuzz
from corpus.errors import InputError
from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.generator import Settings
from fuzz.oracle.judge import judge_program
from fuzz.steering.languages import fitted

FUNCTIONS = """
import numpy as np
from onnx.reference import ReferenceEvaluator

def right(model):
    evaluator = ReferenceEvaluator(model)
    return lambda inputs: evaluator.run(None, inputs)

def refuses(model):
    raise NotImplementedError("no")

def in_32_bits(model):
    run = right(model)
    return lambda inputs: [out.astype(np.float32).astype(out.dtype) for out in run(inputs)]

def says_so(model):
    return in_32_bits(model)

says_so.opsift = {"narrows": True, "dtypes": ["float64"], "version": "2.1"}

def staged(model, enter):
    enter("schedule")
    raise ValueError("warm" if warm else "cold")

warm = []
staged.opsift = {"stages": ["parse", "schedule"], "warm_up": lambda: warm.append(1)}

def misspelt(model): ...

misspelt.opsift = {"narows": True}
"""
SCRIPT = """import sys
import numpy as np, onnx
graph, values = onnx.load(sys.argv[1]).graph, dict(np.load(sys.argv[2]))
kernels = {"Neg": np.negative, "Floor": np.ceil}
for node in graph.node:
    if node.op_type not in kernels:
        sys.exit(77)
    values[node.output[0]] = kernels[node.op_type](values[node.input[0]])
np.savez(sys.argv[3], *(values[each.name] for each in graph.output))
"""


@pytest.fixture
def function(tmp_path):
    (path := tmp_path / "theirs.py").write_text(FUNCTIONS)
    return lambda name: f"onnx:{path}:{name}"


@pytest.fixture
def command(tmp_path):
    (path := tmp_path / "npu cc;.py").write_text(SCRIPT)
    return f"command:{sys.executable} {shlex.quote(str(path))} {{model}} {{inputs}} {{outputs}}"


@pytest.fixture
def model(onnx_file):
    def of(op, dtype="float"):
        return read_onnx(onnx_file(f"g ({dtype}[5] x) => ({dtype}[5] y) {{ y = {op}(x) }}")).program

    return of


@pytest.mark.filterwarnings("ignore")
def test_a_function_takes_models_and_pytorch_programs(function, model, program_of):
    assert fuzz.check(model("Neg"), function("right")) == "ok"
    assert fuzz.check(program_of(torch.neg, torch.ones(2)), function("right")) == "ok"
    assert fuzz.check(model("Neg"), function("refuses")) == "unsupported"


def test_narrowing_is_a_finding_unless_it_is_declared(function, model):
    program = model("Exp", "double")
    assert fuzz.check(program, function("in_32_bits")) == "mismatch"
    assert fuzz.check(program, function("says_so")) == "ok"


def test_a_declaration_gives_the_version_and_limits_what_is_generated(function):
    target = targets.parse(function("says_so")).as_declared().target
    assert (target.version, fitted(Settings(), target).dtypes) == ("2.1", ("float64",))


def test_a_crash_has_the_declared_stage_and_follows_the_warm_up(function, model):
    outcome = judge_program(model("Neg"), targets.parse(function("staged")))
    assert (outcome.stage, outcome.detail) == ("schedule", "ValueError: warm")


def test_a_misspelt_declaration_is_refused(function, model):
    with pytest.raises(InputError, match=r"no key 'narows'\. Use narrows"):
        fuzz.check(model("Neg"), function("misspelt"))


def test_a_commands_exit_status_says_unsupported(command, model):
    assert fuzz.check(model("Sign"), command) == "unsupported"


def test_no_shell_reads_a_commands_arguments(command, model, tmp_path):
    marker = tmp_path / "ran"
    assert fuzz.check(model("Neg"), f"{command} '; touch {marker}' '$(touch {marker})'") == "ok"
    assert not marker.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command:cc {model} {inputs}", "has no {outputs}"),
        ("command:cc '{model} {inputs} {outputs}", "cannot split"),
        ("command:no-such-cc {model} {inputs} {outputs}", "cannot run"),
        ("onnx:missing.py:name", "does not exist"),
    ],
)
def test_a_bad_target_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        targets.parse(text).require_installed()


@pytest.mark.slow
def test_a_campaign_on_a_command_gives_a_reduced_finding_with_a_repro(cli, command, tmp_path):
    flags = "--ops Floor,Neg --dtypes float32 --features options --min-ops 2 --max-ops 2 --cases 2"
    how = "--seed 1 --jobs 1 --json --no-compare"
    (finding,) = cli("run", "--target", command, *flags.split(), *how.split()).json["findings"]
    assert (finding["ops"], finding["confirmed"]) == (1, True)
    assert finding["title"].startswith("Floor gives")
    repro, alone = [sys.executable, tmp_path / finding["repro"]], {"PATH": os.environ["PATH"]}
    assert b"AssertionError" in subprocess.run(repro, capture_output=True, env=alone).stderr
    (tmp_path / "npu cc;.py").write_text(SCRIPT.replace("ceil", "floor"))
    assert subprocess.run(repro, env=alone).returncode == 0
