"""The regression cases, through the `llvm` target and the oracle."""

import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("path", sorted(CASES.glob("noise/*.py")), ids=lambda path: path.stem)
def test_noise_is_no_bug_of_the_compiler(path):
    outcome = judge(intake.read(path).case, targets.parse("llvm"), lambda stage: None)
    assert not outcome.is_bug, outcome.detail
