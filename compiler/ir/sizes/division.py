"""`//` and `%` on sizes. Divisors are never negative."""

import math
from functools import lru_cache

from compiler.ir.sizes.bounds import lower_bound, never_negative
from compiler.ir.sizes.expression import (
    OPERATIONS,
    Monomial,
    Operation,
    Size,
    atom_of,
    new_atom,
    polynomial,
    terms_of,
)


def _below(size: Size, limit: Size) -> bool:
    return never_negative(size) and never_negative(limit - 1 - size)


def _split(size: Size, divisor: Size) -> tuple[Size, Size]:
    """Takes the obvious multiples of `divisor` out: size == quotient * divisor + rest."""
    lead, scale = max(terms_of(divisor).items(), key=lambda term: (len(term[0]), term[0]))
    quotient: dict[Monomial, int] = {}
    for monomial, c in terms_of(size).items():
        if c % scale == 0 and all(monomial.count(atom) >= lead.count(atom) for atom in lead):
            others = list(monomial)
            for atom in lead:
                others.remove(atom)
            quotient[tuple(others)] = c // scale
    whole = polynomial(quotient)
    return whole, size - whole * divisor


@lru_cache(maxsize=16384)
def divide(size: Size, divisor: Size) -> tuple[Size, Size]:
    """Floor division and its remainder. A zero divisor only occurs where no element exists."""
    if divisor == 0:
        return 0, 0
    if isinstance(size, int) and isinstance(divisor, int):
        return divmod(size, divisor)
    whole, rest = _split(size, divisor)
    if rest == 0 or _below(rest, divisor):
        return whole, rest
    if len(terms_of(divisor)) > 1 or (never_negative(size) and not never_negative(rest)):
        whole, rest = 0, size
    if isinstance(divisor, int):
        terms = terms_of(rest)
        if all(c > 0 for monomial, c in terms.items() if monomial):
            carry = terms.get((), 0) // divisor
            whole, rest = whole + carry, rest - carry * divisor
            if _below(rest, divisor):
                return whole, rest
        for factor in sorted({math.gcd(c, divisor) for c in terms.values()} - {1, divisor})[::-1]:
            high, low = _split(rest, factor)
            if _below(low, factor):
                quotient, remainder = divide(high, divisor // factor)
                return whole + quotient, remainder * factor + low
    inner = atom_of(rest)
    remainder = new_atom("mod", "mod", (rest, divisor), 0)
    if inner is not None and inner.kind == "div":
        return whole + inner.args[0] // (inner.args[1] * divisor), remainder
    if inner is not None and inner.kind == "mod" and _split(inner.args[1], divisor)[1] == 0:
        remainder = inner.args[0] % divisor
    least = lower_bound(rest)
    if least is not None:
        least = least // divisor if isinstance(divisor, int) else min(least, 0)
    return whole + new_atom("div", "div", (rest, divisor), least), remainder


OPERATIONS.update(
    div=Operation(lambda a, b: divide(a, b)[0], lambda a, b: a // b if b else 0, "({} // {})"),
    mod=Operation(lambda a, b: divide(a, b)[1], lambda a, b: a % b if b else 0, "({} % {})"),
)
