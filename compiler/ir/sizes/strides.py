"""Positions in memory, and how they move with an index."""

from collections.abc import Sequence
from functools import lru_cache

from compiler.ir.sizes.expression import (
    OPERATIONS,
    Atom,
    Monomial,
    Shape,
    Size,
    leaves_of,
    lift,
    polynomial,
    product,
    terms_of,
    total,
)


@lru_cache(maxsize=16384)
def stride_along(size: Size, var: Atom) -> Size | None:
    """What one step of `var` adds to `size`, or None if that depends on where `var` stands."""
    if var not in leaves_of(size):
        return 0
    stride: dict[Monomial, int] = {}
    for monomial, c in terms_of(size).items():
        others = tuple(atom for atom in monomial if atom != var)
        if len(monomial) - len(others) > 1 or any(var in atom.leaves for atom in others):
            return None
        if len(others) < len(monomial):
            stride[others] = c
    return polynomial(stride)


def contiguous_strides(shape: Sequence[Size]) -> Shape:
    strides: list[Size] = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = strides[dim] * shape[dim]
    return tuple(strides)


def offset_of(index: Sequence[Size], strides: Sequence[Size]) -> Size:
    """The position of an element in memory. Undoes the `//` and `%` of a reshape where it can."""
    offset = total(i * stride for i, stride in zip(index, strides, strict=True))
    while True:
        for remainder in sorted({a for m in terms_of(offset) for a in m if a.kind == "mod"}):
            whole, divisor = remainder.args
            joined = _substitute_atom(offset, remainder, whole - divisor * (whole // divisor))
            if _complexity(joined) < _complexity(offset):
                offset = joined
                break
        else:
            return offset


def _substitute_atom(size: Size, old: Atom, new: Size) -> Size:
    return total(
        c * product(new if atom == old else lift(atom) for atom in monomial)
        for monomial, c in terms_of(size).items()
    )


def _complexity(size: Size) -> int:
    atoms = {atom for monomial in terms_of(size) for atom in monomial}
    return sum(len(atom) for atom in atoms if atom.kind in OPERATIONS and atom.varies)
