import ctypes
import gc
import math
import weakref

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

import compiler
from compiler.codegen import jit, reuse
from compiler.machine import host

WIDTHS = pytest.mark.parametrize("vector_bits", [128, 256, 512])


@WIDTHS
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8, torch.float64])
def test_one_function_serves_every_length_of_vector_tail(dtype, vector_bits, agrees):
    calls = [((torch.randn(3, n) * 9).to(dtype),) for n in (5, *range(2, 36), 131)]
    compiled = agrees(
        lambda x: (x * 3, x.amax(1), x.argmin(1), x.sum(0)),
        *calls,
        dynamic_shapes=({1: Dim.DYNAMIC},),
        vector_bits=vector_bits,
        checked=True,
    )
    assert compiled.compilations == 1


@WIDTHS
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32])
def test_matmul_is_right_at_every_ragged_edge(dtype, vector_bits, agrees):
    def operands(m, k, n):
        return torch.randint(-4, 5, (2, m, k)).to(dtype), torch.randint(-4, 5, (2, k, n)).to(dtype)

    shapes = [(5, 7, 9), (8, 3, 32), (9, 2, 33), (2, 40, 15), (17, 5, 70)]
    dynamic = ({1: Dim.DYNAMIC, 2: Dim.DYNAMIC},) * 2
    options = {"vector_bits": vector_bits, "checked": True, "tolerance": 0}
    calls = [operands(*shape) for shape in shapes]
    assert agrees(torch.bmm, *calls, dynamic_shapes=dynamic, **options).compilations == 1
    agrees(torch.bmm, calls[-1], **options)


@WIDTHS
@pytest.mark.parametrize("rows", [67, 128])
def test_a_large_matmul_is_right_where_its_last_tile_is_short(rows, vector_bits, agrees):
    x, weight = (torch.randint(-4, 5, shape).float() for shape in [(2, rows, 300), (2, 300, 64)])
    agrees(torch.bmm, (x, weight), vector_bits=vector_bits, checked=True, tolerance=0)


@pytest.mark.parametrize("picks", [lambda x: x, lambda x: x[x[:, 0] > 0]])
def test_a_call_is_right_after_calls_of_the_same_and_of_other_sizes(picks, agrees):
    def function(x):
        narrow = picks(x).cumsum(0)
        return narrow.repeat(1, 9).cumsum(0).cumsum(1).cumsum(0)

    calls = [(torch.randint(-4, 5, (n, 3)),) for n in (5, 5, 5, 90, 90, 90, 5, 5, 200, 200)]
    agrees(function, *calls, dynamic_shapes=({0: Dim.DYNAMIC},))


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x.exp() * 2, (300_007,)),
        (lambda x: x.softmax(1), (301, 517)),
        (lambda x: x @ x.mT, (131, 203)),
        (lambda x: x @ x, (192, 192)),
        (lambda x: x.sort(1).values, (50, 300)),
        (lambda x: x.cumsum(1), (400, 400)),
        (nn.Conv2d(8, 20, 3, padding=1), (2, 8, 30, 31)),
        (nn.Linear(100, 130), (77, 100)),
    ],
)
def test_threads_give_exactly_the_result_of_one_thread(function, shape, agrees):
    x = torch.randn(shape)
    threaded = agrees(function, (x,), threads=3, checked=True, tolerance=1e-3)
    assert "parallel for" in threaded.text("kernels") or "argsort" in threaded.text("kernels")
    assert torch.equal(threaded(x), compiler.compile(function, (x,), threads=1)(x))


def test_convolution_shares_the_tiled_matmul():
    compiled = compiler.compile(nn.Conv2d(3, 8, 3), (torch.randn(1, 3, 9, 9),))
    assert "tiled sum" in compiled.text("kernels")


@pytest.mark.parametrize("function", [torch.exp, torch.log, torch.tanh, torch.erf])
def test_vector_functions_stay_within_two_ulps_over_all_floats(function):
    x = torch.arange(-(2**31), 2**31, 2039).to(torch.int32).view(torch.float32)
    x = torch.cat([x, torch.tensor([0.0, -0.0, math.inf, -math.inf, 1.0, 88.72, 88.73, -103.9])])
    compiled = compiler.compile(function, (x,))
    ours, exact = compiled(x), function(x.double())
    assert "call float @" + function.__name__ not in compiled.text("llvm")
    ordinary = exact.float().isfinite() & (exact != 0)
    ulp = torch.ldexp(torch.ones_like(exact), exact.frexp().exponent - 24).clamp_min(2.0**-149)
    assert ((ours.double() - exact).abs() / ulp)[ordinary].max() <= 2
    torch.testing.assert_close(ours[~ordinary], exact[~ordinary].float(), equal_nan=True)
    assert torch.equal(ours[exact == 0].signbit(), exact[exact == 0].signbit())


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_conversions_to_half_types_round_as_eager_does(half, opt_level, agrees):
    floats = torch.arange(-(2**31), 2**31, 0x8000 * 17).to(torch.int32).view(torch.float32)
    inputs = floats, floats.double() * (1 + 2**-30), torch.arange(-70000, 70000, 7)
    options = {"tolerance": 0, "opt_level": opt_level}
    compiled = agrees(lambda *xs: [(x.to(half), x.to(half).float()) for x in xs], inputs, **options)
    assert "__trunc" not in compiled.text("assembly")


def test_a_long_float32_sum_does_not_drift():
    x = torch.full((1 << 22,), 0.1)
    assert compiler.compile(torch.sum, (x,))(x).item() == pytest.approx(
        x.double().sum().item(), rel=1e-7
    )


def test_the_lowest_integer_divided_by_minus_one_does_not_trap():
    x, y = torch.tensor([-(2**63), 7]), torch.tensor([-1, -2])
    quotient, rest = compiler.compile(lambda x, y: (x // y, x % y), (x, y))(x, y)
    assert (quotient.tolist(), rest.tolist()) == ([-(2**63), -4], [0, -1])


def test_float64_is_not_computed_in_float32(agrees):
    x = torch.linspace(0.1, 3, 50, dtype=torch.float64)
    agrees(lambda x: (F.hardswish(x), F.gelu(x), x.exp(), x.digamma()), (x,), tolerance=1e-14)


def test_a_kernel_is_compiled_once_and_outlives_its_place_in_the_cache(monkeypatch):
    loads, load = [], jit.load
    monkeypatch.setattr(jit, "load", lambda text, *rest: loads.append(text) or load(text, *rest))
    x = torch.randn(3, 5)
    first, second = (compiler.compile(lambda t: (t @ t.T) * 0.4321, (x,)) for _ in "ab")
    assert sum("@kernel" in text for text in loads) == 1
    monkeypatch.setattr(reuse, "_MOST_KERNELS", 0)
    compiler.compile(torch.neg, (x,))
    del first
    gc.collect()
    assert not reuse._kernels
    torch.testing.assert_close(second(x), (x @ x.T) * 0.4321)


def test_linkers_are_replaced_and_their_code_lives_on(monkeypatch):
    made, create = [], jit.llvm.create_lljit_compiler

    def noted(**options):
        made.append(weakref.ref(linker := create(**options)))
        return linker

    monkeypatch.setattr(jit.llvm, "create_lljit_compiler", noted)
    count = 3 * jit._LIBRARIES_PER_LINKER
    texts = (f"define i64 @f() {{\n  ret i64 {n}\n}}" for n in range(count))
    libraries = [jit.load(text, ["f"], host(), 0) for text in texts]
    gc.collect()
    assert len(made) >= 2
    assert all(linker() is None for linker in made[:-1])
    function = ctypes.CFUNCTYPE(ctypes.c_int64)
    assert [function(library["f"])() for library in libraries] == list(range(count))
