"""The table of what can be drawn. `@op` and `@recipe` add rows to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from corpus.program import QUANTISED

F = TypeVar("F", bound=Callable[..., Any])

# Weights: the ops of every model, those of many, and the long tail.
CORE, COMMON, RARE = 10, 3, 1

_PYTHON_OPERATORS = {
    "__and__": "bitwise_and",
    "__or__": "bitwise_or",
    "__xor__": "bitwise_xor",
    "__lshift__": "bitwise_left_shift",
    "__rshift__": "bitwise_right_shift",
}


@dataclass(frozen=True)
class Entry:
    """A way to add calls to a program. A recipe adds several ops and is named after none."""

    name: str
    group: str
    draw: Callable[[Any], Any]
    weight: int
    feature: str | None
    is_recipe: bool = False


class Table(dict[str, Entry]):
    def op(
        self, names: str, weight: int = RARE, *, feature: str | None = None, **facts: Any
    ) -> Callable[[F], F]:
        """Declare operators that `function(g, name, **facts)` draws one call of."""

        def declare(function: F) -> F:
            for name in names.split():
                draw = partial(function, name=name, **facts)
                self._add(Entry(name, _group(function), draw, weight, feature))
            return function

        return declare

    def recipe(self, weight: int = COMMON, feature: str = "templates") -> Callable[[F], F]:
        """Declare a pattern of several ops that `function(g)` draws."""

        def declare(function: F) -> F:
            self._add(Entry(function.__name__, _group(function), function, weight, feature, True))
            return function

        return declare

    def _add(self, entry: Entry) -> None:
        if entry.name in self:
            raise ValueError(f"{entry.name} is declared twice")
        self[entry.name] = entry


TABLE = Table()
op, recipe = TABLE.op, TABLE.recipe


@cache
def operator_name(op: str) -> str:
    """The name that settings use: `add` for `aten.add_.Tensor`, `add_` and `add`."""
    name = op.removeprefix("aten.").removeprefix(f"{QUANTISED}.").partition(".")[0]
    return _PYTHON_OPERATORS.get(name, name.removesuffix("_"))


def _group(function: Callable[..., Any]) -> str:
    return function.__module__.rpartition(".")[2]
