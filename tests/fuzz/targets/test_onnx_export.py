import pytest
import torch

import fuzz
from fuzz import targets
from fuzz.oracle.judge import judge_program
from fuzz.targets import onnx_export

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("target", ["onnxruntime", "tvm,frontend=onnx"])
def test_an_exported_model_that_is_invalid_is_the_exporters_bug(program_of, target):
    spec = targets.parse(target)
    outcome = judge_program(program_of(torch.relu, torch.ones(2, dtype=torch.uint8)), spec)
    assert (outcome.verdict, spec.target.components[outcome.stage].project) == ("crash", "pytorch")


def test_a_model_too_large_for_one_message_goes_by_a_file(program_of, monkeypatch):
    import onnx

    def serialise(model, **_):
        assert model.ByteSize() < 8000, "Message exceeds maximum protobuf size"
        return real(model)

    real, weight = onnx.ModelProto.SerializeToString, torch.rand(64, 64)
    monkeypatch.setattr(onnx.ModelProto, "SerializeToString", serialise)
    monkeypatch.setattr(onnx_export, "_HUGE_BYTES", 8000)
    verdict = fuzz.check(program_of(lambda x: x @ weight, torch.ones(2, 64)), "onnxruntime")
    assert verdict == "ok", verdict.detail
