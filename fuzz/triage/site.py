"""One op of a program, or one construct of its Python."""

from dataclasses import dataclass

from corpus.program.facts import Facts


@dataclass(frozen=True)
class Site:
    """One op of a program. A float32 call with default arguments has no traits."""

    name: str
    facts: Facts
    op: str  # with its overload: "sum.dim_IntList"
    operator: str  # an in-place twin is named as the plain one
    dtype: str
    traits: frozenset[str]
    kind: str  # "unary", "view" or ""
    takes_float: bool  # a Python float is among its arguments, perhaps by default
    row: int  # the last size of its first operand
    is_python: bool = False  # a snippet, and no op
