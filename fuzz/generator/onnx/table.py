"""The table of what can be drawn. `@op` and `@pattern` add rows to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from fuzz.generator.table import COMMON, CORE, RARE

__all__ = ["COMMON", "CORE", "RARE", "TABLE", "Entry", "op", "pattern"]

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    """`draw` takes a `Draw`, adds nodes, and gives the value that a chain would go on with."""

    name: str
    group: str
    draw: Callable[[Any], Any]
    weight: int
    feature: str | None
    is_pattern: bool = False


TABLE: dict[str, Entry] = {}


def op(
    names: str, weight: int = RARE, *, feature: str | None = None, **facts: Any
) -> Callable[[F], F]:
    """Declare operators that `function(g, name, **facts)` draws a node of."""

    def declare(function: F) -> F:
        for name in names.split():
            draw = partial(function, name=name, **facts)
            _add(Entry(name, function.__module__.rpartition(".")[2], draw, weight, feature))
        return function

    return declare


def pattern(weight: int = COMMON) -> Callable[[F], F]:
    """Declare several nodes that `function(g)` draws, and that an optimiser may rewrite as one."""

    def declare(function: F) -> F:
        _add(Entry(function.__name__, "patterns", function, weight, "templates", is_pattern=True))
        return function

    return declare


def _add(entry: Entry) -> None:
    if entry.name in TABLE:
        raise ValueError(f"{entry.name} is declared twice")
    TABLE[entry.name] = entry
