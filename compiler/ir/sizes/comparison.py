"""Comparisons, minima and maxima of sizes, settled on the spot where their ranges allow."""

import operator

from compiler.ir.sizes.bounds import lower_bound, never_negative
from compiler.ir.sizes.expression import OPERATIONS, Operation, Size, new_atom


def minimum(a: Size, b: Size) -> Size:
    if never_negative(b - a):
        return a
    if never_negative(a - b):
        return b
    lows = [low for size in (a, b) if (low := lower_bound(size)) is not None]
    return new_atom("min", "min", _ordered(a, b), min(lows) if len(lows) == 2 else None)


def maximum(a: Size, b: Size) -> Size:
    if never_negative(b - a):
        return b
    if never_negative(a - b):
        return a
    lows = [low for size in (a, b) if (low := lower_bound(size)) is not None]
    return new_atom("max", "max", _ordered(a, b), max(lows, default=None))


def _ordered(a: Size, b: Size) -> tuple[Size, ...]:
    return tuple(sorted((a, b), key=repr))


def at_least(a: Size, b: Size) -> Size:
    """1 where `a >= b`, else 0."""
    if never_negative(a - b):
        return 1
    return 0 if never_negative(b - a - 1) else new_atom("ge", "ge", (a, b), 0)


def equal(a: Size, b: Size) -> Size:
    """1 where `a == b`, else 0."""
    if a == b:
        return 1
    if never_negative(a - b - 1) or never_negative(b - a - 1):
        return 0
    return new_atom("eq", "eq", _ordered(a, b), 0)


OPERATIONS.update(
    min=Operation(minimum, min, "min({}, {})"),
    max=Operation(maximum, max, "max({}, {})"),
    ge=Operation(at_least, operator.ge, "({} >= {})"),
    eq=Operation(equal, operator.eq, "({} == {})"),
)
