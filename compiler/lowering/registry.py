"""The table of rules.

A rule takes the operator's arguments in schema order, with defaults filled in, and keyword-only
ones by name. Tensors arrive as `Value`s. It is registered as `name`, for all overloads, or as
`name.overload`. An in-place operator uses the rule of its plain twin.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}
# These come first in a graph that trains. They draw random numbers, or give results that are only
# for the backward pass and need not be eager's.
TRAINING_RULES: dict[str, Rule] = {}
# The rules whose result, if it is their first operand or a view of it, shares its memory in eager.
ALIASING: set[Rule] = set()


def named(names: str) -> frozenset[str]:
    """A set of operators, from their names with spaces between."""
    return frozenset(names.split())


def lowers(names: str, aliases: bool = False, training: bool = False) -> Callable[[R], R]:
    """Registers a rule under each of the space-separated `names`."""
    table = TRAINING_RULES if training else RULES

    def register(rule: R) -> R:
        for name in names.split():
            assert name not in table, f"{name} has two rules"
            table[name] = rule
        if aliases:
            ALIASING.add(rule)
        return rule

    return register


def register(table: dict[str, Rule], wrap: Callable[[Rule], Rule] = lambda rule: rule) -> None:
    for names, rule in table.items():
        lowers(names)(wrap(rule))
