"""Promotion, autocast, aliasing and data-dependent sizes, which the compiler works out itself."""

import itertools

import pytest
import torch
from torch.export import Dim
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

import compiler
from compiler.ir.value import full
from compiler.lowering import autocast
from compiler.lowering.promotion import result_type
from compiler.runtime.tensors import TORCH_DTYPES, own_dtype

aten = torch.ops.aten
REAL = [d for d in TORCH_DTYPES.values() if d not in (torch.uint16, torch.uint32, torch.uint64)]


def test_promotion_agrees_with_pytorch_for_tensors_scalars_and_numbers():
    tensors = [torch.ones(shape, dtype=dtype) for dtype in REAL for shape in ((), (2,))]

    def ours(x):
        return full(x.shape, 1, own_dtype(x.dtype)) if isinstance(x, torch.Tensor) else x

    for a, b in itertools.product(tensors, [*tensors, True, 2, 2.5]):
        assert TORCH_DTYPES[result_type(ours(a), ours(b))] == torch.result_type(a, b)


def test_the_autocast_tables_name_only_operators_that_pytorch_autocasts():
    everything = torch._C._dispatch_get_all_op_names()
    cast = {
        name.removeprefix("aten::").partition(".")[0]
        for name in everything
        if torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCPU")
    }
    assert cast >= autocast.LOWER_PRECISION | autocast.FULL_PRECISION | autocast.WIDEST


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_autocast_lowers_products_and_widens_losses(half, agrees):
    def function(x, w):
        with torch.autocast("cpu", dtype=half):
            y = F.linear(x, w)
            return y, F.mse_loss(y, y * 2), torch.einsum("ij,kj->ik", x, w), x.double() @ w.double()

    inputs = torch.randint(-3, 4, (4, 4)).float(), torch.randint(-3, 4, (4, 4)).float()
    agrees(function, inputs)


def shift_rows(x):
    x[2:] = x[:-2].clone()
    return x


def write_through_nested_views(x):
    y = x * 2
    corner = y.t()[1:, ::2]
    corner.add_(100)
    y.diagonal().zero_()
    return corner, y


def reshape_that_shares(x):
    y = x + 1
    y.reshape(-1)[::3] = 0
    return y


def reshape_that_copies(x):
    y = x.t() + 1
    y.reshape(-1)[::3] = 0
    y.contiguous().neg_()
    return y


def read_before_and_after_a_write(x):
    before = x + 1
    x.mul_(2)
    x[x > 9] = -1
    return before, x + 1


@pytest.mark.parametrize(
    "function",
    [
        shift_rows,
        write_through_nested_views,
        reshape_that_shares,
        reshape_that_copies,
        read_before_and_after_a_write,
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_writes_show_through_exactly_the_views_that_share_memory(function, transposed, agrees):
    x = torch.arange(30.0).reshape(5, 6)
    agrees(function, (x.t() if transposed else x,), checked=True)


def test_a_buffer_that_the_model_writes_keeps_its_state():
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x):
            return x * self.calls.add_(1)

    model, x = Counter(), torch.ones(2)
    compiled = compiler.compile(model, (x,))
    assert [compiled(x)[0].item() for _ in range(3)] == [1, 2, 3]
    assert model.calls.item() == 3


def test_an_output_never_shares_memory_with_another_or_with_an_input():
    x = torch.ones(3)
    outputs = compiler.compile(lambda x: (x.clone(), x + 1, x + 1), (x,))(x)
    assert len({tensor.data_ptr() for tensor in (x, *outputs)}) == 4


def test_sizes_that_depend_on_the_data_may_be_anything_down_to_zero(agrees):
    def function(x):
        chosen = x[x > 0]
        return chosen * 2, chosen.sum(), x.nonzero(), torch.cat([chosen, x.flatten()])

    calls = [(torch.randn(3, 4),), (torch.zeros(3, 4),), (torch.ones(3, 4),)]
    assert agrees(function, *calls, checked=True).compilations == 1


def test_strided_inputs_are_read_where_they_lie(agrees):
    base = torch.randn(8, 12)
    layouts = [
        base[:4, :6].contiguous(),
        base[::2, ::2],
        base[:6, :4].t(),
        base[0, :6].expand(4, 6),
    ]
    agrees(
        lambda x: (x.sum(1), x.t() @ x, x.sort(0).values), *[(x,) for x in layouts], checked=True
    )


def test_a_slice_to_the_largest_int64_keeps_the_whole_dim(agrees):
    def function(x):
        return torch.ops.aten.slice(x, 0, 1, 2**63 - 1) + 1

    agrees(function, (torch.randn(4),), (torch.randn(9),), dynamic_shapes=({0: Dim.DYNAMIC},))


def test_pytorch_only_allocates_while_compiling_and_running():
    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.add(op)
            return op(*args, **(kwargs or {}))

    seen, x = set(), torch.randn(4, 6)
    model = torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.LayerNorm(5), torch.nn.Softmax(1))
    program = torch.export.export(model, (x.t().contiguous().t(),))
    with Record():
        compiler.compile(program, (x,))(x)
    assert seen == {torch.ops.aten.empty.memory_format}


def test_an_in_place_op_whose_twin_takes_its_tensor_last(agrees):
    agrees(lambda x: (x + 1).polygamma_(1), (torch.rand(3),))


def test_a_product_of_narrow_integers_over_a_broadcast_dim(agrees):
    inputs = torch.ones(2, 2, dtype=torch.int32), torch.ones(2, 1, 1, dtype=torch.int32)
    agrees(lambda x, y: torch.tensordot(x, y, ([0, 1], [1, 0])), inputs)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.nn.functional.cross_entropy(x, x, label_smoothing=-1),
        lambda x: x[:0].var(correction=-1),
        lambda x: torch.trapezoid(x[:0].long(), x[:0].long()),
        lambda x: torch.nn.functional.cross_entropy(x, x.double() / 3, label_smoothing=0.1),
        lambda x: torch.hinge_embedding_loss(x, (x * 340).to(torch.uint8)),
        lambda x: torch.nn.functional.cross_entropy(x[:0], x[:0]),
        lambda x: torch.linalg.vecdot(x, x, dim=1),
        lambda x: torch.einsum("ab,ca->", *[(x * 8).int().expand(2, 2)] * 2),
        lambda x: torch.arange(0.0, -8.5, -4.0, dtype=torch.int64),
        lambda x: torch.arange(0.5, 7, 1.5, dtype=torch.int32),
        lambda x: torch.nn.functional.adaptive_avg_pool2d(x[None, None, :0], 1),
    ],
)
def test_odd_arguments_mean_what_they_do_in_eager(function, agrees):
    agrees(function, (torch.tensor([0.25, 0.75]),))


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: aten.relu.default(x), torch.bool),
        (lambda x: aten.div.Tensor_mode(x, x, rounding_mode="trunc"), torch.bool),
        (lambda x: aten.index_add.default(x, 0, x, x), torch.float32),
        (
            lambda x: aten.addmv.default(
                x, aten.diag.default(aten.sin.default(x)), aten.sin.default(x)
            ),
            torch.int64,
        ),
        (lambda x: aten.lerp.Scalar(aten.sin.default(x), x, 0.5), torch.int32),
        (lambda x: aten.meshgrid.indexing([x, aten.sin.default(x)], indexing="ij"), torch.int32),
        (lambda x: aten.kl_div.default(x, aten.sin.default(x)), torch.int32),
        (lambda x: aten.cdist.default(*[aten.diag.default(x)] * 2), torch.float16),
        (lambda x: aten.threshold.default(x, -0.5, 1), torch.uint8),
        (lambda x: aten.round.decimals(x, decimals=0), torch.int64),
        (lambda x: aten.dropout.default(x, -1.0, False), torch.float32),
        (lambda x: aten.scatter_reduce.two(x, 0, x.long(), x, "mean"), torch.bool),
        (lambda x: aten.new_full.default(x, [1], -0.5), torch.uint8),
    ],
)
def test_what_eager_rejects_is_rejected(function, dtype):
    x = torch.ones(2, dtype=dtype)
    with pytest.raises(RuntimeError):
        function(x)
    with pytest.raises(compiler.UnsupportedError):
        compiler.compile(torch.fx.symbolic_trace(function), (x,))


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("dims", [2, 3])
def test_a_position_that_is_not_finite_is_sampled_as_in_eager(dims, padding, agrees):
    image = torch.arange(3.0**dims).reshape(1, 1, *[3] * dims)
    grid = torch.full((1, *[1] * (dims - 1), 3, dims), 0.25)
    grid[..., 0] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    agrees(lambda x, y: torch.grid_sampler(x, y, 0, padding, True), (image, grid))


def test_a_tensor_to_fill_with_must_fit():
    def fill(x, value):
        return x.masked_fill(x > 0, value)

    x = torch.ones(2, dtype=torch.uint8)
    compiled = compiler.compile(fill, (x, torch.tensor(3.0)))
    assert compiled(x, torch.tensor(3.0)).tolist() == [3, 3]
    for function in (fill, compiled):
        with pytest.raises(RuntimeError):
            function(x, torch.tensor(-3.0))
