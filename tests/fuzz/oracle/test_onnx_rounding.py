"""What a correct compiler of ONNX may do to a quantiser, and what it may not."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from corpus.errors import InputError, InvalidProgramError
from corpus.onnx.intake import read_onnx
from corpus.program.edit import cut
from fuzz import targets
from fuzz.oracle.judge import judge_program

QUANTISE = """g (float[1] z) => (uint8[1] y) <float[1] x = {{{}}}, float s = {{{}}}>
{{ y = QuantizeLinear(x, s) }}"""
DEQUANTISE = """g (float[1] z) => (float[1] y) <int8[1] x = {{{}}}, float s = {{{}}}>
{{ y = DequantizeLinear(x, s) }}"""
ANSWERING = """\
import numpy as np
def target(model, value, dtype): return lambda inputs: [np.array([float(value)], dtype)]
"""


@pytest.mark.parametrize(
    ("graph", "answer", "is_bug"),
    [
        (QUANTISE.format(4.69, 0.02), np.uint8(234), False),  # times the reciprocal of the scale
        (QUANTISE.format(4.7, 0.02), np.uint8(234), True),
        (QUANTISE.format(1.25, 0.5), np.uint8(3), False),  # a tie may go either way
        (DEQUANTISE.format(1, 0.0213), np.float32(0.021299759), False),
        (DEQUANTISE.format(1, 0.0213), np.float32(0.0212), True),
    ],
)
def test_a_quantiser_may_round_but_not_err(graph, answer, is_bug, onnx_file, tmp_path):
    (path := tmp_path / "answering.py").write_text(ANSWERING)
    spec = targets.parse(f"onnx:{path}:target,value={answer},dtype={answer.dtype}")
    assert judge_program(read_onnx(onnx_file(graph)).program, spec).is_bug == is_bug


@pytest.mark.parametrize(
    ("epsilon", "answer", "is_bug"),
    [("", 1e-5**-0.5, False), ("", 1.0001e-5**-0.5, True), ("<epsilon=1e-5>", 1e-5**-0.5, True)],
)
def test_a_default_may_keep_all_its_digits(epsilon, answer, is_bug, onnx_file, tmp_path):
    graph = f"""g (float[1] z) => (double[1] y)
    <double[1,1] x = {{1}}, double[1] one = {{1}}, double[1] zero = {{0}}, int64[1] flat = {{1}}>
    {{ n = BatchNormalization{epsilon}(x, one, zero, zero, zero) y = Reshape(n, flat) }}"""
    (path := tmp_path / "answering.py").write_text(ANSWERING)
    spec = targets.parse(f"onnx:{path}:target,value={answer},dtype=float64")
    assert judge_program(read_onnx(onnx_file(graph)).program, spec).is_bug == is_bug


@pytest.mark.parametrize(
    ("first", "answer", "is_bug"),
    [("a", -0.9000015, False), ("a", -0.901, True), ("x", -0.9000015, True)],
)
def test_two_constants_may_be_added_up_first(first, answer, is_bug, onnx_file, tmp_path):
    graph = f"""g (float[1] x) => (float[1] y) <float[1] a = {{100}}, float[1] b = {{0.9}}>
    {{ t = Sub(x, {first}) y = Sub(t, b) }}"""
    (path := tmp_path / "answering.py").write_text(ANSWERING)
    program = read_onnx(onnx_file(graph)).program
    fed = (torch.full((1,), 100.0),)
    inputs = (
        replace(each, values=fed) if each.role == "input" else each for each in program.inputs
    )
    spec = targets.parse(f"onnx:{path}:target,value={answer},dtype=float32")
    outcome = judge_program(replace(program, inputs=tuple(inputs)), spec)
    # The answer is fixed, so it is wrong for the second set of values.
    assert (outcome.is_bug and not outcome.values) == is_bug


@pytest.mark.parametrize(
    "graph",
    [
        """g (float[1,1,1] x, float[1,1,1] w, float[1,2,2] r) => (float[1,1,1,2] y)
        { y = RNN<hidden_size=2>(x, w, r) }""",
        """g (float[1,1,1] x, float[1,2,1] w, float[1,2,2] r, float[1,2] b) => (float[1,1,1,2] y)
        { y = RNN<hidden_size=2>(x, w, r, b) }""",
        """g (float[1] x, float[2] u) => (float[1] y) <int64[1] i = {0}>
        { y = ScatterElements(x, i, u) }""",
    ],
)
def test_a_shape_that_only_the_evaluator_takes_is_refused(graph, onnx_file):
    with pytest.raises(InputError, match="must have"):
        read_onnx(onnx_file(graph))


@pytest.mark.parametrize(
    ("op", "x", "answer", "is_bug"),
    [
        ("HardSwish", "double[1] x = {1}", np.float64(2 / 3), False),
        ("HardSwish", "double[1] x = {1}", np.float64(0.6667), True),
        ("Erf", "float[1] x = {0.001446}", np.float32(0.0016317231), False),
        ("Erf", "float[1] x = {0.001446}", np.float32(0.00164), True),
    ],
)
def test_a_common_formula_is_no_bug(op, x, answer, is_bug, onnx_file, tmp_path):
    graph = f"g (float[1] z) => ({x.split()[0]} y) <{x}> {{ y = {op}(x) }}"
    (path := tmp_path / "answering.py").write_text(ANSWERING)
    spec = targets.parse(f"onnx:{path}:target,value={answer},dtype={answer.dtype}")
    assert judge_program(read_onnx(onnx_file(graph)).program, spec).is_bug == is_bug


def test_a_sequence_is_never_cut_out(onnx_file):
    graph = """g (float[2] x) => (float[2] y)
    { s = SequenceConstruct(x) y = ConcatFromSequence<axis=0>(s) }"""
    program = read_onnx(onnx_file(graph)).program
    with pytest.raises(InvalidProgramError, match="no tensor"):
        cut(program, {program.calls[0].name})


@pytest.mark.parametrize(("answer", "verdict"), [(1.3, "ok"), (1.301, "mismatch")])
def test_a_deformed_convolution_has_float32s_digits(answer, verdict, model_of, answered):
    graph = """g (double[1,1,2,2] x, double[1,8,1,1] offset) => (double[1,1,1,1] y)
    <double[1,1,2,2] w = {1, 0, 0, 0}> { y = DeformConv(x, w, offset) }"""
    offset = np.float64([0, 0.3] * 4).reshape(1, 8, 1, 1)
    program = model_of(graph, 19, x=np.float64([[[[1, 2], [3, 4]]]]), offset=offset)
    assert answered(program, np.full((1, 1, 1, 1), answer)) == verdict
