"""Algebraic simplification. Every rule is exact, for NaN, infinities and signed zeros too."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from compiler.ir import sizes
from compiler.ir.dtypes import BF16, BOOL, F16, F32, F64, I64, DType
from compiler.ir.graph import Graph, rewrite
from compiler.ir.primitives import gather
from compiler.ir.size_ops import ON_SIZES, is_small
from compiler.ir.sizes import Size
from compiler.ir.value import Value, full, indices

Rule = Callable[[Value], Value | None]

# Python computes these in float64. One more rounding to float32 gives the float32 result.
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "abs", "xor")},
    **{op: getattr(operator, op) for op in ("eq", "ne", "lt", "le")},
    "and": operator.and_,
    "or": operator.or_,
    "cast": lambda number: number,
}


def _is(value: Value, number: float) -> bool:
    if value.op != "full" or value.attr != number:
        return False
    return not value.dtype.is_float or math.copysign(1, value.attr) == math.copysign(1, number)


def _formula(value: Value) -> Size | None:
    """Large numbers stay out of formulas, whose range analysis ignores overflow."""
    if value.op not in ("index", "full") or value.dtype is not I64:
        return None
    return value.attr if is_small(value.attr) else None


def _evaluate(v: Value) -> Value | None:
    if v.op in _ON_NUMBERS and all(x.op == "full" for x in v.operands):
        return full(v.shape, _ON_NUMBERS[v.op](*(x.attr for x in v.operands)), v.dtype)
    if v.op in ON_SIZES and v.operands[0].op in ("index", "full"):
        formulas = [_formula(x) for x in v.operands]
        if None not in formulas:
            result = ON_SIZES[v.op](*formulas)
            if isinstance(result, int):
                return full(v.shape, result, v.dtype)
            return indices(v.shape, result) if v.op in ("add", "sub", "mul", "neg") else None
    return None


def _identity(number: float, commutes: bool = True) -> Rule:
    def rule(v: Value) -> Value | None:
        a, b = v.operands
        return a if _is(b, number) else b if commutes and _is(a, number) else None

    return rule


def _absorbing_zero(v: Value) -> Value | None:
    return None if v.dtype.is_float else next((x for x in v.operands if _is(x, 0)), None)


def _and_true(v: Value) -> Value | None:
    return _identity(1)(v) if v.dtype is BOOL else None


def _idempotent(v: Value) -> Value | None:
    return v.operands[0] if v.operands[0] is v.operands[1] else None


def _involution(v: Value) -> Value | None:
    (x,) = v.operands
    return x.operands[0] if x.op == v.op else None


def _not_constant(v: Value) -> Value | None:
    (x,) = v.operands
    return full(v.shape, not x.attr, BOOL) if x.op == "full" and v.dtype is BOOL else None


def _power_of_two_divisor(v: Value) -> Value | None:
    a, b = v.operands
    if v.dtype.is_float and b.op == "full":
        fraction, exponent = math.frexp(b.attr)
        if abs(fraction) == 0.5 and abs(exponent) < 100:
            return a * (1 / b.attr)
    return None


def _holds_exactly(wide: DType, narrow: DType) -> bool:
    if narrow.is_float:
        return wide.is_float and wide.bits > narrow.bits
    if wide.is_float:
        return narrow.bits <= {BF16: 8, F16: 11, F32: 24, F64: 53}[wide]
    return wide.lowest <= narrow.lowest and narrow.highest <= wide.highest


def _cast_chain(v: Value) -> Value | None:
    (middle,) = v.operands
    if middle.op != "cast" or not _holds_exactly(middle.dtype, middle.operands[0].dtype):
        return None
    return middle.operands[0].to(v.dtype)


def _known_choice(v: Value) -> Value | None:
    condition, a, b = v.operands
    if condition.op == "full":
        return a if condition.attr else b
    return a if a is b else None


def _uniform_extreme(v: Value) -> Value | None:
    (x,), (combine, dims) = v.operands, v.attr
    never_empty = all(sizes.never_negative(x.shape[dim] - 1) for dim in dims)
    if x.op == "full" and (
        (combine in ("max", "min") and never_empty) or (combine, x.attr) == ("max", x.dtype.lowest)
    ):
        return full(v.shape, x.attr, v.dtype)
    return None


def _gather_by_formula(v: Value) -> Value | None:
    source, tensors = v.operands[0], iter(v.operands[1:])
    index: list[Size | Value] = []
    for entry, size in zip(v.attr, source.shape, strict=True):
        if entry is None:
            entry = next(tensors)
            at = _formula(entry)
            if at is not None and sizes.never_negative(at) and sizes.never_negative(size - 1 - at):
                entry = at
        index.append(entry)
    fewer = sum(isinstance(entry, Value) for entry in index) < len(v.operands) - 1
    return gather(source, v.shape, index) if fewer else None


def _copy_of_a_buffer(v: Value) -> Value | None:
    (x,) = v.operands
    return x if x.op in ("copy", "concat", "scatter", "scan", "argsort") else None


RULES: dict[str, tuple[Rule, ...]] = {
    # x + 0.0 is not x: it turns -0.0 into 0.0.
    "add": (_evaluate, _identity(-0.0)),
    "sub": (_evaluate, _identity(0.0, commutes=False)),
    "mul": (_evaluate, _identity(1), _absorbing_zero),
    "div": (_identity(1, commutes=False), _power_of_two_divisor),
    "and": (_evaluate, _idempotent, _absorbing_zero, _and_true),
    "or": (_evaluate, _idempotent, _identity(0)),
    "xor": (_evaluate, _identity(0)),
    "max": (_evaluate, _idempotent),
    "min": (_evaluate, _idempotent),
    "neg": (_evaluate, _involution),
    "not": (_involution, _not_constant),
    "cast": (_evaluate, _cast_chain),
    **dict.fromkeys(["abs", "eq", "ne", "lt", "le"], (_evaluate,)),
    "where": (_known_choice,),
    "reduce": (_uniform_extreme,),
    "gather": (_gather_by_formula,),
    "copy": (_copy_of_a_buffer,),
}


def simplify(graph: Graph) -> Graph:
    def apply_rules(value: Value, original: Value) -> Value:
        for rule in RULES.get(value.op, ()):
            if (simpler := rule(value)) is not None:
                return simpler
        return value

    graph = rewrite(graph, apply_rules)
    effects = tuple(e for e in graph.effects if e.op != "check" or not _is(e.operands[0], 0))
    return graph if effects == graph.effects else replace(graph, effects=effects)
