"""Running totals and differences."""

from functools import partial

from compiler.ir import sizes
from compiler.ir.dtypes import BOOL, F32, F64, I64, DType
from compiler.ir.layout import narrow, reshape, select, wrap_dim
from compiler.ir.primitives import scan
from compiler.ir.value import Scalar, Value, full, iota, is_nan, where
from compiler.lowering.arithmetic import add, div, mul, sub
from compiler.lowering.movement import cat
from compiler.lowering.reductions import sum_
from compiler.lowering.registry import lowers, register


def running(combine: str, x: Value, dim: int, dtype: DType | None = None) -> Value:
    dtype = dtype or (x.dtype if x.dtype.is_float else I64)
    # As in eager, the running value is one size wider than the elements.
    wide = F32 if dtype.is_half else F64 if dtype.is_float else I64
    return scan(combine, x.to(dtype).to(wide), wrap_dim(dim, x.rank)).to(dtype)


def _running_extreme(combine: str, x: Value, dim: int) -> tuple[Value, Value]:
    """The last of equal extremes wins."""
    if x.rank == 0:
        return x, full((), 0, I64)
    dim = wrap_dim(dim, x.rank)
    best = scan(combine, x, dim)
    return best, scan("max", where(x.eq(best) | is_nan(x), iota(x.shape, dim), 0), dim)


def _neighbours(x: Value, dim: int) -> tuple[Value, Value]:
    dim = wrap_dim(dim, x.rank)
    length = sizes.maximum(x.shape[dim] - 1, 0)
    return narrow(x, dim, 1, length), narrow(x, dim, 0, length)


@lowers("diff")
def diff(x: Value, order: int, dim: int, prepend: Value | None, append: Value | None) -> Value:
    if order == 0:
        return x
    x = cat([piece for piece in (prepend, x, append) if piece is not None], dim)
    for _ in range(order):
        later, earlier = _neighbours(x, dim)
        x = later ^ earlier if x.dtype is BOOL else sub(later, earlier)
    return x


def _trapezoids(y: Value, x: Value | None, dx: Scalar, dim: int) -> Value:
    """Twice the area of each."""
    heights = add(*_neighbours(y, dim))
    if x is None:
        return mul(heights, dx)
    dim = wrap_dim(dim, y.rank)
    if x.rank == 1:
        x = reshape(x, [x.numel if d == dim else 1 for d in range(y.rank)])
    return mul(heights, sub(*_neighbours(x, dim - y.rank)))


@lowers("trapezoid trapz")
def trapezoid(y: Value, x: Value | None = None, dx: Scalar = 1, dim: int = -1) -> Value:
    dim = wrap_dim(dim, y.rank)
    if y.shape[dim] == 0:
        return sum_(y, dim).to(y.dtype)
    if x is None:
        # Eager's formula, which differs from the next where integers wrap or an end is infinite.
        ends = add(select(y, dim, 0), select(y, dim, y.shape[dim] - 1))
        return mul(sub(sum_(y, dim), mul(ends, 0.5)), dx)
    return div(sum_(_trapezoids(y, x, dx, dim), dim - y.rank), 2.0)


@lowers("cumulative_trapezoid")
def cumulative_trapezoid(y: Value, x: Value | None = None, dx: Scalar = 1, dim: int = -1) -> Value:
    return div(running("add", _trapezoids(y, x, dx, dim), wrap_dim(dim, y.rank) - y.rank), 2.0)


register(
    {
        "cumsum": partial(running, "add"),
        "cumprod": partial(running, "mul"),
        "logcumsumexp": partial(running, "logaddexp"),
        "cummax": partial(_running_extreme, "max"),
        "cummin": partial(_running_extreme, "min"),
    }
)
