"""The elementwise operators that have a form on symbolic sizes, by their name in the IR."""

import operator
from collections.abc import Callable
from typing import Any

from compiler.ir import sizes

RING = {op: getattr(operator, op) for op in ("add", "sub", "mul", "neg")}
ON_SIZES: dict[str, Callable[..., Any]] = {
    **RING,
    "max": sizes.maximum,
    "min": sizes.minimum,
    "eq": sizes.equal,
    "ne": lambda a, b: 1 - sizes.equal(a, b),
    "lt": lambda a, b: sizes.at_least(b, a + 1),
    "le": lambda a, b: sizes.at_least(b, a),
}
