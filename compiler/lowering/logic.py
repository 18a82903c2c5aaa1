"""Comparisons, predicates and bit operations."""

import math
import operator
from collections.abc import Callable
from functools import partial

from compiler.ir.dtypes import BOOL, SAME_WIDTH_INTEGER
from compiler.ir.layout import drop_dims, flatten, reshape, unsqueeze
from compiler.ir.primitives import reduce
from compiler.ir.value import Operand, Value, apply, bitcast, full, is_nan
from compiler.lowering.arithmetic import mul, sub
from compiler.lowering.promotion import as_tensor, float_type, promoted
from compiler.lowering.registry import Rule, lowers, register


def _on_promoted(function: Callable[[Value, Value], Value]) -> Rule:
    return lambda a, b: function(*promoted([a, b]))


register(
    {
        "eq": Value.eq,
        "ne not_equal": Value.ne,
        "lt less": operator.lt,
        "le less_equal": operator.le,
        "gt greater": operator.gt,
        "ge greater_equal": operator.ge,
        "bitwise_and __and__": operator.and_,
        "bitwise_or __or__": operator.or_,
        "bitwise_xor __xor__": operator.xor,
        "bitwise_left_shift __lshift__": partial(apply, "shl"),
        "bitwise_right_shift __rshift__": partial(apply, "shr"),
        "logical_and": lambda a, b: a.to(BOOL) & b.to(BOOL),
        "logical_or": lambda a, b: a.to(BOOL) | b.to(BOOL),
        "logical_xor": lambda a, b: a.to(BOOL) ^ b.to(BOOL),
    },
    _on_promoted,
)


def equals_infinity(x: Value, infinity: float) -> Value:
    return x.eq(infinity) if x.dtype.is_float else full(x.shape, False, BOOL)


@lowers("isinf")
def is_infinite(x: Value) -> Value:
    return equals_infinity(abs(x.widened()) if x.dtype.is_float else x, math.inf)


@lowers("isfinite")
def is_finite(x: Value) -> Value:
    return abs(x.widened()) < math.inf if x.dtype.is_float else full(x.shape, True, BOOL)


register(
    {
        "bitwise_not": operator.invert,
        "logical_not": lambda x: ~x.to(BOOL),
        "isnan": is_nan,
        "isposinf": lambda x: equals_infinity(x, math.inf),
        "isneginf": lambda x: equals_infinity(x, -math.inf),
        "isreal": lambda x: full(x.shape, True, BOOL),
        "signbit": lambda x: bitcast(x, SAME_WIDTH_INTEGER.get(x.dtype, x.dtype)) < 0,
    }
)


@lowers("isclose")
def isclose(a: Value, b: Value, rtol: float, atol: float, equal_nan: bool) -> Value:
    same = a.eq(b) | (is_nan(a) & is_nan(b)) if equal_nan else a.eq(b)
    dtype = float_type(a)
    error = abs(sub(a.to(dtype), b.to(dtype)).widened())
    allowed = abs(mul(b.to(dtype), rtol).widened()) + as_tensor(atol, dtype).widened()
    return same | (is_finite(error) & (error <= allowed.to(dtype).widened()))


@lowers("isin")
def isin(
    elements: Operand, tests: Operand, assume_unique: bool = False, invert: bool = False
) -> Value:
    x, candidates = promoted([elements, tests])
    matches = unsqueeze(x, x.rank).eq(flatten(candidates))
    found = reshape(drop_dims(reduce("max", matches, [x.rank]), [x.rank]), x.shape)
    return ~found if invert else found
