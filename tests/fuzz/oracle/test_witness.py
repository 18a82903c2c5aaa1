"""A difference from ONNX's evaluator is a bug only if a second implementation sides with it."""

import numpy as np
import pytest
from onnx.reference.ops.op_neg import Neg

import fuzz
from corpus.onnx.intake import read_onnx


@pytest.mark.parametrize("target", ["onnxruntime", "llvm"])
def test_a_fault_of_the_evaluator_is_not_the_targets(target, onnx_file, monkeypatch):
    program = read_onnx(onnx_file("g (float[9] x) => (float[9] y) { y = Neg(x) }")).program
    monkeypatch.setattr(Neg, "_run", lambda self, x: (np.abs(x),))
    verdict = fuzz.check(program, target)
    assert verdict == "unstable" and "no second implementation" in verdict.detail
