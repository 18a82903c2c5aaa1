"""Our kernels in ONNX's evaluator, against another implementation and in a repro."""

import subprocess
import sys

import pytest

import fuzz
from corpus.onnx.intake import read_onnx
from corpus.onnx.mending import needed_kernels
from corpus.program.edit import observe
from fuzz import targets
from fuzz.oracle.verdict import Difference, Outcome
from fuzz.triage.model_repro import write_repro

POOL = """g (float[2, 2, 4, 5] x) => (float[a, b, c, d] y, int64[a, b, c, d] at)
{{ y, at = MaxPool<kernel_shape = [2, 3], {}>(x) }}"""
PER_CHANNEL = """g (uint8[1, 2, 5] x) => ({}[1, 2, 4] y)
<uint8[2, 2, 2] w = {{1, 9, 3, 4, 8, 6, 7, 2}}, uint8 z = {{3}}, uint8[2] zeros = {{2, 2}},
 float s = {{0.13}}, float[2] scales = {{0.1, 0.37}}, int32[2] bias = {{50, -9}}> {{ y = {} }}"""


@pytest.fixture
def read(onnx_file):
    def program(graph, opset=18):
        return read_onnx(onnx_file(graph, opsets=f'"" : {opset}'), may_stand_in=False).program

    return program


@pytest.mark.parametrize(
    ("graph", "target"),
    [
        (POOL.format("pads = [1, 0, 0, 2]"), "onnxruntime"),
        (POOL.format("storage_order = 1, dilations = [2, 1]"), "onnxruntime"),
        (POOL.format('auto_pad = "SAME_LOWER", strides = [2, 2]'), "onnxruntime"),
        (POOL.format("ceil_mode = 1, strides = [1, 3]"), "onnxruntime"),
        (
            PER_CHANNEL.format("uint8", "QLinearConv(x, s, z, w, scales, zeros, s, z, bias)"),
            "onnxruntime",
        ),
        (PER_CHANNEL.format("int32", "ConvInteger(x, w, z, zeros)"), "llvm"),
        (
            """g (uint8[2, 2] x, uint8[2, 2] w) => (int32[2, 2] y) <uint8[2] rows = {1, 9}>
            { y = MatMulInteger(x, w, rows) }""",
            "llvm",
        ),
    ],
)
def test_another_implementation_agrees(graph, target, read):
    assert fuzz.check(read(graph), target) == "ok"


def test_a_quantised_product_takes_a_grid_for_each_row(read):
    graph = """g (float[1] unused) => (uint8[2, 2] y) <uint8[2, 2] a = {3, 4, 5, 6},
    float[2] s = {1, 2}, uint8[2] z = {1, 2}, uint8[2, 2] b = {1, 0, 0, 1}, float one = {1},
    uint8 zero = {0}> { y = QLinearMatMul(a, s, z, b, one, zero, one, zero) }"""
    assert observe(read(graph)).outputs[0].tolist() == [[2, 3], [6, 8]]


def test_an_integer_image_is_interpolated_in_floats(read):
    graph = """g (float[1] unused) => (int32[1, 1, 1, 1] y)
    <int32[1, 1, 1, 2] x = {3, 9}, float[1, 1, 1, 2] at = {0, 0}> { y = GridSample(x, at) }"""
    assert observe(read(graph, 20)).outputs[0].item() == 6


def test_the_nearest_element_keeps_its_digits(read):
    graph = """g (float[1] unused) => (int64[1, 2] y) <int64[1, 1] x = {9007199254740993},
    float[2] scales = {1, 2}> { y = Resize(x, "", scales) }"""
    assert observe(read(graph)).outputs[0].tolist() == [[2**53 + 1] * 2]


def test_a_repro_holds_a_kernel_only_where_the_evaluator_needs_it(read, tmp_path):
    assert not needed_kernels(read(POOL.format("strides = [2, 2]")))
    program = read(POOL.format("pads = [1, 0, 0, 2]"))
    outcome = Outcome("mismatch", difference=Difference("values", "output", 1, "", ""))
    repro = write_repro(program, targets.parse("onnxruntime"), outcome, "title", "repro.onnx")
    (tmp_path / "repro.onnx").write_bytes(repro.data)
    (path := tmp_path / "repro.py").write_text(repro.source)
    assert "class MaxPool" in repro.source
    subprocess.run([sys.executable, "-I", path], check=True)
