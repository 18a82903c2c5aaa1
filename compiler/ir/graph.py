"""A whole program, and the one way to walk and rewrite it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from compiler.ir import sizes
from compiler.ir.sizes import Atom, Shape, Size
from compiler.ir.value import Value, view

# Values that are in memory, and that no kernel computes. A parameter is read on each call; a
# constant may be read once, while compiling; a random value is drawn on each call, as an effect.
STORED = frozenset(["input", "parameter", "constant", "random"])


class Draw(NamedTuple):
    """How a random value is filled: the name of a tensor's method, and its arguments."""

    method: str
    arguments: tuple[float, ...]


class Storage(NamedTuple):
    """The `attr` of a stored value."""

    name: str
    strides: Shape
    source: Any  # An input's position among the arguments, a `Draw`, or the tensor itself.


@dataclass(frozen=True)
class Graph:
    outputs: tuple[Value, ...]
    effects: tuple[Value, ...]
    updates: tuple[tuple[Value, Value], ...]  # (input or parameter, its contents after the call)
    examples: Mapping[Atom, int]

    @cached_property
    def values(self) -> list[Value]:
        """Every live value, after its operands. Effects come first, in program order."""
        written = (value for update in self.updates for value in update)
        return ordered((*self.effects, *self.outputs, *written))

    def estimate(self, size: Size) -> int:
        """A typical value of `size`, for choices that affect speed only."""
        if isinstance(size, int):
            return size
        typical = {leaf: max(self.examples.get(leaf, 0), 16) for leaf in size.leaves}
        return max(sizes.evaluate(size, typical), 1)


def ordered(roots: Iterable[Value]) -> list[Value]:
    done: dict[Value, None] = {}
    for root in roots:
        stack = [root]
        while stack:
            for operand in stack[-1].operands:
                if operand not in done:
                    stack.append(operand)
                    break
            else:
                done[stack.pop()] = None
    return list(done)


def rewrite(graph: Graph, rule: Callable[[Value, Value], Value]) -> Graph:
    """Calls `rule(value, original)` bottom-up. `value` is `original` on rewritten operands."""
    new: dict[Value, Value] = {}
    changed = False
    for original in graph.values:
        value = original
        if changed:
            operands = tuple([new[operand] for operand in original.operands])
            if operands != original.operands:
                is_view = original.op == "view"
                value = (
                    view(operands[0], original.shape, original.attr)
                    if is_view
                    else original.with_operands(operands)
                )
        new[original] = rule(value, original)
        changed = changed or new[original] is not original
    if not changed:
        return graph
    return replace(
        graph,
        outputs=tuple(new[value] for value in graph.outputs),
        effects=tuple(dict.fromkeys(new[value] for value in graph.effects)),
        updates=tuple((new[target], new[value]) for target, value in graph.updates),
    )


def formulas_of(value: Value) -> Shape:
    """The index expressions in a value's `attr`."""
    if value.op == "index":
        return (value.attr,)
    if value.op in ("view", "gather", "scatter"):
        index = value.attr[0] if value.op == "scatter" else value.attr
        return tuple(formula for formula in index if formula is not None)
    return ()


def strides_of(value: Value) -> Shape:
    """The layout that `value` has if it is in memory."""
    if value.op in STORED:
        strides: Shape = value.attr.strides
        return strides
    return sizes.contiguous_strides(value.shape)
