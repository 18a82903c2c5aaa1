import io
import runpy
import warnings
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

import compiler

onnx = pytest.importorskip("onnx")
FOUNDING = Path(__file__).parents[2] / "corpus" / "cases" / "founding"


def model(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]> {text}')


def test_a_slice_with_int64_limits_as_tensors_keeps_a_symbolic_dim():
    proto = model("""g (float[n] x) => (float[a] rest, float[b] backwards)
        <int64[1] one = {1}, int64[1] back = {-1}, int64[1] axis = {0},
         int64[1] top = {9223372036854775807}, int64[1] bottom = {-9223372036854775808}>
        { rest = Slice(x, one, top)  backwards = Slice(x, top, bottom, axis, back) }""")
    compiled = compiler.compile(proto, [torch.zeros(4)], checked=True)
    for x in (torch.arange(4.0), torch.arange(1.0), torch.arange(40.0)):
        torch.testing.assert_close(compiled(x), (x[1:], x.flip(0)))
    assert compiled.compilations == 1


def test_shape_arithmetic_stays_symbolic_and_out_of_the_kernels():
    proto = model("""g (float[n, 6] x) => (float[a, 3] y) <int64[1] two = {2}, int64[1] three = {3}>
        { n = Shape<end = 1>(x)  rows = Mul(n, two)  shape = Concat<axis = 0>(rows, three)
          y = Reshape(x, shape) }""")
    compiled = compiler.compile(proto, [torch.zeros(2, 6)])
    assert compiled(torch.zeros(5, 6))[0].shape == (10, 3)
    assert compiled.compilations == 1 and "concat" not in compiled.text("import")


def test_a_shape_that_arrives_as_an_input_is_followed_when_it_changes():
    proto = model("g (float[6] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }")
    compiled = compiler.compile(proto, [torch.zeros(6), torch.tensor([2, 3])])
    assert compiled(torch.zeros(6), torch.tensor([6, 1]))[0].shape == (6, 1)


@pytest.mark.parametrize(
    "rows", ["Shape<end = 1>(x)", "Shape<start = 1>(found)"], ids=["of an input", "of the data"]
)
def test_a_computed_size_of_0_or_minus_1_means_what_a_constant_one_does(rows):
    proto = model(f"""g (float[n, 6] x, bool[5] flags) => (float[a, b] y)
        <int64[1] three = {{3}}, int64[1] width = {{6}}>
        {{ found = NonZero(flags)  n = {rows}  rows = Sub(n, three)
           shape = Concat<axis = 0>(rows, width)  y = Reshape(x, shape) }}""")
    runs = [(torch.rand(n, 6), torch.arange(5) < n) for n in (3, 2, 5)]
    compiled = compiler.compile(proto, runs[0], checked=True)
    for x, flags in runs[:2]:
        assert torch.equal(*compiled(x, flags), x)
    with pytest.raises(compiler.ShapeError):
        compiled(*runs[2])


@pytest.mark.parametrize(("kind", "code", "bits"), [("int32", 6, 32), ("int64", 7, 64)])
def test_arithmetic_on_a_size_wraps_round_like_any_other(kind, code, bits):
    step = 1 << bits - 3
    proto = model(f"""g (float[n] x) => ({kind} y) <{kind} step = {{{step}}}, {kind} zero = {{0}}>
        {{ size = Size(x)  n = Cast<to = {code}>(size)  far = Mul(n, step)
           y = Max(far, zero) }}""")
    compiled = compiler.compile(proto, [torch.zeros(2)], opt_level=0)
    found = [compiled(torch.zeros(n))[0].item() for n in (2, 3, 5, 9)]
    assert found == [2 * step, 3 * step, 0, step]


def test_no_size_is_above_the_largest_integer():
    proto = model("""g (float[n] x) => (int64 y) <int64 top = {9223372036854775807}>
        { size = Size(x)  above = Less(top, size)  y = Cast<to = 7>(above) }""")
    assert compiler.compile(proto, [torch.zeros(2)])(torch.zeros(3))[0].item() == 0


@pytest.mark.parametrize("size", [(1, 1, 1, 1), (1, 1, 2, 3), (2, 1, 3, 2), (1, 1, 2, 1, 3)])
def test_an_affine_grid_takes_any_batch(size):
    theta = torch.randn(size[0], len(size) - 2, len(size) - 1)
    proto = model(
        f"""g (float{list(theta.shape)} theta) => (float[] grid)
        <int64[{len(size)}] size = {{{str(size)[1:-1]}}}> {{ grid = AffineGrid(theta, size) }}""",
        opset=20,
    )
    (grid,) = compiler.compile(proto, [theta], checked=True)(theta)
    torch.testing.assert_close(grid, F.affine_grid(theta, size, align_corners=False))


def test_a_constant_exponent_broadcasts_its_base():
    proto = model("g (float[2] x) => (float[3, 2] y) <float[3, 1] e = {2, 2, 2}> { y = Pow(x, e) }")
    one = model("g (float[2] x) => (float[1, 2] y) <float[1, 1] e = {2}> { y = Pow(x, e) }")
    x = torch.randn(2)
    torch.testing.assert_close(compiler.compile(proto, [x])(x), ((x * x).expand(3, 2),))
    torch.testing.assert_close(compiler.compile(one, [x])(x), ((x * x)[None],))


def test_batch_norm_that_is_not_spatial_has_statistics_for_each_position():
    proto = model(
        """g (float[2, 3, 4] x, float[3, 4] gain, float[3, 4] bias, float[3, 4] mean,
        float[3, 4] variance) => (float[2, 3, 4] y)
        { y = BatchNormalization<spatial = 0>(x, gain, bias, mean, variance) }""",
        opset=7,
    )
    x, gain, bias, mean, variance = inputs = [torch.randn(2, 3, 4), *(torch.rand(4, 3, 4) + 1)]
    expected = (x - mean) / (variance + 1e-5).sqrt() * gain + bias
    torch.testing.assert_close(compiler.compile(proto, inputs)(*inputs), (expected,))


@pytest.mark.parametrize(("kind", "dtype"), [("double", torch.float64), ("int32", torch.int32)])
def test_a_float32_grid_takes_no_digits_from_the_image(kind, dtype):
    proto = model(
        f"""g ({kind}[1, 1, 1, 2] x) => ({kind}[1, 1, 1, 2] y)
        <float[1, 1, 2, 2] grid = {{0.5, 0, -0.5, 0}}>
        {{ y = GridSample<mode = "nearest">(x, grid) }}""",
        opset=20,
    )
    x = torch.tensor([[[[2**24 + 1, 2**30 + 3]]]], dtype=dtype)
    assert torch.equal(*compiler.compile(proto, [x])(x), x.flip(-1))


def test_batch_norm_takes_a_vector_as_one_channel():
    proto = model("""g (float[5] x) => (float[5] y)
        <float[1] gain = {3}, float[1] bias = {1}, float[1] mean = {2}, float[1] variance = {4}>
        { y = BatchNormalization<epsilon = 0.0>(x, gain, bias, mean, variance) }""")
    x = torch.randn(5)
    torch.testing.assert_close(compiler.compile(proto, [x])(x), ((x - 2) / 2 * 3 + 1,))


@pytest.mark.parametrize(
    ("call", "default"),
    [
        ("BatchNormalization{}(x, one, zero, zero, zero)", "<epsilon = 0.00001>"),
        ("LeakyRelu{}(x)", "<alpha = 0.01>"),
        ("HardSigmoid{}(x)", "<alpha = 0.2>"),
    ],
)
def test_a_default_float_attribute_is_a_float32_like_a_given_one(call, default):
    proto = model(f"""g (double[3, 1] x) => (double[3, 1] left_out, double[3, 1] given)
        <double[1] one = {{1}}, double[1] zero = {{0}}>
        {{ left_out = {call.format("")}  given = {call.format(default)} }}""")
    x = -torch.rand(3, 1, dtype=torch.float64)
    assert torch.equal(*compiler.compile(proto, [x])(x))


def test_a_missing_operator_is_named():
    with pytest.raises(compiler.UnsupportedError, match=r"onnx\.Det"):
        compiler.compile(model("g (float[2, 2] x) => (float y) { y = Det(x) }"), [torch.eye(2)])


@pytest.mark.parametrize("x", [torch.zeros(3, 3), torch.zeros(2, 2).long()])
def test_examples_that_contradict_the_model_are_refused(x):
    with pytest.raises(compiler.ShapeError, match="the input x"):
        compiler.compile(model("g (float[2, 2] x) => (float[2, 2] y) { y = Relu(x) }"), [x])


@pytest.mark.parametrize("name", ["bert_dynamic_sequence", "dlrm_pair_interaction"])
def test_exported_models_agree_with_eager(name):
    case, file = runpy.run_path(str(FOUNDING / f"{name}.py")), io.BytesIO()
    module, inputs = case["Model"]().eval(), case["get_inputs"]()
    dynamic = {"a": [0, 1], "b": [0, 1]} if "dynamic_shapes" in case else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, tuple(inputs), file, input_names=["a", "b"], dynamic_axes=dynamic, dynamo=False
        )
    compiled = compiler.compile(onnx.load_from_string(file.getvalue()), inputs, opt_level=1)
    for given in (inputs, case.get("get_other_inputs", case["get_inputs"])()):
        expected = module(*given)
        wanted = expected if isinstance(expected, tuple) else (expected,)
        torch.testing.assert_close(compiled(*given), wanted, rtol=1e-4, atol=1e-4)
    assert compiled.compilations == 1


def test_shrink_keeps_an_integer_dtype():
    proto = model("g (int64[3] x) => (int64[3] y) { y = Shrink<bias = 1.0, lambd = 1.5>(x) }")
    x = torch.tensor([-3, 1, 4])
    torch.testing.assert_close(compiler.compile(proto, [x])(x)[0], torch.tensor([-2, 0, 3]))
