"""What a size is: a polynomial over atoms, with the text that identifies it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from compiler.errors import InternalError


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
        return operate("div", self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return operate("div", other, self)

    def __mod__(self, other: Size) -> Size:
        return operate("mod", self, other)

    def __rmod__(self, other: Size) -> Size:
        return operate("mod", other, self)

    def __ge__(self, other: Size) -> bool:
        return bool(operate("ge", self, other))

    def __le__(self, other: Size) -> bool:
        return bool(operate("ge", other, self))

    def __gt__(self, other: Size) -> bool:
        return not self <= other

    def __lt__(self, other: Size) -> bool:
        return not self >= other

    def __bool__(self) -> bool:
        return int(operate("eq", self, 0)) == 0

    def __index__(self) -> int:
        if (specialize := SPECIALIZER.get()) is None:
            raise InternalError("only a frontend may branch on a symbolic size")
        return specialize(self)


Size: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Size, ...]
_NOTHING: frozenset[Atom] = frozenset()


class Operation(NamedTuple):
    """A kind of atom that is computed from two sizes."""

    on_sizes: Callable[[Size, Size], Size]
    on_numbers: Callable[[int, int], int]
    printed: str


# By kind. The module that simplifies an operation adds its row.
OPERATIONS: dict[str, Operation] = {}
# Turns a size into a number while a graph is being built. Whoever keeps the guards sets it.
SPECIALIZER: ContextVar[Callable[[Size], int] | None] = ContextVar("specializer", default=None)


def operate(kind: str, a: Size, b: Size) -> Size:
    return OPERATIONS[kind].on_sizes(a, b)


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


def new_atom(kind: str, name: str, args: tuple[Size, ...], low: int | None) -> Expr:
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
    return new_atom("symbol", name, (), low)


@lru_cache(maxsize=4096)
def variable(name: str, extent: Size) -> Size:
    """An index that runs over `range(extent)`."""
    return 0 if extent == 1 else new_atom("variable", name, (extent,), 0)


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


def _readable(atom: Atom) -> str:
    if atom.kind not in OPERATIONS:
        return atom.name
    grouped = atom.kind in ("div", "mod")
    args = [f"({a})" if grouped and " " in repr(a) and not atom_of(a) else a for a in atom.args]
    return OPERATIONS[atom.kind].printed.format(*args)


def _render(size: Size, text_of: Callable[[Any], str]) -> str:
    if isinstance(size, int):
        return str(size)
    text = ""
    for monomial, c in sorted(size.terms.items(), key=lambda term: (not term[0], term[0])):
        factors = [*map(text_of, monomial), *([str(abs(c))] if abs(c) != 1 or not monomial else [])]
        text += (" - " if c < 0 else " + ") + " * ".join(factors)
    return text[3:] if text[1] == "+" else "-" + text[3:]
