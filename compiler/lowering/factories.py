"""Operators that make tensors from sizes and numbers."""

import math
from collections.abc import Sequence

from compiler.ir import sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import F32, F64, I64, DType
from compiler.ir.layout import reshape
from compiler.ir.sizes import Expr, Size
from compiler.ir.value import Operand, Scalar, Value, apply, full, iota, where
from compiler.lowering.indexing import nonzero
from compiler.lowering.movement import above_diagonal
from compiler.lowering.promotion import as_tensor, result_type
from compiler.lowering.registry import lowers, register
from compiler.lowering.views import transpose


@lowers("full")
def full_(shape: Sequence[Size], fill: Scalar, dtype: DType | None = None) -> Value:
    for size in shape:
        require(sizes.at_least(size, 0), "a size is negative")
    return full(shape, fill, dtype or result_type(fill))


# Uninitialised memory may hold anything, so `empty` may as well be zeros.
for _kinds, _fill in ((("zeros", "empty"), 0), (("ones",), 1)):
    for _kind in _kinds:
        register(
            {
                _kind: lambda shape, dtype=None, *, n=_fill: full_(shape, n, dtype or F32),
                f"{_kind}_like": lambda x, dtype=None, *, n=_fill: full(
                    x.shape, n, dtype or x.dtype
                ),
                f"new_{_kind}": (
                    lambda x, shape, dtype=None, *, n=_fill: full_(shape, n, dtype or x.dtype)
                ),
            }
        )


@lowers("arange.start arange.start_step")
def arange(start: Scalar, end: Scalar, step: Scalar = 1, dtype: DType | None = None) -> Value:
    dtype = dtype or result_type(start, end, step, 0)
    if dtype is I64:
        start, end, step = (int(x) if isinstance(x, float) else x for x in (start, end, step))
    if isinstance(start, float) or isinstance(end, float) or isinstance(step, float):
        first, last, by = (int(x) if isinstance(x, Expr) else x for x in (start, end, step))
        length: Size = math.ceil((last - first) / by)
    else:
        distance, stride = (end - start, step) if step > 0 else (start - end, -step)
        length = (distance + stride - 1) // stride
    require(sizes.at_least(length, 0), "the bounds of arange disagree with its step")
    wide = F64 if dtype.is_float else I64
    if not dtype.is_float:
        start, step = (int(x) if isinstance(x, float) else x for x in (start, step))
    return (iota((length,), 0).to(wide) * step + start).to(dtype)


@lowers("linspace")
def linspace(start: Operand, end: Operand, steps: Size, dtype: DType | None = None) -> Value:
    dtype = dtype or F32
    first, last = (as_tensor(x, dtype).to(F64) for x in (start, end))
    return _evenly_spaced(first, last, steps).to(dtype)


def _evenly_spaced(first: Value, last: Value, steps: Size) -> Value:
    """Counts from the nearer end, so that both ends are exact."""
    first, last, at = reshape(first, ()), reshape(last, ()), iota((steps,), 0)
    step = (last - first) / sizes.maximum(steps - 1, 1)
    rising, falling = first + step * at.to(F64), last - step * (steps - 1 - at).to(F64)
    return where(at < sizes.maximum(steps // 2, 1), rising, falling)


@lowers("logspace")
def logspace(
    start: Operand, end: Operand, steps: Size, base: float = 10.0, dtype: DType | None = None
) -> Value:
    dtype = dtype or F32
    first, last = (as_tensor(x, dtype).to(F64) for x in (start, end))
    return apply("pow", base, _evenly_spaced(first, last, steps)).to(dtype)


@lowers("eye.m")
def eye(rows: Size, columns: Size, dtype: DType | None = None) -> Value:
    return above_diagonal(rows, columns).eq(0).to(dtype or F32)


def triangle(side: str, rows: Size, columns: Size, offset: int) -> Value:
    distance = above_diagonal(rows, columns)
    lengths = (min(max(row + offset + (side == "le"), 0), int(columns)) for row in range(rows))
    count = sum(n if side == "le" else int(columns) - n for n in lengths)
    return transpose(
        nonzero(distance <= offset if side == "le" else distance >= offset, count), 0, 1
    )


register(
    {
        "full_like": lambda x, fill, dtype=None: full(x.shape, fill, dtype or x.dtype),
        "new_full": lambda x, shape, fill, dtype=None: full_(shape, fill, dtype or x.dtype),
        "scalar_tensor": lambda number, dtype=None: full((), number, dtype or F32),
        "arange.default": lambda end, dtype=None: arange(0, end, 1, dtype),
        "eye.default": lambda n, dtype=None: eye(n, n, dtype),
        "tril_indices": lambda *args, dtype=None: triangle("le", *args).to(dtype or I64),
        "triu_indices": lambda *args, dtype=None: triangle("ge", *args).to(dtype or I64),
    }
)
