"""The regression cases, through the `llvm` target and the oracle."""

import subprocess
import sys
from pathlib import Path

import pytest

import compiler
from corpus import intake
from fuzz import targets
from fuzz.oracle.judge import judge

CASES = Path(__file__).parents[2] / "corpus" / "cases"
FILES = [
    path for name in ("llvm", "bugs", "fixed", "founding") for path in (CASES / name).glob("*.py")
]


@pytest.mark.parametrize("path", sorted(FILES), ids=lambda path: path.stem)
def test_the_compiler_gets_the_case_right(path):
    case = intake.read(path).case
    # The compiler's own bugs may have shown at one of LLVM's levels only.
    for spec in ["llvm,opt=0,checked=on", "llvm"] if path.parent.name == "llvm" else ["llvm"]:
        outcome = judge(case, targets.parse(spec), lambda stage: None)
        assert outcome.verdict == "ok", outcome.detail


def print_ir(*args):
    command = [sys.executable, "-m", "fuzz", "ir", CASES / "founding/hardswish_float64.py", *args]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_ir_command_prints_each_stage_that_is_asked_for():
    printed = print_ir("--after", "import", "--after", "assembly").stdout
    graph, assembly = printed.split("=== after assembly ===")
    assert "f64[2, 4, 4] = input x" in graph and "kernel0" in assembly


def test_the_ir_command_lists_the_stages_when_given_an_unknown_one():
    result = print_ir("--after", "parse")
    assert result.returncode == 2 and "fold_constants" in result.stderr


# The oracle passes any values for these cases, so each says here what a right answer is.
RIGHT_ANSWERS = {
    # The layer norm of one element is exactly 0, and float16 rounds the eps to 0: this is 0 / 0.
    "llvm_cosine_of_rounding_noise": lambda y, x: y.isnan().all(),
    "llvm_zero_alpha_times_nan": lambda y, x, *factors: y.item() == x.item(),
    "onnxruntime_topk_ties": lambda y, x: len(y.unique()) == 3 and (x[y] == x.max()).all(),
    # The compiler's uninitialised memory is zeros.
    "onnxruntime_uninitialised": lambda y, x: (y == (x * 3).sum()).all(),
}


@pytest.mark.parametrize("path", sorted(CASES.glob("noise/*.py")), ids=lambda path: path.stem)
def test_the_compiler_gives_a_right_answer_where_there_are_several(path):
    case = intake.read(path).case
    outcome = judge(case, targets.parse("llvm"), lambda stage: None)
    # By chance, eager may give the very same answer, as when its fresh memory is zeros too.
    assert outcome.verdict in ("ok", *["unstable"] * (path.stem in RIGHT_ANSWERS)), outcome.detail
    if path.stem in RIGHT_ANSWERS:
        inputs = case.inputs()
        assert RIGHT_ANSWERS[path.stem](compiler.compile(case.module, inputs)(*inputs), *inputs)
