"""Puts other sizes, or numbers, in the place of symbols and variables."""

from collections.abc import Mapping

from compiler.ir.sizes.expression import OPERATIONS, Atom, Size, lift, operate, total


def substitute(size: Size, values: Mapping[Atom, Size]) -> Size:
    """Replaces symbols and variables, all at once."""
    if isinstance(size, int) or size.leaves.isdisjoint(values):
        return size
    parts = []
    for monomial, c in size.terms.items():
        part: Size = c
        for atom in monomial:
            if atom in values:
                part = part * values[atom]
            elif atom.leaves.isdisjoint(values):
                part = part * lift(atom)
            else:
                part = part * operate(atom.kind, *(substitute(a, values) for a in atom.args))
        parts.append(part)
    return parts[0] if len(parts) == 1 else total(parts)


def evaluate(size: Size, values: Mapping[Atom, int]) -> int:
    if isinstance(size, int):
        return size
    result = 0
    for monomial, c in size.terms.items():
        for atom in monomial:
            if atom.kind in OPERATIONS:
                c *= OPERATIONS[atom.kind].on_numbers(*(evaluate(arg, values) for arg in atom.args))
            else:
                c *= values[atom]
        result += c
    return result
