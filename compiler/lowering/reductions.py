"""Reductions. With `keepdim`, the helpers here leave reduced dims at size 1."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import BOOL, EPSILON, F64, I64, U8, DType
from compiler.ir.layout import drop_dims, flatten, reshape
from compiler.ir.primitives import reduce
from compiler.ir.sizes import Size
from compiler.ir.value import Scalar, Value, apply, full, iota, is_nan, where
from compiler.lowering.arithmetic import power, sub
from compiler.lowering.logic import is_infinite
from compiler.lowering.promotion import float_type, for_arithmetic
from compiler.lowering.registry import lowers, register
from compiler.lowering.views import diagonal, wrap_dims

Dims: TypeAlias = int | Sequence[int] | None


def reduced_dims(x: Value, dims: Dims) -> list[int]:
    """No dims means all of them."""
    chosen = [] if dims is None else wrap_dims(dims, x.rank)
    return chosen if chosen and x.rank else list(range(x.rank))


def count_of(x: Value, dims: Sequence[int]) -> Size:
    return sizes.product(x.shape[dim] for dim in dims)


def finish(x: Value, dims: Sequence[int], keepdim: bool) -> Value:
    return x if keepdim else drop_dims(x, dims)


def average(x: Value, dims: Sequence[int]) -> Value:
    return reduce("add", x, dims) / count_of(x, dims)


def _accumulate(
    combine: str, x: Value, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None
) -> Value:
    dtype = dtype or (x.dtype if x.dtype.is_float else I64)
    dims = reduced_dims(x, dim)
    if dtype is BOOL:
        return finish(reduce("max" if combine == "add" else "min", x.to(BOOL), dims), dims, keepdim)
    return finish(reduce(combine, for_arithmetic(x, dtype), dims), dims, keepdim).to(dtype)


sum_ = lowers("sum")(partial(_accumulate, "add"))
prod = lowers("prod")(partial(_accumulate, "mul"))


@lowers("mean")
def mean(x: Value, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None) -> Value:
    dtype, dims = dtype or x.dtype, reduced_dims(x, dim)
    return finish(average(x.to(dtype.compute), dims), dims, keepdim).to(dtype)


@lowers("nansum")
def nansum(x: Value, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None) -> Value:
    return sum_(where(is_nan(x), 0, x), dim, keepdim, dtype)


@lowers("nanmean")
def nanmean(x: Value, dim: Dims = None, keepdim: bool = False, dtype: DType | None = None) -> Value:
    total = nansum(x, dim, keepdim, dtype)
    count = for_arithmetic(sum_(~is_nan(x), dim, keepdim), total.dtype)
    return (total.widened() / count).to(total.dtype)


def _nonempty(x: Value, dims: Sequence[int]) -> None:
    require(sizes.at_least(count_of(x, dims), 1), "an empty dim has no largest or smallest element")


def extreme(combine: str, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    dims = reduced_dims(x, dim)
    _nonempty(x, dims)
    return finish(reduce(combine, x, dims), dims, keepdim)


def first_where(condition: Value, dim: int) -> Value:
    last = condition.shape[dim] - 1
    return reduce("min", where(condition, iota(condition.shape, dim), last), [dim])


def extreme_with_index(
    combine: str, x: Value, dim: int, keepdim: bool = False
) -> tuple[Value, Value]:
    """The first of equal extremes wins, and NaN beats every number."""
    dims = reduced_dims(x, dim)
    if not dims:
        return x, full((), 0, I64)
    best = extreme(combine, x, dims, keepdim=True)
    index = first_where(x.eq(best) | is_nan(x), dims[0])
    return finish(best, dims, keepdim), finish(index, dims, keepdim)


def _index_of_extreme(combine: str, x: Value, dim: int | None, keepdim: bool) -> Value:
    if dim is None:
        index = extreme_with_index(combine, flatten(x), 0)[1]
        return reshape(index, (1,) * x.rank * keepdim)
    return extreme_with_index(combine, x, dim, keepdim)[1]


def _truth(combine: str, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    # Here alone, an empty list means no dims.
    dims = [] if isinstance(dim, Sequence) and not dim else reduced_dims(x, dim)
    result = finish(reduce(combine, x.to(BOOL), dims), dims, keepdim)
    return result.to(U8) if x.dtype is U8 else result


def _average_in_range(x: Value, dims: Sequence[int]) -> Value:
    """Eager's running mean cannot overflow. This scale is exact, down to the smallest normal."""
    scale = EPSILON[x.dtype]
    return average(x * scale, dims) * (1 / scale)


def centered(x: Value, dims: Sequence[int]) -> tuple[Value, Value]:
    """`x` less its mean, and the mean."""
    center = _average_in_range(x, dims)
    # The mean is rounded, which matters when the elements are close. This takes that error out.
    rough = x - center
    return rough - _average_in_range(rough, dims), center


def moments(x: Value, dims: Sequence[int], correction: Scalar = 0) -> tuple[Value, Value]:
    """The variance and the mean."""
    deviation, center = centered(x, dims)
    count = full((), count_of(x, dims), x.dtype)
    freedom = apply("max", count - correction, 0)
    if isinstance(correction, int | float) and correction < 0:
        freedom = where(count > 0, freedom, 0)
    return reduce("add", deviation * deviation, dims) / freedom, center


def _spread(
    root: bool,
    with_mean: bool,
    x: Value,
    dim: Dims = None,
    correction: Scalar | None = None,
    keepdim: bool = False,
) -> Value | list[Value]:
    """Older overloads pass `unbiased` for `correction`, which means the same as a number."""
    if isinstance(dim, bool):
        dim, correction = None, dim
    dims = reduced_dims(x, dim)
    variance, center = moments(x.to(F64), dims, 1 if correction is None else correction)
    spread = apply("sqrt", variance) if root else variance
    results = [finish(each, dims, keepdim).to(x.dtype) for each in (spread, center)]
    return results if with_mean else results[0]


@lowers("logsumexp special_logsumexp")
def logsumexp(x: Value, dim: Dims, keepdim: bool = False) -> Value:
    dtype, dims = float_type(x), reduced_dims(x, dim)
    wide = for_arithmetic(x, dtype)
    peak = reduce("max", wide, dims)
    shift = where(is_infinite(peak), 0, peak)
    total = reduce("add", apply("exp", wide - shift), dims)
    return finish(apply("log", total) + shift, dims, keepdim).to(dtype)


def p_norm(x: Value, order: float, dims: Sequence[int]) -> Value:
    if order == 0:
        return reduce("add", x.ne(0).to(x.dtype), dims)
    if math.isinf(order):
        return apply("max", reduce("max" if order > 0 else "min", abs(x), dims), 0)
    total = reduce("add", power(abs(x), order), dims)
    return apply("sqrt", total) if order == 2 else power(total, 1 / order)


@lowers("linalg_vector_norm norm")
def vector_norm(
    x: Value,
    order: float | None = 2,
    dim: Dims | DType = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Value:
    assert not isinstance(dim, DType)
    dtype, dims = dtype or x.dtype, reduced_dims(x, dim)
    wide, order = for_arithmetic(x, dtype), 2 if order is None else order
    # Eager takes the norm of one element without raising it to a power, which could overflow.
    single = order != 0 and count_of(x, dims) == 1
    return finish(abs(wide) if single else p_norm(wide, order, dims), dims, keepdim).to(dtype)


@lowers("linalg_matrix_norm")
def matrix_norm(
    x: Value, order: float | str, dim: Sequence[int], keepdim: bool, dtype: DType | None = None
) -> Value:
    if order == "fro":
        return vector_norm(x, 2, dim, keepdim, dtype)
    if isinstance(order, str) or abs(order) == 2:
        raise UnsupportedError("a norm of singular values")
    dims = wrap_dims(dim, x.rank)
    summed, compared = dims if abs(order) == 1 else dims[::-1]
    totals = vector_norm(x, 1, summed, True, dtype)
    best = apply("max", reduce("max" if order > 0 else "min", totals, [compared]), 0)
    return finish(best, dims, keepdim)


@lowers("linalg_norm")
def linalg_norm(
    x: Value,
    order: float | str | None,
    dim: Sequence[int] | None,
    keepdim: bool,
    dtype: DType | None,
) -> Value:
    dims = reduced_dims(x, dim)
    if order is not None and len(dims) == 2:
        return matrix_norm(x, order, dims, keepdim, dtype)
    return vector_norm(x, None if isinstance(order, str) else order, dims, keepdim, dtype)


@lowers("sum_to_size")
def sum_to_size(x: Value, shape: Sequence[Size]) -> Value:
    extra = x.rank - len(shape)
    dims = [d for d in range(x.rank) if d < extra or (shape[d - extra] == 1 and x.shape[d] != 1)]
    return reshape(sum_(x, dims, True), shape) if dims or not shape else x


register(
    {
        "amax max.default": partial(extreme, "max"),
        "amin min.default": partial(extreme, "min"),
        "aminmax": lambda x, dim=None, keepdim=False: [
            extreme(combine, x, dim, keepdim) for combine in ("min", "max")
        ],
        "max.dim": partial(extreme_with_index, "max"),
        "min.dim": partial(extreme_with_index, "min"),
        "var": partial(_spread, False, False),
        "std": partial(_spread, True, False),
        "var_mean": partial(_spread, False, True),
        "std_mean": partial(_spread, True, True),
        "argmax": partial(_index_of_extreme, "max"),
        "argmin": partial(_index_of_extreme, "min"),
        "any": partial(_truth, "max"),
        "all": partial(_truth, "min"),
        "count_nonzero": lambda x, dim=None: sum_(x.to(BOOL), dim),
        "frobenius_norm": lambda x, dim, keepdim=False: vector_norm(x, 2, dim, keepdim),
        "dist": lambda a, b, order=2: vector_norm(sub(a, b), order),
        "trace": lambda x: sum_(diagonal(x)),
    }
)
