"""Symbolic integers, for both sizes and indices.

A `Size` is an `int`, or a polynomial over atoms. An atom is a size symbol, a loop variable with a
known extent, or an operation that polynomials cannot express (`//`, `%`, min, max, comparisons).
Constructors simplify with the variables' ranges, so `(i * n + j) // n` is `i` when `j < n`.
Divisors are never negative.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias


class Atom(str):
    """Its text is its identity, so atoms hash, compare and sort at the speed of strings."""

    kind: str
    name: str
    args: tuple[Size, ...]
    leaves: frozenset[Atom]
    varies: bool
    low: int | None

    @property
    def extent(self) -> Size:
        return self.args[0]


Monomial: TypeAlias = tuple[Atom, ...]


class Expr:
    """`==` compares structure. `<`, `bool()` and `int()` ask the example inputs and add a guard."""

    __slots__ = ("_hash", "leaves", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))
        self.leaves: frozenset[Atom] = _NOTHING.union(*[a.leaves for m in terms for a in m])

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is Expr and self.terms == other.terms

    def __repr__(self) -> str:
        return _render(self, _readable)

    def __add__(self, other: Size) -> Size:
        return total((self, other)) if isinstance(other, int | Expr) else NotImplemented

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, int):
            if other in (0, 1):
                return self if other else 0
            return Expr({monomial: c * other for monomial, c in self.terms.items()})
        if not isinstance(other, Expr):
            return NotImplemented
        terms: dict[Monomial, int] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                monomial = tuple(sorted(left + right))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return polynomial(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return divide(self, other)[0]

    def __rfloordiv__(self, other: Size) -> Size:
        return divide(other, self)[0]

    def __mod__(self, other: Size) -> Size:
        return divide(self, other)[1]

    def __rmod__(self, other: Size) -> Size:
        return divide(other, self)[1]

    def __ge__(self, other: Size) -> bool:
        return bool(at_least(self, other))

    def __le__(self, other: Size) -> bool:
        return bool(at_least(other, self))

    def __gt__(self, other: Size) -> bool:
        return not self <= other

    def __lt__(self, other: Size) -> bool:
        return not self >= other

    def __bool__(self) -> bool:
        return int(equal(self, 0)) == 0

    def __index__(self) -> int:
        from compiler.ir.assumptions import specialize  # It imports this module.

        return specialize(self)


Size: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Size, ...]
_NOTHING: frozenset[Atom] = frozenset()


def terms_of(size: Size) -> dict[Monomial, int]:
    return size.terms if isinstance(size, Expr) else {(): size}


def leaves_of(size: Size) -> frozenset[Atom]:
    """The symbols and variables in `size`."""
    return size.leaves if isinstance(size, Expr) else _NOTHING


def polynomial(terms: dict[Monomial, int]) -> Size:
    terms = {monomial: c for monomial, c in terms.items() if c}
    if not terms or (len(terms) == 1 and () in terms):
        return terms.get((), 0)
    return Expr(terms)


def total(sizes: Iterable[Size]) -> Size:
    terms: dict[Monomial, int] = {}
    for size in sizes:
        for monomial, c in terms_of(size).items():
            terms[monomial] = terms.get(monomial, 0) + c
    return polynomial(terms)


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def _atom(kind: str, name: str, args: tuple[Size, ...], low: int | None) -> Expr:
    atom = Atom(f"{name}({','.join(_render(arg, str) for arg in args)};{low})")
    atom.kind, atom.name, atom.args, atom.low = kind, name, args, low
    if kind in ("symbol", "variable"):
        atom.leaves, atom.varies = frozenset((atom,)), kind == "variable"
    else:
        atom.leaves = _NOTHING.union(*map(leaves_of, args))
        atom.varies = any(leaf.varies for leaf in atom.leaves)
    return Expr({(atom,): 1})


def symbol(name: str, low: int | None) -> Expr:
    """A size that is only known when the function is called, and is at least `low`."""
    return _atom("symbol", name, (), low)


@lru_cache(maxsize=4096)
def variable(name: str, extent: Size) -> Size:
    """An index that runs over `range(extent)`."""
    return 0 if extent == 1 else _atom("variable", name, (extent,), 0)


def atom_of(size: Size) -> Atom | None:
    """The atom that `size` consists of, if it is nothing more."""
    if isinstance(size, Expr) and len(size.terms) == 1:
        ((monomial, c),) = size.terms.items()
        if c == 1 and len(monomial) == 1:
            return monomial[0]
    return None


@lru_cache(maxsize=4096)
def lift(atom: Atom) -> Expr:
    return Expr({(atom,): 1})


def _span(atom: Atom) -> tuple[Size | None, Size | None]:
    """Bounds of one atom, one step closer to plain symbols than the atom itself."""
    if atom.kind == "variable":
        return 0, atom.extent - 1
    if atom.kind == "mod":
        return 0, atom.args[1] - 1
    if atom.kind in ("ge", "eq"):
        return 0, 1
    if atom.kind == "div":
        high = _extreme(atom.args[0], highest=True)
        if high is None or atom.low is None:
            return atom.low, None
        return atom.low, high // atom.args[1] if atom.varies else high
    if atom.kind == "min":
        highs = [high for arg in atom.args if (high := _extreme(arg, highest=True)) is not None]
        return atom.low, min(highs, key=lambda high: isinstance(high, Expr), default=None)
    return atom.low, None


def _extreme(size: Size, highest: bool, open_up: bool = False) -> Size | None:
    """A bound on `size` without loop variables; with `open_up`, without other operations too."""
    parts: list[Size] = []
    for monomial, c in terms_of(size).items():
        part: Size = c
        upper = (c > 0) == highest
        for atom in monomial:
            if len(monomial) > 1 and (atom.low is None or atom.low < 0):
                return None
            replaced = atom.varies or (open_up and upper and atom.kind != "symbol")
            bound = _span(atom)[upper] if replaced else lift(atom)
            if bound is None:
                return None
            part = part * bound
        parts.append(part)
    return total(parts)


@lru_cache(maxsize=16384)
def lower_bound(size: Size) -> int | None:
    """A number that `size` never falls below, if one can be shown."""
    if isinstance(size, int):
        return size
    for open_up in (False, True):
        bound = _extreme(size, highest=False, open_up=open_up)
        if bound is None or any(a.low is None for m in terms_of(bound) for a in m):
            continue
        # Count each atom from its least value. If nothing then subtracts, the constant is least.
        shifted = terms_of(
            total(
                c * product(lift(atom) + (atom.low or 0) for atom in monomial)
                for monomial, c in terms_of(bound).items()
            )
        )
        if all(c > 0 for monomial, c in shifted.items() if monomial):
            return shifted.get((), 0)
    return None


def never_negative(size: Size) -> bool:
    low = lower_bound(size)
    return low is not None and low >= 0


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
    remainder = _atom("mod", "mod", (rest, divisor), 0)
    if inner is not None and inner.kind == "div":
        return whole + inner.args[0] // (inner.args[1] * divisor), remainder
    if inner is not None and inner.kind == "mod" and _split(inner.args[1], divisor)[1] == 0:
        remainder = inner.args[0] % divisor
    least = lower_bound(rest)
    if least is not None:
        least = least // divisor if isinstance(divisor, int) else min(least, 0)
    return whole + _atom("div", "div", (rest, divisor), least), remainder


def minimum(a: Size, b: Size) -> Size:
    if never_negative(b - a):
        return a
    if never_negative(a - b):
        return b
    lows = [low for size in (a, b) if (low := lower_bound(size)) is not None]
    return _atom("min", "min", _ordered(a, b), min(lows) if len(lows) == 2 else None)


def maximum(a: Size, b: Size) -> Size:
    if never_negative(b - a):
        return b
    if never_negative(a - b):
        return a
    lows = [low for size in (a, b) if (low := lower_bound(size)) is not None]
    return _atom("max", "max", _ordered(a, b), max(lows, default=None))


def _ordered(a: Size, b: Size) -> tuple[Size, ...]:
    return tuple(sorted((a, b), key=repr))


def at_least(a: Size, b: Size) -> Size:
    """1 where `a >= b`, else 0."""
    if never_negative(a - b):
        return 1
    return 0 if never_negative(b - a - 1) else _atom("ge", "ge", (a, b), 0)


def equal(a: Size, b: Size) -> Size:
    """1 where `a == b`, else 0."""
    if a == b:
        return 1
    if never_negative(a - b - 1) or never_negative(b - a - 1):
        return 0
    return _atom("eq", "eq", _ordered(a, b), 0)


_OPERATIONS: dict[str, tuple[Callable[..., Size], Callable[..., int], str]] = {
    # kind: (on expressions, on numbers, printed form)
    "div": (lambda a, b: divide(a, b)[0], lambda a, b: a // b if b else 0, "({} // {})"),
    "mod": (lambda a, b: divide(a, b)[1], lambda a, b: a % b if b else 0, "({} % {})"),
    "min": (minimum, min, "min({}, {})"),
    "max": (maximum, max, "max({}, {})"),
    "ge": (at_least, operator.ge, "({} >= {})"),
    "eq": (equal, operator.eq, "({} == {})"),
}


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
                part = part * _OPERATIONS[atom.kind][0](*(substitute(a, values) for a in atom.args))
        parts.append(part)
    return parts[0] if len(parts) == 1 else total(parts)


def evaluate(size: Size, values: Mapping[Atom, int]) -> int:
    if isinstance(size, int):
        return size
    result = 0
    for monomial, c in size.terms.items():
        for atom in monomial:
            if atom.kind in _OPERATIONS:
                c *= _OPERATIONS[atom.kind][1](*(evaluate(arg, values) for arg in atom.args))
            else:
                c *= values[atom]
        result += c
    return result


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
            joined = substitute_atom(offset, remainder, whole - divisor * (whole // divisor))
            if _complexity(joined) < _complexity(offset):
                offset = joined
                break
        else:
            return offset


def substitute_atom(size: Size, old: Atom, new: Size) -> Size:
    return total(
        c * product(new if atom == old else lift(atom) for atom in monomial)
        for monomial, c in terms_of(size).items()
    )


def _complexity(size: Size) -> int:
    atoms = {atom for monomial in terms_of(size) for atom in monomial}
    return sum(len(atom) for atom in atoms if atom.kind in _OPERATIONS and atom.varies)


def _readable(atom: Atom) -> str:
    if atom.kind not in _OPERATIONS:
        return atom.name
    grouped = atom.kind in ("div", "mod")
    args = [f"({a})" if grouped and " " in repr(a) and not atom_of(a) else a for a in atom.args]
    return _OPERATIONS[atom.kind][2].format(*args)


def _render(size: Size, text_of: Callable[[Any], str]) -> str:
    if isinstance(size, int):
        return str(size)
    text = ""
    for monomial, c in sorted(size.terms.items(), key=lambda term: (not term[0], term[0])):
        factors = [*map(text_of, monomial), *([str(abs(c))] if abs(c) != 1 or not monomial else [])]
        text += (" - " if c < 0 else " + ") + " * ".join(factors)
    return text[3:] if text[1] == "+" else "-" + text[3:]
