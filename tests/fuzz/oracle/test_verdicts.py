"""Each test hands the oracle a function that stands for a compiler's result."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import fuzz
from corpus.case import Case
from corpus.program.facts import ROWS
from fuzz import targets
from fuzz.oracle.judge import judge
from fuzz.oracle.observations import as_value
from fuzz.oracle.undefined import RULES

torch.manual_seed(0)
X = torch.randn(8, 64)
X64, HALF = X.double(), X.half()
TIES = torch.tensor([2.0, 7.0, 7.0, 1.0, 9.0])
FAR = torch.tensor([1.0, 1e20, math.nan, 3.0])
TINY = torch.linspace(0.002, 0.012, 16).half()


def verdict(program_of, eager, compiled, *inputs):
    """`compiled` only stands for the result on these inputs. On the second set it is eager."""

    def build(*_):
        functions = iter([compiled, eager])
        return lambda *given: next(functions)(*given)

    return fuzz.check(program_of(eager, *inputs), build)


def write_twice(x, values):
    y = x.clone()
    y[torch.tensor([0, 0, 1])] = values
    return y


def unpooled(x, indices):
    return torch.ops.aten.max_unpool2d(x, torch.tensor([[indices]]), (1, 2))


LEGAL = {
    "another summation order": (lambda x: x.sum(1), lambda x: x.flip(1).cumsum(1)[:, -1], X),
    "a sum that cancels": (
        lambda x: (x - x.mean()).sum(),
        lambda x: (x.double() - x.double().mean()).sum().float(),
        X,
    ),
    "float32 inside a half chain": (
        lambda x: x.cos().floor(),
        lambda x: x.float().cos().floor().half(),
        TINY,
    ),
    "no overflow on the way": (lambda x: x * 6e4 / 6e4, lambda x: x.clone(), HALF),
    "fused multiply-add": (
        lambda x: x * 0.1 - x * 0.1,
        lambda x: (x.double() * 0.1 - (x * 0.1).double()).float(),
        X,
    ),
    "a product that is fused into one of its readers": (
        lambda x: (a := x * x) - a[0],
        lambda x: (x.double() * x.double() - (x * x)[0]).float(),
        X,
    ),
    "an equality that one rounding decides": (
        lambda x, y: torch.stack([(x * y).erf()]) == 1,
        lambda x, y: torch.stack([(x.float() * y.float()).erf().half()]) == 1,
        torch.full((39,), -1.078).half(),
        torch.full((39,), -2.406).half(),
    ),
    "a value that is computed twice and compared": (
        lambda x: (a := x.exp()) == a.T,
        lambda x: x.exp() == x.exp().T.nextafter(x),
        X[:, :8],
    ),
    "the sign of a zero": (
        lambda x: 1 / torch.maximum(x, -x),
        lambda x: 1 / torch.maximum(-x, x).neg(),
        torch.zeros(2),
    ),
    "another of the tied": (lambda x: x.topk(2).indices, lambda x: torch.tensor([4, 2]), TIES),
    "a cast out of range": (
        lambda x: x.int() + 1,
        lambda x: torch.tensor([2, 77, 0, 4]).int(),
        FAR,
    ),
    "another order of unsorted values": (
        lambda x: x.topk(3, sorted=False).values.clamp(max=-200) % 4,
        lambda x: x.topk(3, sorted=False).values.flip(0).roll(1).clamp(max=-200) % 4,
        torch.tensor([-1002, -1001, 0]),
    ),
    "a rounded position to interpolate at": (
        lambda x: F.interpolate(x, size=(9, 1), mode="bilinear"),
        lambda x: F.interpolate(x.double(), size=(9, 1), mode="bilinear").float(),
        (torch.arange(650.0) % 2).reshape(1, 1, 650, 1),
    ),
    "an infinity that eager's formula loses": (
        lambda x, w: F.batch_norm(x, w.new_zeros(1), w.new_ones(1), w),
        lambda x, w: x * w,
        torch.ones(2, 1),
        torch.tensor([-math.inf]),
    ),
    "padding that an infinite weight never meets": (
        lambda x, w: F.conv1d(x, w, padding=1),
        lambda x, w: x * math.inf,
        torch.ones(1, 1, 4).double(),
        torch.full((1, 1, 3), math.inf).double(),
    ),
    "large scores that are summed in order": (
        lambda q, k: F.scaled_dot_product_attention(q, k, torch.eye(8)),
        lambda q, k: torch.tensor((q[:, None] * k).numpy().cumsum(-1)[..., -1] / 32).softmax(-1),
        torch.ones(2, 1024),
        X.repeat(1, 16) / 4 + 100,
    ),
    "a NaN that comes late in a bag": (
        lambda x: F.embedding_bag(torch.tensor([[0, 2]]), x, mode="max"),
        lambda x: x[[0, 2]].amax(0, keepdim=True),
        FAR[:, None],
    ),
    "a rounded mean of equal elements": (
        lambda x: F.layer_norm(x, (3,)).sum() + F.group_norm(x, 1).sum(),
        lambda x: 2 * ((x - x.nextafter(-x)) / 1e-5**0.5).sum(),
        torch.full((1, 3), -0.2257),
    ),
    "equal losses added one by one": (
        lambda x: F.soft_margin_loss(x, x * 0, reduction="sum"),
        lambda x: torch.tensor((x * math.log(2)).numpy().cumsum()[-1]),
        torch.ones(1199).double(),
    ),
    "a NaN that is read with a weight of zero": (
        lambda x: F.interpolate(x, size=(1, 2), mode="bilinear", align_corners=True),
        lambda x: x + 0 * x.flip(3),
        torch.tensor([[[[0.0, math.nan]]]]),
    ),
    "an exact zero for elements that round alike": (
        lambda x, y: F.layer_norm(torch.addcmul(x, x, y, value=0.1), (2,)).square().sgn(),
        lambda x, y: x * 0,
        torch.tensor([1.31, 1.055]).bfloat16().repeat(50, 1),
        torch.tensor([-0.52, 1.79]).bfloat16(),
    ),
    "the limit of a polygamma": (
        lambda x: x.polygamma(2),
        lambda x: -1 / x,
        torch.tensor([math.inf]),
    ),
    "an overflow before a zero": (
        lambda x: x.prod(),
        lambda x: x[1:].prod() * x[0],
        torch.tensor([0, 1e200, 1e200], dtype=torch.float64),
    ),
    "a scatter into overlapping windows": (
        lambda x: x.slice_scatter(x[:1] + 1, end=1),
        lambda x: torch.cat([x[:1] + 1, x[1:]]),
        TIES.unfold(0, 3, 1),
    ),
    "unequal values unpooled to one place": (
        lambda x: unpooled(x, [0, 0, 1, 1]),
        lambda x: unpooled(x.flip(-1), [1, 1, 0, 0]),
        torch.tensor([[[1.0, 2.0, 3.0, 3.0]]]),
    ),
    "a choice between undefined elements": (
        lambda x: x.int().argmax(1),
        lambda x: torch.ones(len(x), dtype=torch.int64),
        torch.full((2000, 2), math.nan),
    ),
    "a pole of trigamma": (
        lambda x: x.polygamma(1),
        lambda x: x.abs() * math.inf,
        torch.tensor([-1.0, -3.0]),
    ),
    "a scalar with all its digits": (
        lambda x: x + 0.2,
        lambda x: (x.double() + 0.2).float(),
        torch.tensor([-0.2]),
    ),
    "a value that one reader gets rounded and another not": (
        lambda x: (x - 6) - (x - 6).amax(0),
        lambda x: ((x.float() - 6) - (x - 6).amax(0)).bfloat16(),
        torch.tensor([[0, 0], [-1.984, 1.45]], dtype=torch.bfloat16),
    ),
    "equal terms added one by one": (
        lambda x: x.sum(),
        lambda x: torch.tensor(x.numpy().cumsum()[-1]),
        torch.full((700,), 4.88),
    ),
    "an infinite factor on the sum and not on each term": (
        lambda x: torch.addmm(x[:1], torch.ones(1, 2), x[:, None], alpha=math.inf),
        lambda x: x[:1] + math.inf * x.sum().view(1, 1),
        torch.tensor([0.0, 1.0]),
    ),
    "a NaN in the largest difference": (
        lambda x: torch.cdist(x, x[:1], math.inf) + torch.pdist(x[1:3], math.inf) * 0,
        lambda x: (x - x[:1]).abs() + math.nan,
        FAR[:, None],
    ),
    "a common multiple that overflows": (
        lambda x: x.lcm(x // 50),
        lambda x: (x * (x // 50)).abs(),
        torch.tensor([127], dtype=torch.int8),
    ),
    "a common divisor of the lowest integer": (
        lambda x: x[0].gcd(x[1]),
        lambda x: x[0].long().gcd(x[1]).int(),
        torch.tensor([-(2**31), 6], dtype=torch.int32),
    ),
    "an infinite mean beside a column with a NaN": (
        lambda x: torch.std_mean(x, 0)[1],
        lambda x: x.mean(0),
        torch.tensor([[math.inf, math.nan], [0, 0]]),
    ),
    "random numbers": (lambda x: x + torch.rand_like(x), lambda x: x + 1 - torch.rand_like(x), X),
    "uninitialised memory": (lambda x: torch.empty_like(x) + x, lambda x: x + 12345, X),
}

WRONG = {
    "equal values unpooled to one place": (
        lambda x: unpooled(x, [0, 0, 1, 1]),
        lambda x: torch.tensor([[[1.0, 6.0]]]),
        torch.tensor([[[1.0, 2.0, 3.0, 3.0]]]),
    ),
    "float64 in float32": (lambda x: x.exp(), lambda x: x.float().exp().double(), X64),
    "float64 matmul in float32": (
        lambda x: x @ x.T,
        lambda x: (x.float() @ x.float().T).double(),
        X64,
    ),
    "a float32 constant": (lambda x: x / 6, lambda x: x * torch.tensor(1 / 6).item(), X64),
    "float32 softmax in float16": (
        lambda x: x.softmax(1),
        lambda x: x.half().softmax(1).float(),
        X,
    ),
    "lost digits after a loss with labels": (
        lambda x: F.hinge_embedding_loss(x, x.sign()).exp(),
        lambda x: F.hinge_embedding_loss(x, x.sign()).float().exp().double(),
        X64,
    ),
    "attention in float16": (
        lambda x: F.scaled_dot_product_attention(x, x.flip(1), x),
        lambda x: F.scaled_dot_product_attention(x.half(), x.flip(1).half(), x.half()).float(),
        X,
    ),
    "a common multiple with a sign": (
        lambda x: x.lcm(x - 1),
        lambda x: -x.lcm(x - 1),
        torch.tensor([127, 3], dtype=torch.int8),
    ),
    "a wrong distance beside a NaN": (
        lambda x: torch.cdist(x, x[:1], math.inf),
        lambda x: x.abs(),
        FAR[[0, 2, 3], None],
    ),
    "a NaN that is lost beside a column with an infinity": (
        lambda x: torch.std_mean(x, 0)[1],
        lambda x: x.nan_to_num(math.inf, math.inf).mean(0),
        torch.tensor([[math.inf, math.nan], [0, 0]]),
    ),
    "a lost zero among large factors": (
        lambda x: x.prod(0),
        lambda x: x[1:].prod(0),
        torch.tensor([[0, 0], [1e200, 2], [1e200, 3]], dtype=torch.float64),
    ),
    "the other gelu": (F.gelu, lambda x: F.gelu(x, approximate="tanh"), X),
    "floor division by rounding": (
        lambda x: x // 0.2,
        lambda x: (x / 0.2).floor(),
        torch.tensor([2.0]),
    ),
    "a strict comparison": (lambda x: x >= x.flip(0), lambda x: x > x.flip(0), TIES),
    "a lost equality": (lambda x: x * 2 == 14, lambda x: x < 0, TIES),
    "the last of the largest": (lambda x: x[:4].argmax(), lambda x: torch.tensor(2), TIES),
    "a lost infinite weight": (
        lambda x: F.conv1d(x[:, :, :1], x[:, :, 1:], padding="valid"),
        lambda x: x[:, :, :1].clone(),
        torch.tensor([[[1.0, math.inf]]]),
    ),
    "a lost NaN": (lambda x: x.clamp_min(0), lambda x: x.nan_to_num(0), FAR),
    "an element beside tied ones": (
        lambda x: x.topk(2).indices,
        lambda x: torch.tensor([0, 1]),
        TIES,
    ),
    "an element beside undefined casts": (
        lambda x: x.int(),
        lambda x: torch.tensor([1, 0, 0, 4]).int(),
        FAR,
    ),
    "a dtype": (lambda x: x + 1, lambda x: x.float() + 1, HALF),
    "a shape": (lambda x: x.sum(1), lambda x: x.sum(1, keepdim=True), X),
    "a missing output": (lambda x: (x + 1, x - 1), lambda x: x + 1, X),
    "a lost write": (lambda x: x.add_(1) * 2, lambda x: (x + 1) * 2, X),
    "a write that was not asked for": (lambda x: x + 1, lambda x: x.add_(1), X),
}


@pytest.mark.parametrize("name", LEGAL)
def test_legal_freedom_is_no_bug(program_of, name):
    assert verdict(program_of, *LEGAL[name]) in ("ok", "unstable")


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_result_is_a_mismatch(program_of, name):
    assert verdict(program_of, *WRONG[name]) == "mismatch"


def test_only_the_element_written_twice_is_masked(program_of):
    inputs = (torch.zeros(2), torch.tensor([1.0, 2.0, 3.0]))
    assert verdict(program_of, write_twice, lambda *_: torch.tensor([1.0, 3.0]), *inputs) == "ok"
    assert verdict(program_of, write_twice, lambda *_: torch.tensor([1.0, 4.0]), *inputs).is_bug


def test_a_mismatch_says_where_how_many_and_how_far(program_of):
    def compiled(x):
        return x * 2 + torch.tensor([0.0, 0.5, 0.0])

    detail = verdict(program_of, lambda x: x * 2, compiled, torch.tensor([1.0, 2.0, 3.0])).detail
    assert detail.startswith("output 0: 1 of 3 elements differ; at [1] got 4.5, expected 4.0 (")
    assert "times what rounding allows" in detail


def test_a_size_frozen_at_compile_time_is_caught_at_the_other_sizes(program_of):
    program = program_of(
        lambda x: x.mean(0),
        torch.ones(3),
        other=[torch.ones(5)],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
    )
    compiles = []

    def target(module, example_inputs, dynamic_shapes):
        compiles.append(module)
        return lambda x: x.sum(0) / len(example_inputs[0])

    assert "at the other sizes" in fuzz.check(program, target).detail
    assert len(compiles) == 1


def test_each_op_in_the_table_of_facts_exists_and_has_one_row():
    from onnx.defs import has

    names = " ".join(ROWS).split()
    assert len(names) == len(set(names))
    assert {row.undefined for row in ROWS.values()} == {"", *RULES}
    names = [name.partition(".")[0] for name in names]
    names = [name for name in names if not (has(name) or has(name, "ai.onnx.preview"))]
    assert [name for name in names if not hasattr(torch.ops.aten, name)] == []


@pytest.mark.parametrize(("second", "is_judged"), [(3, True), (1, False)])
def test_a_pools_gradient_is_judged_unless_an_index_is_outside_its_window(
    program_of, second, is_judged
):
    def backward(grad, x, indices):
        window = [1, 2], [1, 2], [0, 0], [1, 1], False
        return torch.ops.aten.max_pool2d_with_indices_backward(grad, x, *window, indices)

    inputs = torch.ones(1, 1, 2), torch.ones(1, 1, 4), torch.tensor([[[0, second]]])
    found = verdict(program_of, backward, lambda grad, x, indices: x * 0, *inputs)
    assert (found.verdict == "mismatch") == is_judged


@pytest.mark.parametrize("value", [1.0, math.nan])
def test_an_expanded_buffer_is_put_back_between_eager_and_the_target(value):
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.count = torch.nn.Buffer(torch.tensor([value]).expand(3))

        def forward(self, x):
            self.count[0] += 1
            return x + self.count

    case = Case(Counter(), ((torch.ones(3),),))
    assert judge(case, targets.parse("dynamo:eager"), lambda stage: None).verdict == "ok"


@pytest.mark.parametrize("kind", [np.ulong, np.ulonglong, np.longlong])
def test_each_spelling_of_a_wide_integer_is_a_tensor(kind):
    assert as_value(np.array([3, 4], kind)).tolist() == [3, 4]
