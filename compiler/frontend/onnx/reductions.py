"""ONNX's reductions, scans and sorting."""

from collections.abc import Callable, Sequence
from functools import partial

from compiler.frontend.onnx.node import RULES, Node, imports
from compiler.ir import layout, sizes
from compiler.ir.dtypes import F64
from compiler.ir.layout import reshape, wrap_dim
from compiler.ir.primitives import reduce
from compiler.ir.value import Value, apply, iota, where
from compiler.lowering import reductions, scans, sorting
from compiler.lowering.movement import flip
from compiler.lowering.reductions import finish, p_norm, reduced_dims

Reducer = Callable[[Value, Sequence[int]], Value]


def _real(x: Value) -> Value:
    return x if x.dtype.is_float else x.to(F64)


def _log_sum_exp(x: Value, dims: Sequence[int]) -> Value:
    return reductions.logsumexp(_real(x), dims, keepdim=True) if dims else x


_REDUCERS: dict[str, Reducer] = {
    "Sum": partial(reduce, "add"),
    "Prod": partial(reduce, "mul"),
    "Max": partial(reduce, "max"),
    "Min": partial(reduce, "min"),
    "Mean": reductions.average,
    "L1": lambda x, dims: reduce("add", abs(x), dims),
    "L2": lambda x, dims: p_norm(_real(x), 2, dims),
    "SumSquare": lambda x, dims: reduce("add", x * x, dims),
    "LogSum": lambda x, dims: apply("log", reduce("add", _real(x), dims)),
    "LogSumExp": _log_sum_exp,
}


def _reduce(reducer: Reducer, node: Node, x: Value, given: Value | None = None) -> Value:
    listed = node.listed(given, "axes")
    dims = [] if not listed and node.get("noop_with_empty_axes") else reduced_dims(x, listed)
    return finish(reducer(x.widened(), dims), dims, node.get("keepdims", 1)).to(x.dtype)


def _arg_extreme(combine: str, node: Node, x: Value) -> Value:
    dim, last = node.axis(x, 0), node.get("select_last_index")
    source = flip(x, [dim]) if last else x
    index = reductions.extreme_with_index(combine, source, dim, node.get("keepdims", 1))[1]
    return x.shape[dim] - 1 - index if last else index


def _cumulative(combine: str, node: Node, x: Value, axis: Value) -> Value:
    dim = wrap_dim(node.number(axis), x.rank)
    flipped = [dim] if node.get("reverse") else []
    x = flip(x, flipped)
    if node.get("exclusive"):
        shift = [(1, -1)] + [(0, 0)] * (x.rank - 1 - dim)
        x = layout.pad(x, shift, int(combine == "mul"))
    return flip(scans.running(combine, x, dim, x.dtype), flipped)


def _log_of_sum(terms: Value, dims: Sequence[int]) -> Value:
    """Keeps the terms that are exactly 1 apart, so that much smaller ones are not rounded away."""
    is_one = terms.eq(1)
    ones = reduce("add", is_one.to(terms.dtype), dims)
    rest = reduce("add", where(is_one, 0, terms), dims)
    return where(ones > 0, apply("log1p", ones - 1 + rest), apply("log", rest))


def _before_casts(x: Value) -> Value:
    while x.op == "cast" and x.operands[0].dtype.is_float:
        x = x.operands[0]
    return x


@imports("Log")
def _log(node: Node, x: Value) -> Value:
    """A log-softmax that is spelled out stays as accurate as the operator is."""
    total = _before_casts(x)
    if total.op == "reduce" and total.attr[0] == "add":
        (terms,), dims = total.operands, total.attr[1]
        if _before_casts(terms).op == "exp":
            return _log_of_sum(terms, dims).to(x.dtype)
    return apply("log", x.widened()).to(x.dtype)


def _log_softmax(x: Value, dim: int) -> Value:
    shifted = x.widened() - reduce("max", x.widened(), [dim])
    return (shifted - _log_of_sum(apply("exp", shifted), [dim])).to(x.dtype)


def _softmax(x: Value, dim: int) -> Value:
    """The standard defines it step by step, so a half type is rounded after each."""

    def rounded(y: Value) -> Value:
        return y.to(x.dtype).widened()

    weights = rounded(apply("exp", rounded(x.widened() - reduce("max", x.widened(), [dim]))))
    return (weights / rounded(reduce("add", weights, [dim]))).to(x.dtype)


def _hardmax(x: Value, dim: int) -> Value:
    return iota(x.shape, dim).eq(reductions.extreme_with_index("max", x, dim, True)[1]).to(x.dtype)


def _along_axis(function: Callable[[Value, int], Value], node: Node, x: Value) -> Value:
    if node.opset >= 13:
        return function(x, node.axis(x, -1))
    # Older opsets join the axis with all that follow it.
    dim = node.axis(x, 1)
    return reshape(
        function(reshape(x, (*x.shape[:dim], sizes.product(x.shape[dim:]))), dim), x.shape
    )


@imports("TopK")
def _top_k(node: Node, x: Value, k: Value | None = None) -> tuple[Value, ...]:
    count = node.number(k, node.get("k"))
    return tuple(sorting.topk(x, count, node.axis(x, -1), node.get("largest", 1)))


@imports("LpNormalization")
def _lp_normalization(node: Node, x: Value) -> Value:
    norm = p_norm(x.widened(), node.get("p", 2), [node.axis(x, -1)])
    return where(norm.eq(0), 0, x.widened() / norm).to(x.dtype)


RULES.update({f"Reduce{name}": partial(_reduce, reducer) for name, reducer in _REDUCERS.items()})
RULES.update(
    ArgMax=partial(_arg_extreme, "max"),
    ArgMin=partial(_arg_extreme, "min"),
    CumSum=partial(_cumulative, "add"),
    CumProd=partial(_cumulative, "mul"),
    Softmax=partial(_along_axis, _softmax),
    LogSoftmax=partial(_along_axis, _log_softmax),
    Hardmax=partial(_along_axis, _hardmax),
)
