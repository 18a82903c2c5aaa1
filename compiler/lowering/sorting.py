"""Sorting, order statistics, searching and counting."""

from collections.abc import Callable
from functools import partial

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import F32, F64, I32, I64, U64
from compiler.ir.layout import flatten, move_dim, narrow, reshape, unsqueeze, wrap_dim
from compiler.ir.primitives import argsort, fail_if, measure, reduce, scan, scatter
from compiler.ir.sizes import Size
from compiler.ir.value import Operand, Value, apply, bitcast, full, iota, is_nan, where
from compiler.lowering.arithmetic import lerp
from compiler.lowering.indexing import masked_select, take_along
from compiler.lowering.promotion import as_tensor, promoted
from compiler.lowering.reductions import extreme_with_index, finish, first_where, reduced_dims, sum_
from compiler.lowering.registry import lowers, register


def _keys(x: Value) -> Value:
    """Integers in the order of `x`, with the two zeros equal and NaN last."""
    if not x.dtype.is_float:
        return x.to(I64) ^ I64.lowest if x.dtype is U64 else x.to(I64)
    bits = bitcast(x.to(F64) + 0.0, I64)
    return where(is_nan(x), I64.highest, where(bits < 0, bits ^ I64.highest, bits))


@lowers("sort")
def sort(
    x: Value, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> tuple[Value, Value]:
    if x.rank == 0:
        return x, full((), 0, I64)
    dim, last = wrap_dim(dim, x.rank), x.rank - 1
    keys = ~_keys(x) if descending else _keys(x)
    order = move_dim(argsort(move_dim(keys, dim, last)), last, dim)
    return take_along(x, dim, order), order


@lowers("topk")
def topk(x: Value, k: Size, dim: int, largest: bool, in_order: bool = True) -> list[Value]:
    if x.rank == 0:
        return list(sort(x))
    dim = wrap_dim(dim, x.rank)
    require(sizes.at_least(x.shape[dim], k), "topk asks for more elements than there are")
    return [narrow(result, dim, 0, k) for result in sort(x, dim, largest)]


def _ranked(
    rank_of: Callable[[Value, int], Value], x: Value, dim: int = -1, keepdim: bool = False
) -> list[Value]:
    """The element at a rank that is computed from the sorted values, and its index."""
    if x.rank == 0:
        return list(sort(x))
    dim = wrap_dim(dim, x.rank)
    require(sizes.at_least(x.shape[dim], 1), "an empty dim has no order statistics")
    values, order = sort(x, dim)
    rank = rank_of(values, dim)
    return [finish(take_along(y, dim, rank), [dim], keepdim) for y in (values, order)]


def _numbers(values: Value, dim: int) -> Value:
    return reduce("add", (~is_nan(values)).to(I64), [dim])


def _median_rank(values: Value, dim: int) -> Value:
    """Any NaN makes the median the first NaN."""
    count = _numbers(values, dim)
    return where(count < values.shape[dim], count, (values.shape[dim] - 1) // 2)


def _nanmedian_rank(values: Value, dim: int) -> Value:
    return (_numbers(values, dim) - 1) / 2


def _starts_a_run(values: Value, dim: int) -> Value:
    at = iota(values.shape, dim)
    return at.eq(0) | values.ne(take_along(values, dim, at - 1))


def _mode_rank(values: Value, dim: int) -> Value:
    at = iota(values.shape, dim)
    run = at - scan("max", where(_starts_a_run(values, dim), at, 0), dim)
    return extreme_with_index("max", run, dim, keepdim=True)[1]


@lowers("kthvalue")
def kthvalue(x: Value, k: Size, dim: int = -1, keepdim: bool = False) -> list[Value]:
    size = x.shape[wrap_dim(dim, x.rank)] if x.rank else 1
    require(sizes.at_least(size, k), "kthvalue asks for more elements than there are")
    return _ranked(lambda v, d: first_where(iota(v.shape, d).eq(k - 1), d), x, dim, keepdim)


def _of_everything(rank_of: Callable[[Value, int], Value], x: Value) -> Value:
    if x.numel == 0:
        return full((), float("nan"), x.dtype)
    return _ranked(rank_of, flatten(x))[0]


def _quantile(
    skip_nan: bool, x: Value, q: Operand, dim: int | None, keepdim: bool, interpolation: str
) -> Value:
    dims = reduced_dims(x, dim)
    shape = finish(reduce("max", x, dims), dims, keepdim).shape
    fractions = as_tensor(q, x.dtype)
    fail_if(~((fractions >= 0) & (fractions <= 1)), ValueError, "a quantile lies outside [0, 1]")
    rows = flatten(x) if dim is None or not dims else move_dim(x, dims[0], x.rank - 1)
    last, values = rows.rank - 1, sort(rows)[0]
    require(sizes.at_least(rows.shape[-1], 1), "an empty dim has no quantiles")
    count = _numbers(values, last)
    ranks = flatten(fractions) * apply("max", count - 1, 0).to(x.dtype)
    if not skip_nan:
        ranks = where(count < rows.shape[-1], rows.shape[-1] - 1, ranks)
    rounding = {"higher": "ceil", "nearest": "round"}.get(interpolation, "floor")
    result = take_along(values, last, apply(rounding, ranks).to(I64))
    if interpolation in ("linear", "midpoint"):
        above = take_along(values, last, apply("ceil", ranks).to(I64))
        weight = ranks - apply("floor", ranks) if interpolation == "linear" else 0.5
        result = lerp(result, above, weight)
    return reshape(move_dim(result, last, 0), (*fractions.shape, *shape))


@lowers("histc")
def histc(x: Value, bins: Size, low: float, high: float) -> Value:
    data = flatten(x).widened()
    first, last = full((1,), low, data.dtype), full((1,), high, data.dtype)
    if low == high and x.numel != 0:
        first, last = reduce("min", data, [0]), reduce("max", data, [0])
    margin = first.eq(last).to(data.dtype)
    first, last = first - margin, last + margin
    place = apply("min", ((data - first) * bins / (last - first)).to(I64), bins - 1)
    counted = ((data >= first) & (data <= last)).to(I64)
    return scatter(full((bins,), 0, I64), counted, [place], "add").to(x.dtype)


@lowers("searchsorted")
def searchsorted(
    boundaries: Value,
    x: Operand,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Value | None = None,
) -> Value:
    """A binary search for a known length, and a count of smaller boundaries otherwise."""
    last = boundaries.rank - 1
    if sorter is not None:
        boundaries = take_along(boundaries, last, sorter)
    boundaries, wanted = promoted([boundaries, x])
    queries, length = wanted if last else flatten(wanted), boundaries.shape[-1]

    def lies_before(boundary: Value, query: Value) -> Value:
        return ~(boundary > query) if right or side == "right" else ~(boundary >= query)

    if isinstance(length, int):
        low, high = full(queries.shape, 0, I64), full(queries.shape, length, I64)
        for _ in range(length.bit_length()):
            middle = apply("shr", low + high, 1)
            after = lies_before(take_along(boundaries, last, middle), queries) & (low < high)
            low, high = where(after, middle + 1, low), where(after, high, middle)
    else:
        low = sum_(lies_before(unsqueeze(boundaries, last), unsqueeze(queries, last + 1)), -1)
    return reshape(low, wanted.shape).to(I32 if out_int32 else I64)


@lowers("bincount")
def bincount(x: Value, weights: Value | None = None, minlength: Size = 0) -> Value:
    bins = x.to(I64)
    fail_if(bins < 0, IndexError, "bincount of a negative number")
    length = measure(apply("max", apply("max", reduce("max", bins, [0]), -1) + 1, minlength))
    if weights is None or x.numel == 0:
        amounts = full(x.shape, 1, I64)
    else:
        amounts = weights.to(F32 if weights.dtype is F32 else F64)
    return scatter(full((length,), 0, amounts.dtype), amounts, [bins], "add")


def _distinct(
    values: Value, order: Value, shape: sizes.Shape, inverse: bool, counts: bool
) -> list[Value]:
    starts = _starts_a_run(values, 0)
    kept, group = masked_select(values, starts), scan("add", starts.to(I64), 0) - 1
    nothing, ones = full((0,), 0, I64), full(values.shape, 1, I64)
    return [
        kept,
        reshape(scatter(ones, group, [order]), shape) if inverse else nothing,
        scatter(full(kept.shape, 0, I64), ones, [group], "add") if counts else nothing,
    ]


@lowers("_unique2")
def unique(x: Value, in_order: bool, inverse: bool, counts: bool) -> list[Value]:
    return _distinct(*sort(flatten(x)), x.shape, inverse or counts, counts)


@lowers("unique_consecutive")
def unique_consecutive(x: Value, inverse: bool, counts: bool, dim: int | None) -> list[Value]:
    if dim is not None:
        raise UnsupportedError("unique slices")
    return _distinct(flatten(x), iota((x.numel,), 0), x.shape, inverse, counts)


register(
    {
        "argsort": lambda *args, **kwargs: sort(*args, **kwargs)[1],
        "msort": lambda x: sort(x, 0)[0],
        "median.dim": partial(_ranked, _median_rank),
        "nanmedian.dim": partial(_ranked, _nanmedian_rank),
        "median.default": partial(_of_everything, _median_rank),
        "nanmedian.default": partial(_of_everything, _nanmedian_rank),
        "quantile": partial(_quantile, False),
        "nanquantile": partial(_quantile, True),
        "mode": partial(_ranked, _mode_rank),
        "bucketize": lambda x, boundaries, **how: searchsorted(boundaries, x, **how),
    }
)
