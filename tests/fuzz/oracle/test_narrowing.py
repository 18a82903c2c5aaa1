"""A target that narrows or saturates is excused only for what depends on a value out of range."""

import numpy as np
import pytest
import torch

import fuzz

TOP = 2**63 - 1
BIG = torch.tensor([2**40 + 3, 5, 7])


def declaring(function, **declared):
    def target(*_):
        return function

    target.opsift = declared
    return target


@pytest.mark.parametrize(
    ("eager", "legal", "wrong"),
    [
        (lambda x: x + 1, [4, 6, 8], [4, 6, 9]),
        (lambda x: x > 6, [False, False, True], [False, True, True]),
        (lambda x: (x[1:] * 2**29) // 2**29, [-3, -1], None),
        (lambda x: x.flip(0).cumsum(0), [7, 12, 15], [7, 13, 15]),
        (lambda x: x.clone().view(1, 3).floor_divide_(2)[0], [1, 2, 3], [1, 2, 4]),
    ],
)
def test_only_the_elements_behind_a_wide_integer_are_excused(eager, legal, wrong, program_of):
    def verdict(answer, **declared):
        def compiled(x):
            return torch.tensor(answer) if torch.equal(x, BIG) else eager(x)

        return fuzz.check(program_of(eager, BIG), declaring(compiled, **declared))

    assert verdict(legal) == "mismatch"
    assert not verdict(legal, narrows=True).is_bug
    assert wrong is None or verdict(wrong, narrows=True) == "mismatch"


@pytest.mark.parametrize(("through", "verdict"), [(torch.float32, "ok"), (torch.half, "mismatch")])
def test_float64_that_is_only_moved_may_pass_through_float32(through, verdict, program_of):
    program = program_of(torch.flatten, torch.linspace(0.1, 7, 60, dtype=torch.float64).view(6, 10))
    narrow = declaring(lambda x: x.flatten().to(through).double(), narrows=True)
    assert fuzz.check(program, narrow) == verdict


@pytest.mark.parametrize("extreme", [1e300, 1e-300, float("inf")])
def test_a_float_beyond_float32_excuses_no_other(extreme, program_of):
    program = program_of(torch.log, torch.tensor([extreme, 2.0], dtype=torch.float64))
    narrow = declaring(lambda x: x.clamp_max(3e38).float().log().double(), narrows=True)
    assert not fuzz.check(program, narrow).is_bug
    wrong = declaring(lambda x: x.float().log().double() * 1.01, narrows=True)
    assert fuzz.check(program, wrong) == "mismatch"


@pytest.mark.parametrize(
    ("kind", "op", "x", "legal", "declared"),
    [
        ("int8", "Add(x, x)", [100, 3], [127, 6], "saturates"),
        ("uint8", "Mul(x, x)", [100, 3], [255, 9], "saturates"),
        ("uint16", "Mul(x, x)", [1000, 3], [65535, 9], "saturates"),
        ("uint64", "Add(x, x)", [2**63 + 1, 3], [2**31 - 1, 6], "narrows"),
        ("uint64", "Max(x, x)", [2**40, 3], [0, 3], "narrows"),
        ("int64", "Mul(x, x)", [2**20, 3], [0, 9], "narrows"),
    ],
)
def test_onnx_integers(kind, op, x, legal, declared, model_of, answered):
    program = model_of(f"g ({kind}[2] x) => ({kind}[2] y) {{ y = {op} }}", x=np.array(x, kind))
    assert answered(program, np.array(legal, kind)) == "mismatch"
    assert answered(program, np.array(legal, kind), **{declared: True}) == "ok"
    assert answered(program, np.array([legal[0], 1], kind), **{declared: True}) == "mismatch"


def test_a_complement_does_not_saturate(model_of, answered):
    program = model_of("g (uint8[1] x) => (uint8[1] y) { y = BitwiseNot(x) }", x=np.uint8([1]))
    assert answered(program, np.uint8([0]), saturates=True) == "mismatch"


def test_the_largest_int64_is_a_setting_to_a_slice_and_data_to_an_output(model_of, answered):
    graph = f"""g (float[3] x) => (float[2] y, int64[1] end)
    <int64[1] one = {{1}}, int64[1] z = {{0}}>
    {{ top = Constant<value = int64 {{{TOP}}}>()  end = Unsqueeze(top, z)
       y = Slice(x, one, end) }}"""
    program, end = model_of(graph, x=np.float32([1, 2, 3])), np.array([2**31 - 1])
    assert answered(program, np.float32([2, 3]), end, narrows=True) != "mismatch"
    assert answered(program, np.float32([2, 4]), end, narrows=True) == "mismatch"
    assert answered(program, np.float32([2]), end, narrows=True) == "mismatch"


def test_a_bound_that_overflows_leaves_the_shape_open_and_other_outputs_judged(model_of, answered):
    graph = """g (float[3] x, int64[1] n) => (float[k] y, float[3] other) <int64[1] one = {1}>
    { end = Mul(n, n)  y = Slice(x, one, end)  other = Neg(x) }"""
    x = np.float32([1, 2, 3])
    program = model_of(graph, x=x, n=np.array([2**16]))
    assert answered(program, x[:0], -x, narrows=True) == "unstable"
    assert answered(program, x[:0], x, narrows=True) == "mismatch"
