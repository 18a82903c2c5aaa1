from pathlib import Path

import fuzz
from fuzz.generator import Settings
from fuzz.generator.stream import Stream

TARGET = f"onnx:{Path(__file__).parents[3]}/benchmarks/yardstick/onnx_faulty.py:target"


def test_generated_models_show_a_planted_fault_and_nothing_without_it():
    stream = Stream(Settings(language="onnx", ops=("Gemm",), dtypes=("float32",), max_ops=1))
    programs = [stream.program(1, index) for index in range(15)]
    assert any(fuzz.check(each, f"{TARGET},only=gemm_ignores_beta").is_bug for each in programs)
    assert not any(fuzz.check(each, f"{TARGET},only=none").is_bug for each in programs)
