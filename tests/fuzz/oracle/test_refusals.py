"""Which errors mean "not implemented", in a case and in a script."""

import pytest
import torch
from torch._dynamo.backends import registry

import fuzz
from fuzz import targets
from fuzz.oracle.refusals import outcome_of_error
from fuzz.scripts.errors import outcome_of_failure

KERNEL = "Non-zero status code returned while running GRU node. Name:'n0' Status Message: "


def test_a_backend_of_torch_compile_cannot_refuse(program_of, monkeypatch):
    def lacks(graph, inputs):
        raise NotImplementedError("no lowering")

    monkeypatch.setitem(registry._BACKENDS, "lacks", None)
    monkeypatch.setitem(registry._COMPILER_FNS, "lacks", lacks)
    verdict = fuzz.check(program_of(torch.tanh, torch.ones(2)), "dynamo:lacks")
    assert verdict == "crash" and "no lowering" in verdict.detail


def test_no_graph_is_no_crash(program_of):
    with torch._dynamo.config.patch(disable=True):
        verdict = fuzz.check(program_of(torch.tanh, torch.ones(2)), "dynamo:eager")
    assert verdict == "unsupported" and "no graph" in verdict.detail


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("inductor", "crash"), ("dynamo:aot_eager", "crash"), ("tvm", "unsupported")],
)
def test_a_case_and_a_script_agree_on_not_implemented(name, verdict):
    error = NotImplementedError("no lowering")
    assert outcome_of_error(error, "build", targets.parse(name).target).verdict == verdict
    assert outcome_of_failure(error, name).verdict == verdict


@pytest.mark.parametrize(
    ("name", "stage", "error", "verdict"),
    [
        ("aotinductor", "export", NotImplementedError("no"), "unsupported"),
        ("aotinductor", "build", NotImplementedError("no"), "crash"),
        ("tvm", "import", ValueError("a stride of 0 is not supported"), "unsupported"),
        ("tvm", "run", ValueError("a stride of 0 is not supported"), "crash"),
        ("tvm", "run", ValueError("Unsupported input dtype: int8"), "unsupported"),
        ("iree", "build", ValueError("unimplemented: pooling"), "unsupported"),
        ("iree", "run", ValueError("unimplemented: pooling"), "crash"),
        ("openvino", "run", RuntimeError("Unsupported memory layout"), "crash"),
        ("onnxruntime", "run", RuntimeError("this allocator is not supported"), "crash"),
        ("onnxruntime", "run", RuntimeError(f"{KERNEL}does not support double"), "unsupported"),
    ],
)
def test_a_target_refuses_only_where_it_can(name, stage, error, verdict):
    assert outcome_of_error(error, stage, targets.parse(name).target).verdict == verdict


@pytest.mark.parametrize(("what", "verdict"), [("from_onnx", "unsupported"), ("run", "crash")])
def test_a_scripts_compiler_refuses_only_where_it_can(what, verdict):
    error = ValueError("a stride of 0 is not supported")
    assert outcome_of_failure(error, "tvm", what).verdict == verdict
