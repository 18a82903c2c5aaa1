"""Sizes: an int when it is the same in every binding, and otherwise a `Dynamic`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce


@dataclass(frozen=True)
class Dynamic:
    """A size in each binding. `formula` says how to compute one that no tensor has as a dim."""

    sizes: tuple[int, ...]
    formula: tuple[str, Size, Size] | None = field(default=None, compare=False)

    def __add__(self, other: Size) -> Size:
        return self if other == 0 else _compute("add", self, other)

    def __sub__(self, other: Size) -> Size:
        return self if other == 0 else _compute("sub", self, other)

    def __mul__(self, other: Size) -> Size:
        return self if other == 1 else _compute("mul", self, other)

    def __floordiv__(self, other: Size) -> Size:
        return self if other == 1 else _compute("floordiv", self, other)

    __radd__ = __add__
    __rmul__ = __mul__


Size = int | Dynamic
Shape = tuple[Size, ...]


def _compute(name: str, left: Dynamic, right: Size) -> Size:
    function = getattr(operator, name)
    sizes = tuple(function(each, at(right, binding)) for binding, each in enumerate(left.sizes))
    return sizes[0] if len(set(sizes)) == 1 else Dynamic(sizes, (name, left, right))


def size_of(sizes: Sequence[int]) -> Size:
    return sizes[0] if len(set(sizes)) == 1 else Dynamic(tuple(sizes))


def at(size: Size, binding: int) -> int:
    return size if isinstance(size, int) else size.sizes[binding]


def least(size: Size) -> int:
    return size if isinstance(size, int) else min(size.sizes)


def most(size: Size) -> int:
    return size if isinstance(size, int) else max(size.sizes)


def product(sizes: Iterable[Size]) -> Size:
    return reduce(operator.mul, sizes, 1)


def is_static(shape: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in shape)


def resized(shape: Shape, dim: int, *sizes: Size) -> Shape:
    """The shape with one dim replaced by any number of others."""
    dim %= max(len(shape), 1)
    return (*shape[:dim], *sizes, *shape[dim + 1 :])
