"""The rules that every graph obeys. They are checked after the frontend and after each pass."""

from collections.abc import Callable

from compiler.errors import InternalError
from compiler.ir import sizes
from compiler.ir.dtypes import BOOL, I64, DType
from compiler.ir.graph import STORED, Graph, formulas_of
from compiler.ir.layout import replaced
from compiler.ir.value import COMPARISONS, ELEMENTWISE, Value, axes


def _takes(op: str, dtype: DType) -> bool:
    family = "H" if dtype.is_half else "F" if dtype.is_float else "B" if dtype is BOOL else "I"
    return family in ELEMENTWISE[op]


def _elementwise(v: Value) -> bool:
    data = v.operands[1:] if v.op == "where" else v.operands
    dtype = data[0].dtype
    for x in v.operands:
        if x.shape != v.shape or (x.dtype is not dtype and x in data):
            return False
    if v.op in ("cast", "bitcast"):
        return v.op == "cast" or dtype.bits == v.dtype.bits
    if v.op == "where" and v.operands[0].dtype is not BOOL:
        return False
    return _takes(v.op, dtype) and v.dtype is (BOOL if v.op in COMPARISONS else dtype)


def _formulas_fit(v: Value, over: Value) -> bool:
    known = {sizes.atom_of(axis) for axis in axes(over.shape)}
    return all(x in known or not x.varies for f in formulas_of(v) for x in sizes.leaves_of(f))


def _gather(v: Value) -> bool:
    source, *tensors = v.operands
    return (
        (len(v.attr), v.dtype, v.attr.count(None)) == (source.rank, source.dtype, len(tensors))
        and all((t.shape, t.dtype) == (v.shape, I64) for t in tensors)
        and _formulas_fit(v, v)
    )


def _scatter(v: Value) -> bool:
    base, source, *tensors = v.operands
    index = v.attr[0]
    return (
        (base.shape, base.dtype, source.dtype) == (v.shape, v.dtype, v.dtype)
        and (len(index), index.count(None)) == (v.rank, len(tensors))
        and all((t.shape, t.dtype) == (source.shape, I64) for t in tensors)
        and _formulas_fit(v, source)
    )


def _reduce(v: Value) -> bool:
    (x,), (combine, dims) = v.operands, v.attr
    shape = tuple(1 if dim in dims else size for dim, size in enumerate(x.shape))
    return (v.shape, v.dtype) == (shape, x.dtype) and _takes(combine, v.dtype)


def _matmul(v: Value) -> bool:
    a, b = v.operands
    *batch, m, n = v.shape
    k, panel = a.shape[-1], v.attr
    right = (*batch, (n + panel - 1) // panel, k, panel) if panel else (*batch, k, n)
    same_type = a.dtype is b.dtype is v.dtype and _takes("mul", v.dtype)
    return same_type and a.shape == (*batch, m, k) and b.shape == right


def _concat(v: Value) -> bool:
    others = replaced(v.shape, v.attr)
    return v.shape[v.attr] == sizes.total(x.shape[v.attr] for x in v.operands) and all(
        (replaced(x.shape, v.attr), x.dtype) == (others, v.dtype) for x in v.operands
    )


def _keeps_type(v: Value) -> bool:
    return [(x.shape, x.dtype) for x in v.operands] == [(v.shape, v.dtype)]


RULES: dict[str, Callable[[Value], bool]] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(STORED, lambda v: len(v.attr.strides) == v.rank),
    **dict.fromkeys(["copy", "precompute", "check", "measure"], _keeps_type),
    "full": lambda v: isinstance(v.attr, float) == v.dtype.is_float,
    "index": lambda v: v.dtype is I64 and _formulas_fit(v, v),
    "view": _gather,
    "gather": _gather,
    "scatter": _scatter,
    "reduce": _reduce,
    "scan": lambda v: _keeps_type(v) and _takes(v.attr[0], v.dtype),
    "argsort": lambda v: _keeps_type(v) and v.dtype is I64,
    "matmul": _matmul,
    "concat": _concat,
}


def verify(graph: Graph, stage: str, verified: set[Value]) -> None:
    """Values are immutable, so those in `verified` need no second look. It gains the others."""
    for value in graph.values:
        if value not in verified:
            if value.op not in RULES or not RULES[value.op](value):
                raise InternalError(f"after {stage}: ill-typed {value.op}{value.operands}: {value}")
            verified.add(value)
    for target, value in graph.updates:
        if target.op not in STORED or (target.shape, target.dtype) != (value.shape, value.dtype):
            raise InternalError(f"after {stage}: {value} cannot be written to {target}")
