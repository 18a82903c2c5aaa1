"""Symbolic integers, for both sizes and indices.

A `Size` is an `int`, or a polynomial over atoms. An atom is a size symbol, a loop variable with a
known extent, or an operation that polynomials cannot express (`//`, `%`, min, max, comparisons).
Constructors simplify with the variables' ranges, so `(i * n + j) // n` is `i` when `j < n`.
Divisors are never negative.
"""

from compiler.ir.sizes.bounds import lower_bound, never_negative
from compiler.ir.sizes.comparison import at_least, equal, maximum, minimum
from compiler.ir.sizes.division import divide
from compiler.ir.sizes.expression import (
    SPECIALIZER,
    Atom,
    Expr,
    Shape,
    Size,
    atom_of,
    leaves_of,
    lift,
    product,
    symbol,
    terms_of,
    total,
    variable,
)
from compiler.ir.sizes.strides import contiguous_strides, offset_of, stride_along
from compiler.ir.sizes.substitution import evaluate, substitute

__all__ = [
    "SPECIALIZER",
    "Atom",
    "Expr",
    "Shape",
    "Size",
    "at_least",
    "atom_of",
    "contiguous_strides",
    "divide",
    "equal",
    "evaluate",
    "leaves_of",
    "lift",
    "lower_bound",
    "maximum",
    "minimum",
    "never_negative",
    "offset_of",
    "product",
    "stride_along",
    "substitute",
    "symbol",
    "terms_of",
    "total",
    "variable",
]
