"""What ONNX leaves open is excused, and nothing beside it."""

import numpy as np
import pytest
import torch

from corpus.errors import InvalidProgramError
from fuzz.oracle.record import record

X = np.float32([[1, np.nan, 3], [4, -5, 2]])
ROWS = "<axes = [1], keepdims = 0>"


@pytest.mark.parametrize(
    ("nodes", "kind", "legal"),
    [
        ("y = Relu(x)", "float", [[1, 0, 3], [4, 0, 2]]),
        ("n = Neg(x) y = Max(x, n)", "float", [[1, 7, 3], [4, 5, 2]]),
        ("c = Constant<value_float = 2.0>() y = Min(x, c)", "float", [[1, 2, 2], [2, -5, 2]]),
        ("c = Constant<value_float = 2.0>() y = Clip(x, c)", "float", [[2, 2, 3], [4, 2, 2]]),
        ("y = Sign(x)", "float", [[1, 0, 1], [1, -1, 1]]),
        (f"y = ReduceMax{ROWS}(x)", "float", [3, 4]),
        (f"y = ReduceMin{ROWS}(x)", "float", [1, -5]),
        (f"r = Relu(x) y = ReduceMean{ROWS}(r)", "float", [4 / 3, 2]),
        ("y = Hardmax(x)", "float", [[0, 0, 1], [1, 0, 0]]),
        ("y = ArgMax<axis = 1, keepdims = 0>(x)", "int64", [2, 0]),
        ("y = ArgMin<axis = 1>(x)", "int64", [[0], [1]]),
        ("k = Constant<value_ints = [1]>() v, y = TopK<largest = 0>(x, k)", "int64", [[0], [1]]),
        (
            "s = Constant<value_float = 1.0>() y = QuantizeLinear(x, s)",
            "uint8",
            [[1, 9, 3], [4, 0, 2]],
        ),
        *(
            (f"y = Cast<to = {code}>(x)", kind, [[1, 9, 3], [4, 9, 2]])
            for code, kind in ((2, "uint8"), (4, "uint16"), (12, "uint32"), (13, "uint64"))
        ),
    ],
)
def test_only_the_open_elements_are_excused(nodes, kind, legal, model_of, answered):
    legal = np.array(legal, {"float": "float32"}.get(kind, kind))
    program = model_of(f"g (float[2, 3] x) => ({kind}{list(legal.shape)} y) {{ {nodes} }}", 17, x=X)
    assert answered(program, legal) == "ok"
    legal.flat[-1] += 1
    assert answered(program, legal) == "mismatch"


def test_nan_must_survive_arithmetic(model_of, answered):
    program = model_of("g (float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }", x=X)
    assert answered(program, np.nan_to_num(-X)) == "mismatch"


def test_nan_in_a_scattered_maximum(model_of, answered):
    graph = """g (float[2] x, float[2] u) => (float[2] y) <int64[2] i = {0, 1}>
    { y = ScatterElements<reduction = "min">(x, i, u) }"""
    program = model_of(graph, x=np.float32([1, 5]), u=np.float32([np.nan, 2]))
    assert [answered(program, np.float32([7, n])) for n in (2, 5)] == ["ok", "mismatch"]


POOL = """g (float[1, 1, 6] x) => (float[1, 1, 3] y, int64[1, 1, 3] at)
{ y, at = MaxPool<kernel_shape = [2], strides = [2]>(x) }"""


def test_a_pool_may_point_at_any_of_its_equal_elements(model_of, answered):
    program = model_of(POOL, x=np.float32([[[5, 5, np.nan, 1, 5, 2]]]))
    best, at = np.float32([[[5, 1, 5]]]), np.array([[[1, 3, 4]]])
    assert answered(program, best, at) == "ok"
    assert answered(program, best, np.array([[[1, 3, 5]]])) == "mismatch"
    assert answered(program, np.float32([[[4, 1, 5]]]), at) == "mismatch"


def test_a_tied_index_must_lie_in_its_window_and_point_at_an_equal_element(model_of):
    program = model_of(POOL, x=np.float32([[[5, 5, 3, 1, 5, 2]]]))
    ((rule,),) = (each.undefined for each in record(program, 0)[1].values())
    assert rule.mask.flatten().tolist() == [True, False, False]
    valid = [rule.accepts(torch.full((1, 1, 3), at)).flatten().tolist() for at in range(-1, 7)]
    assert [[at - 1 for at, row in enumerate(valid) if row[n]] for n in range(3)] == [
        [0, 1],
        [2],
        [4],
    ]


@pytest.mark.parametrize(("rows", "verdict"), [(1, "unstable"), (2, "mismatch")])
def test_an_aligned_grid_is_open_along_a_dim_of_one(rows, verdict, model_of, answered):
    graph = f"""g (float[1, 2, 3] t) => (float[1, {rows}, 2, 2] y)
    <int64[4] s = {{1, 1, {rows}, 2}}>
    {{ y = AffineGrid<align_corners = 1>(t, s) }}"""
    program = model_of(graph, 20, t=np.ones((1, 2, 3), np.float32))
    assert answered(program, np.full((1, rows, 2, 2), 2, np.float32)) == verdict


def test_a_window_beyond_the_padding_has_no_one_divisor(model_of, answered):
    graph = """g (float[1, 1, 3] x) => (float[1, 1, 2] y) { y = AveragePool
    <kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1>(x) }"""
    program = model_of(graph, x=np.float32([[[1, 3, 8]]]))
    verdicts = [answered(program, np.float32([[y]])) for y in ([2, 4], [2, 8], [4, 8])]
    assert verdicts == ["ok", "ok", "mismatch"]


def test_the_parts_of_a_split_must_add_up(model_of):
    graph = "g (float[2] x, int64[2] s) => (float[1] y, float[1] z) { y, z = Split(x, s) }"
    model_of(graph, x=np.float32([1, 2]), s=np.int64([1, 1]))
    with pytest.raises(InvalidProgramError, match="add up"):
        model_of(graph, x=np.float32([1, 2]), s=np.int64([1, 2]))


def test_an_index_of_one_hot_is_cast_to_an_integer(model_of, answered):
    graph = "g (float[1] x, int64 n, int64[2] v) => (int64[1, 2] y) { y = OneHot(x, n, v) }"
    program = model_of(graph, x=np.float32([1.75]), n=np.array(2), v=np.int64([0, 1]))
    assert [answered(program, np.int64([y])) for y in ([0, 1], [0, 0])] == ["ok", "mismatch"]


def test_one_hot_has_no_negative_depth(model_of):
    graph = "g (float[1] x, int64 n, int64[2] v) => (int64[1, a] y) { y = OneHot(x, n, v) }"
    with pytest.raises(InvalidProgramError, match="depth"):
        model_of(graph, x=np.float32([1]), n=np.array(-1), v=np.int64([0, 1]))


def attention(model_of, opset, query, mask):
    kind = "float" if mask.dtype == np.float32 else "double"
    graph = f"""g (float[1, 1, 2, 1] q, float[1, 1, 3, 1] k, {kind}[n] m) => (float[1, 1, 2, 1] y)
    {{ y = Attention(q, k, k, m) }}"""
    query, key = np.float32(query).reshape(1, 1, 2, 1), np.ones((1, 1, 3, 1), np.float32)
    return model_of(graph, opset, q=query, k=key, m=mask)


@pytest.mark.parametrize(
    ("opset", "mask", "words"), [(23, np.float32([0, 0]), "opset 24"), (24, np.zeros(3), "type")]
)
def test_a_mask_must_fit_its_attention(opset, mask, words, model_of):
    attention(model_of, 24, [1, 1], np.float32([0, 0]))
    with pytest.raises(InvalidProgramError, match=words):
        attention(model_of, opset, [1, 1], mask)


def test_a_row_of_infinite_scores_is_open(model_of, answered):
    program = attention(model_of, 23, [-np.inf, 1], np.float32([0, 0, 0]))
    verdicts = [answered(program, np.float32([[[[np.nan], [y]]]])) for y in (1, 2)]
    assert verdicts == ["ok", "mismatch"]


@pytest.mark.parametrize("op", ["Tile", "ReverseSequence", "CenterCropPad"])
def test_an_operand_that_is_too_short_is_invalid(op, model_of):
    graph = f"g (float[2, 2] x, int64[n] s) => (float[a, b] y) {{ y = {op}(x, s) }}"
    with pytest.raises(InvalidProgramError, match="must have"):
        model_of(graph, x=np.ones((2, 2), np.float32), s=np.int64([1]))


@pytest.mark.parametrize(
    ("node", "kind", "valid", "invalid", "words"),
    [
        ("Dropout(x, s)", "float", np.float32(0.5), np.float32(-1), "ratio"),
        ("Slice(x, s, s, s)", "int64[2]", np.int64([0, 1]), np.int64([1, -2]), "twice"),
        ("AffineGrid(x, s)", "int64[4]", np.int64([1, 1, 2, 2]), np.int64([2, 1, 2, 2]), "batch"),
    ],
)
def test_a_value_that_the_standard_forbids_is_invalid(node, kind, valid, invalid, words, model_of):
    dims = "a, b, c, d" if "Grid" in node else "a, b, c"
    graph = f"g (float[1, 2, 3] x, {kind} s) => (float[{dims}] y) {{ y = {node} }}"
    model_of(graph, 20, x=np.ones((1, 2, 3), np.float32), s=np.array(valid))
    with pytest.raises(InvalidProgramError, match=words):
        model_of(graph, 20, x=np.ones((1, 2, 3), np.float32), s=np.array(invalid))


def test_lrn_keeps_the_digits_of_float64(model_of, answered):
    graph = "g (double[1, 1] x) => (double[1, 1] y) { y = LRN<alpha = 0.5, size = 3>(x) }"
    program = model_of(graph, x=np.float64([[1]]))
    thirds = 0.5 / 3, float(np.float32(0.5 / 3))
    answers = (np.float64([[(1 + each) ** -0.75]]) for each in thirds)
    assert [answered(program, y) for y in answers] == ["ok", "mismatch"]


def test_upsample_needs_a_scale_for_each_dim(model_of):
    graph = "g (float[2, 2] x, float[n] s) => (float[a, b] y) { y = Upsample(x, s) }"
    with pytest.raises(InvalidProgramError, match="must have"):
        model_of(graph, 9, x=np.ones((2, 2), np.float32), s=np.float32([]))


@pytest.mark.parametrize(("shape", "words"), [((1, 2, 3, 4), "must have"), ((2, 2, 0, 4), "empty")])
def test_attention_neither_broadcasts_nor_takes_an_empty_operand(shape, words, model_of):
    graph = """g (float[2, 2, 3, 4] q, float[a, 2, b, 4] k) => (float[2, 2, 3, 4] y) {
        y = Attention(q, k, k) }"""
    with pytest.raises(InvalidProgramError, match=words):
        model_of(graph, 23, q=np.ones((2, 2, 3, 4), np.float32), k=np.ones(shape, np.float32))
