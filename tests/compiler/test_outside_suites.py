"""A quick slice of PyTorch's and ONNX's own test data. The benchmarks run more of it."""

import runpy
from collections import defaultdict
from pathlib import Path

import pytest
import torch

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.slow
def test_opinfo_samples_pass_or_are_unsupported():
    suite = runpy.run_path(str(BENCHMARKS / "compiler_opinfo.py"))
    outcomes = defaultdict(list)
    for number, op in enumerate(suite["op_db"][::4]):
        dtype = (torch.float32, torch.int32, torch.bfloat16)[number % 3]
        if dtype in op.supported_dtypes("cpu"):
            for outcome, reason, _ in suite["run_entry"](op, dtype, limit=2):
                outcomes[outcome].append(f"{op.full_name}: {reason}")
    assert outcomes["wrong"] == []
    assert len(outcomes["pass"]) > 150


def test_onnx_node_tests_pass_or_are_unsupported():
    pytest.importorskip("onnx")
    suite = runpy.run_path(str(BENCHMARKS / "compiler_onnx_suite.py"))
    outcomes = defaultdict(list)
    for test in suite["node_tests"]()[::5]:
        outcome, reason = suite["run_test"](test)
        outcomes[outcome].append(f"{test.name}: {reason}")
    assert outcomes["wrong"] == []
    assert len(outcomes["pass"]) > 300
