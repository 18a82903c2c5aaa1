import gc
import weakref
from collections import OrderedDict

import pytest
import torch
from torch.export import Dim
from torch.nn import functional as F

import compiler
from compiler.codegen import jit, reuse
from compiler.errors import InternalError
from compiler.frontend import calls
from compiler.ir.dtypes import F32
from compiler.ir.value import Value, axes
from compiler.lowering.registry import RULES
from compiler.machine import host
from compiler.runtime.tensors import Guarded


def test_a_missing_operator_is_named():
    with pytest.raises(NotImplementedError, match=r"aten\.linalg_det"):
        compiler.compile(torch.linalg.det, (torch.eye(2),))


def test_a_missing_dtype_is_named():
    with pytest.raises(compiler.UnsupportedError, match="complex64"):
        compiler.compile(torch.neg, (torch.ones(2, dtype=torch.complex64),))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((torch.ones(5, 4),), r"shape \[5, 4\], expected \[any, 3\]"),
        ((torch.ones(3),), r"shape \[3\]"),
        ((torch.ones(2, 3).double(),), "is torch.float64, expected a tensor of torch.float32"),
        ((2.0,), "is float"),
        ((torch.ones(2, 3, device="meta"),), "on the CPU"),
        ((), "expected 1 inputs"),
    ],
)
def test_a_wrong_input_is_described(inputs, message):
    compiled = compiler.compile(torch.relu, (torch.ones(2, 3),), ({0: Dim.DYNAMIC},))
    with pytest.raises(compiler.ShapeError, match=message):
        compiled(*inputs)


def test_dynamic_sizes_that_do_not_fit_each_other_are_refused():
    compiled = compiler.compile(torch.add, (torch.ones(4), torch.ones(4)), ({0: Dim.DYNAMIC},) * 2)
    with pytest.raises(compiler.ShapeError):
        compiled(torch.ones(4), torch.ones(5))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[i],
        lambda x, i: F.embedding(i, x),
        lambda x, i: x.gather(0, i[:, None]),
        lambda x, i: x.index_add(0, i, x[:2]),
        lambda x, i: x.index_put((i,), x[0]),
    ],
)
@pytest.mark.parametrize("bad", [4, -5, 2**40])
def test_an_index_out_of_range_raises_and_leaves_the_function_usable(function, bad):
    x, good = torch.randn(4, 3), torch.tensor([3, 0])
    compiled = compiler.compile(function, (x, good), checked=True, opt_level=0)
    with pytest.raises(IndexError, match="out of range for a dim of size 4"):
        compiled(x, torch.tensor([1, bad]))
    torch.testing.assert_close(compiled(x, good), function(x, good))


@pytest.mark.parametrize("function", [torch.floor_divide, torch.remainder, torch.fmod])
def test_integer_division_by_zero_raises(function):
    x = torch.tensor([4, 5])
    with pytest.raises(ZeroDivisionError, match="integer division by zero"):
        compiler.compile(function, (x, x))(x, torch.tensor([1, 0]))


def test_written_inputs_that_overlap_are_refused():
    compiled = compiler.compile(lambda x, y: x.add_(1) + y, (torch.ones(3), torch.ones(3)))
    shared = torch.ones(4)
    with pytest.raises(compiler.UnsupportedError, match="share memory"):
        compiled(shared[1:], shared[:3])


@pytest.mark.parametrize(
    "options", [{"disable": ["inline"]}, {"opt_level": 4}, {"threads": 0}, {"vector_bits": 64}]
)
def test_bad_options_say_what_is_allowed(options):
    with pytest.raises(ValueError, match=r"choose from|must be"):
        compiler.compile(torch.relu, (torch.ones(2),), **options)


@pytest.mark.parametrize("length", [1, 37])
def test_checked_mode_catches_a_read_one_past_the_end(length, monkeypatch):
    def shifted(x):
        return Value("view", (x,), x.shape, x.dtype, (axes(x.shape)[0] + 1,))

    monkeypatch.setitem(RULES, "relu", shifted)
    monkeypatch.setattr("compiler.frontend.fx.lowering_of", calls.lowering_of.__wrapped__)
    x = torch.ones(length + 1)[:length]
    with pytest.raises(InternalError, match="reached outside"):
        compiler.compile(torch.relu, (x,), checked=True)(x)


@pytest.mark.parametrize("position", [255, 256 + 12])
def test_a_write_to_either_guard_zone_is_noticed(position):
    buffer = Guarded(3, F32)
    buffer.verify()
    buffer.memory[position] = 0
    with pytest.raises(InternalError, match="guard zone"):
        buffer.verify()


def test_a_symbol_that_no_library_has_is_refused_before_it_can_be_called():
    text = (
        "declare void @absent_routine()\ndefine void @f() { call void @absent_routine() ret void }"
    )
    with pytest.raises(InternalError, match="missing"):
        jit.load(text, ["f"], host(), 0)


def test_machine_code_is_released_with_its_function(monkeypatch):
    monkeypatch.setattr(reuse, "_MOST_KERNELS", 0)  # as if newer kernels had taken its place
    monkeypatch.setattr(reuse, "_kernels", OrderedDict())
    compiled = compiler.compile(torch.relu, (torch.ones(2),))
    (code,) = [weakref.ref(c.library) for c in compiled._variants[0].executable._code.values()]
    gc.collect()
    assert code() is not None
    del compiled
    gc.collect()
    assert code() is None
