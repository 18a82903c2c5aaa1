"""What a graph under construction takes for granted.

A *guard* is a fact about the inputs' sizes that held for the example inputs and shaped the graph.
A call that breaks a guard gets a graph of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from compiler.errors import InternalError, ShapeError, UnsupportedError
from compiler.ir.sizes import SPECIALIZER, Atom, Size, equal, evaluate, leaves_of


@dataclass
class Assumptions:
    examples: dict[Atom, int] = field(default_factory=dict)
    guards: dict[Size, int] = field(default_factory=dict)
    requirements: list[tuple[Size, str]] = field(default_factory=list)


_CURRENT: ContextVar[Assumptions] = ContextVar("assumptions")


@contextmanager
def assuming(assumptions: Assumptions) -> Iterator[Assumptions]:
    token, specializer = _CURRENT.set(assumptions), SPECIALIZER.set(specialize)
    try:
        yield assumptions
    finally:
        SPECIALIZER.reset(specializer)
        _CURRENT.reset(token)


def current() -> Assumptions:
    try:
        return _CURRENT.get()
    except LookupError:
        raise InternalError("only a frontend may branch on a symbolic size") from None


def example_of(size: Size) -> int | None:
    """The value of `size` for the example inputs, or None if it depends on their data."""
    if isinstance(size, int):
        return size
    examples = current().examples
    return evaluate(size, examples) if leaves_of(size) <= examples.keys() else None


def specialize(size: Size) -> int:
    """The example's value of `size`, under a guard."""
    example = example_of(size)
    if example is None:
        raise UnsupportedError(f"a choice that depends on the data-dependent size {size}")
    if not isinstance(size, int):
        current().guards[size] = example
    return example


def is_equal(a: Size, b: Size) -> bool:
    """Whether two sizes are equal, under a guard."""
    return specialize(equal(a, b)) == 1


def require(flag: Size, message: str) -> None:
    """The program is only valid where `flag` is 1."""
    if example_of(flag) is None:
        current().requirements.append((flag, message))
    elif not specialize(flag):
        raise ShapeError(message)


def require_equal(a: Size, b: Size, what: str) -> None:
    if a != b:
        shown = [size if (n := example_of(size)) is None else n for size in (a, b)]
        require(equal(a, b), f"{what}: size {shown[0]} does not match size {shown[1]}")
