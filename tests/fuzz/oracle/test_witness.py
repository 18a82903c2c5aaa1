"""A difference from ONNX's evaluator is a bug unless other implementations explain it."""

import numpy as np
import onnxruntime
import pytest
from onnx.reference.ops.op_neg import Neg

import fuzz
from compiler.frontend.onnx.model import RULES
from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.oracle.verdict import Difference, Outcome
from fuzz.oracle.witness import witnessed


@pytest.mark.parametrize("target", ["onnxruntime", "llvm"])
def test_a_fault_of_the_evaluator_is_not_the_targets(target, onnx_file, monkeypatch):
    program = read_onnx(onnx_file("g (float[9] x) => (float[9] y) { y = Neg(x) }")).program
    monkeypatch.setattr(Neg, "_run", lambda self, x: (np.abs(x),))
    verdict = fuzz.check(program, target)
    assert verdict == "unstable" and "no second implementation" in verdict.detail


X = np.float32([1, 2, 3])
TWO = "g (float[3] x) => (float[3] y, float[3] other) { y = Neg(x)  other = Abs(x) }"


def test_a_fault_of_the_evaluator_excuses_only_what_it_explains(model_of, answered, monkeypatch):
    program = model_of(TWO, x=X)
    monkeypatch.setattr(Neg, "_run", lambda self, x: (np.abs(x),))
    assert answered(program, -X, X) == "unstable"
    assert answered(program, 0 * X, X) == "mismatch"
    assert answered(program, -X, 0 * X) == "mismatch"


@pytest.fixture
def kernel_bug(monkeypatch):
    """ONNX Runtime adds 1 to each result, and the built-in compiler lacks Neg."""
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "run", lambda *args: [each + 1 for each in run(*args)]
    )
    monkeypatch.delitem(RULES, "Neg")


@pytest.mark.usefixtures("kernel_bug")
def test_a_bug_of_the_runtime_is_no_excuse(model_of, answered):
    program = model_of("g (float[3] x) => (float[3] y) { y = Neg(x) }", x=X)
    assert fuzz.check(program, "onnxruntime") == "mismatch"
    assert answered(program, 7 * X) == "mismatch"
    assert answered(program, 1 - X) == "unstable"  # two against one


@pytest.mark.parametrize("said", [Outcome("unsupported"), Outcome("crash"), Outcome("invalid")])
def test_a_long_model_is_asked_about_in_few_checks_and_failures_say_nothing(said, model_of):
    chain = " ".join(f"v{n + 1} = Neg(v{n})" for n in range(1200))
    program = model_of(f"g (float[3] v0) => (float[3] v1200) {{ {chain} }}", v0=X)
    wrong, asked = Outcome("mismatch", difference=Difference("values", "output", 0, "", "")), []

    def check(part, spec):
        asked.append(len(part.calls))
        return said

    assert witnessed(wrong, program, check, targets.parse("tvm")) is wrong
    assert 0 < sum(asked) < 300
