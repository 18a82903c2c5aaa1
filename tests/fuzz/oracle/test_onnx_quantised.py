"""Quantised ONNX has a reference in every opset, and a tie may go one step either way."""

import numpy as np
import pytest

import fuzz
from corpus.onnx.intake import read_onnx
from corpus.program.edit import observe

X = np.float32([1.25, 2.1, -1e30, np.inf])  # in steps of 0.5, the first is a tie
PAIR = """g (float[4] x) => (float[4] y) <float s = {{0.5}}, {} z = {{1}}>
{{ q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }}"""


def test_an_old_model_passes_on_the_runtime_that_cannot_stand_in(misjudged):
    program = read_onnx(misjudged / "quantised_opset13.onnx", may_stand_in=False).program
    assert fuzz.check(program, "onnxruntime") == "ok"


@pytest.mark.parametrize("opset", range(10, 26))
def test_each_opset_has_a_reference_that_saturates(opset, model_of):
    program = model_of(PAIR.format("int8"), opset, x=X)
    assert observe(program).outputs[0].tolist() == [1, 2, -64.5, 63]


@pytest.mark.parametrize(
    ("kind", "ends"), [("int8", [-64.5, 63]), ("int4", [-4.5, 3]), ("uint4", [-0.5, 7])]
)
@pytest.mark.parametrize(
    ("first", "verdict"),
    [([1.5, 2], "ok"), ([2, 2], "mismatch"), ([0.5, 2], "mismatch"), ([1, 2.5], "mismatch")],
)
def test_one_step_at_a_tie_is_no_bug(kind, ends, first, verdict, model_of, answered):
    program = model_of(PAIR.format(kind), 21, x=X)
    assert answered(program, np.float32([*first, *ends])) == verdict


GRIDS = (
    "float s = {0.5}, float one = {1}, uint8 z = {0}, uint8[1, 1] w = {1}, uint8[1, 1, 1] k = {1}"
)


@pytest.mark.parametrize(
    ("nodes", "x"),
    [
        ("y = QuantizeLinear(x, s)", np.float32([[1.25], [2]])),
        ("y, scale, zero = DynamicQuantizeLinear(x)", np.float32([[2.5], [4], [255]])),
        ("y = QLinearMatMul(x, s, z, w, one, z, one, z)", np.uint8([[5], [8]])),
        ("y = QLinearConv(x, s, z, k, one, z, one, z)", np.uint8([[[5, 8]]])),
    ],
)
def test_each_quantiser_may_turn_a_tie(nodes, x, model_of, answered):
    kind, shape = "uint8" if x.dtype == np.uint8 else "float", list(x.shape)
    program = model_of(f"g ({kind}{shape} x) => (uint8{shape} y) <{GRIDS}> {{ {nodes} }}", x=x)
    verdicts = [
        answered(program, np.uint8([*first, 255][: x.size]).reshape(shape))
        for first in ([3, 4], [4, 4], [1, 4], [2, 5])
    ]
    assert verdicts == ["ok", "mismatch", "mismatch", "mismatch"]


def test_int4_in_blocks_with_a_short_last_one(model_of):
    graph = """g (float[2, 3] x) => (float[2, 3] y) <float[2, 2] s = {1, 2, 0.5, 4}>
    { q = QuantizeLinear<axis = -1, block_size = 2, output_dtype = 22>(x, s)
      y = DequantizeLinear<axis = 1, block_size = 2>(q, s) }"""
    program = model_of(graph, 21, x=np.float32([[1.2, 9, 5.2], [1.2, -9, 5.2]]))
    assert observe(program).outputs[0].tolist() == [[1, 7, 6], [1, -4, 4]]
    assert fuzz.check(program, "onnxruntime") == "ok"
