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
    "lt": lambda a, b: 1 - sizes.at_least(a, b),
    "le": lambda a, b: sizes.at_least(b, a),
}


def is_small(size: sizes.Size) -> bool:
    """Whether it is far from overflowing an int64 for any tensor that fits in memory."""
    return all(
        abs(c) < 2**20 and len(atoms) < 3 and all(map(_has_small_operands, atoms))
        for atoms, c in sizes.terms_of(size).items()
    )


def _has_small_operands(atom: sizes.Atom) -> bool:
    return atom.varies or all(map(is_small, atom.args))
