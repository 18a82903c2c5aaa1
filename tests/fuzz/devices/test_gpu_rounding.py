"""A GPU's arithmetic, imitated on the CPU: the envelope takes it from a GPU, and only from one."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch

from corpus.program import Call, Input, Program, Ref
from corpus.program.eager import evaluate
from fuzz import targets
from fuzz.oracle.compare import compare
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.observations import OUTPUT, Name

NAME = Name(OUTPUT, "0")


def verdict(op, args, actual, gpu, expected=None):
    held = {f"x{at}": each for at, each in enumerate(args) if torch.is_tensor(each)}
    refs = tuple(Ref(f"x{at}") if f"x{at}" in held else each for at, each in enumerate(args))
    inputs = tuple(Input(name, (each,)) for name, each in held.items())
    program = Program(inputs, (Call("y", f"aten.{op}.default", refs),), (Ref("y"),))
    expected = evaluate(program).outputs[0] if expected is None else expected
    envelope = Envelope(program, 0, {NAME: Ref("y")}, gpu=gpu)
    return judged(expected, actual, envelope).verdict


def judged(expected, actual, envelope):
    target = targets.parse("eager").target
    reference = SimpleNamespace(target=target, with_envelope=lambda _, work: work(envelope))
    return compare({NAME: expected}, {NAME: actual}, reference)


def tf32(tensor):
    return (tensor.view(torch.int32) & -(1 << 13)).view(torch.float32)


def positive(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(sum(shape))) + 0.5


def test_a_convolution_may_use_tf32_but_not_be_wrong():
    args = positive(1, 4, 9), positive(2, 4, 3)
    cut = torch.conv1d(*map(tf32, args))
    assert verdict("conv1d", args, cut, GpuRounding()) == "ok"
    assert verdict("conv1d", args, cut, None) == "mismatch"
    assert verdict("conv1d", args, cut, GpuRounding(tf32_convolutions=False)) == "mismatch"
    assert verdict("conv1d", args, cut * 1.02, GpuRounding()) == "mismatch"


def test_a_product_may_only_use_tf32_when_that_is_turned_on(request):
    args = positive(3, 8), positive(8, 2)
    cut = torch.mm(*map(tf32, args))
    assert verdict("mm", args, cut, GpuRounding.as_set()) == "mismatch"
    matmul = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, matmul, "fp32_precision", matmul.fp32_precision))
    matmul.fp32_precision = "tf32"
    assert verdict("mm", args, cut, GpuRounding.as_set()) == "ok"


@pytest.mark.parametrize("op", ["index_add", "mm"])
def test_a_sum_may_be_kept_in_half(op):
    terms, total = torch.tensor([1.0] * 1000 + [2048.0]).half(), torch.zeros(1).half()
    for term in terms.flip(0):
        total = total + term  # it stalls at 2048, far short of 3048
    exact, gpu = terms.float().sum().half(), GpuRounding(half_accumulators=op == "mm")
    if op == "mm":
        args, total = (terms[None], torch.ones(1001, 1).half()), total[None]
    else:
        args = torch.zeros(1).half(), 0, torch.zeros(1001, dtype=torch.int64), terms
    assert verdict(op, args, total, gpu, exact.expand_as(total)) == "unstable"
    assert verdict(op, args, total, None, exact.expand_as(total)) == "mismatch"


def test_the_reference_is_eager_on_the_gpu():
    x = torch.tensor([1.0, 2.0])
    on_the_gpu = x.exp() * 1.001
    program = Program(
        (Input("x", (x,)),), (Call("y", "aten.exp.default", (Ref("x"),)),), (Ref("y"),)
    )
    envelope = Envelope(program, 0, {NAME: Ref("y")}, gpu=GpuRounding())
    found = judged(on_the_gpu, -on_the_gpu, envelope).difference
    assert float(found.expected) == pytest.approx(on_the_gpu[found.position].item())
