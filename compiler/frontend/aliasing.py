"""Turns views and in-place writes into pure values.

Each piece of eager's memory is a `Cell`, whose contents are replaced on every write. A tensor is
an `Alias`: a cell, and the view that leads into it. That view is found by running the operator's
ordinary rule on a blank, so each view operator is written once, for reading and writing alike.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from compiler.errors import UnsupportedError
from compiler.frontend import eager_layout
from compiler.frontend.calls import Lowering
from compiler.ir import sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import DType
from compiler.ir.graph import Storage, strides_of
from compiler.ir.layout import unflatten_index
from compiler.ir.primitives import scatter
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Value, axes, compose, full, view
from compiler.lowering.movement import copy
from compiler.lowering.registry import ALIASING, named

_RESHAPES = frozenset(["reshape", "reshape_as", "flatten", "unflatten"])
_CHANGE_THE_VIEW = named("squeeze unsqueeze t transpose swapaxes swapdims detach")


class Cell:
    def __init__(self, contents: Value, strides: Shape, stored: Value | None = None) -> None:
        self.contents, self.stored = contents, stored
        self.blank = Value("input", (), contents.shape, contents.dtype, Storage("", strides, self))


@dataclass(eq=False)
class Alias:
    cell: Cell
    pattern: Value  # The cell's blank, a view of it, or a constant if there are no elements.
    is_argument: bool = False

    def _index(self) -> Shape:
        return axes(self.pattern.shape) if self.pattern is self.cell.blank else self.pattern.attr

    def read(self) -> Value:
        if self.pattern.op == "full":
            return self.pattern
        return view(self.cell.contents, self.pattern.shape, self._index())

    def write(self, value: Value) -> None:
        if self.pattern.op != "full":
            self.cell.contents = scatter(
                self.cell.contents, copy(self.pattern, value), self._index()
            )

    def offset(self, position: Shape) -> Size:
        at = compose(self._index(), self.pattern.shape, position)
        return sizes.offset_of(at, strides_of(self.cell.blank))

    def layout(self) -> eager_layout.Layout:
        shape = self.pattern.shape
        if self.pattern.op != "view":
            return shape, strides_of(self.pattern)
        steps = [tuple(int(d == dim) for d in range(len(shape))) for dim in range(len(shape))]
        origin = self.offset((0,) * len(shape))
        return shape, tuple(self.offset(step) - origin for step in steps)


def fresh(value: Value, strides: Shape, stored: bool = False) -> Alias:
    cell = Cell(value, strides, value if stored else None)
    return Alias(cell, cell.blank, stored)


def mapped(tree: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    if isinstance(tree, list | tuple):
        return [mapped(each, kind, function) for each in tree]
    return function(tree) if isinstance(tree, kind) else tree


def _found(tree: Any, kind: type) -> Iterator[Any]:
    if isinstance(tree, kind):
        yield tree
    elif isinstance(tree, list | tuple):
        for each in tree:
            yield from _found(each, kind)


def call(lowering: Lowering, arguments: Mapping[str, Any], autocast: DType | None) -> Any:
    """Runs one operator on aliases."""
    values = {name: mapped(value, Alias, Alias.read) for name, value in arguments.items()}
    operands: list[Alias] = list(_found(list(arguments.values()), Alias))
    shared = _as_views(lowering, arguments, values, autocast) if lowering.rule in ALIASING else None
    if shared is not None:
        if not lowering.in_place:
            return shared
        if lowering.name in _CHANGE_THE_VIEW:
            if operands[0].is_argument and shared.pattern is not operands[0].pattern:
                raise UnsupportedError("changing the shape of an input")
            operands[0].pattern = shared.pattern
            return operands[0]
    result = lowering.run(values, autocast)
    if lowering.in_place:
        operands[0].write(result)
        return operands[0]
    memory_format = arguments.get("memory_format")
    layouts = [operand.layout() for operand in operands]

    def in_new_memory(value: Value) -> Alias:
        how = lowering.name, lowering.is_pointwise, value.shape, layouts, memory_format
        return fresh(value, eager_layout.result_strides(*how))

    return mapped(result, Value, in_new_memory)


def _as_views(
    lowering: Lowering,
    arguments: Mapping[str, Any],
    values: Mapping[str, Any],
    autocast: DType | None,
) -> Any:
    """The results as aliases, or None if eager would copy."""
    name, viewed = next((k, v) for k, v in arguments.items() if any(_found(v, Alias)))
    sources: list[Alias] = list(_found(viewed, Alias))
    result = lowering.run({**values, name: mapped(viewed, Alias, lambda a: a.pattern)}, autocast)
    patterns: list[Value] = list(_found(result, Value))
    if patterns and not _shares_memory(lowering.name, arguments, sources[0], patterns[0]):
        return None
    aliases = {}
    for pattern in patterns:
        root = pattern.operands[0] if pattern.op == "view" else pattern
        if 0 in pattern.shape:
            aliases[pattern] = Alias(sources[0].cell, full(pattern.shape, 0, pattern.dtype))
        elif root.op == "input":
            aliases[pattern] = Alias(root.attr.source, pattern)
        else:
            return None
    return mapped(result, Value, aliases.__getitem__)


def _shares_memory(name: str, arguments: Mapping[str, Any], source: Alias, result: Value) -> bool:
    memory_format = arguments.get("memory_format")
    if arguments.get("copy"):
        return False
    if 0 in result.shape:
        return True
    if name in _RESHAPES:
        return eager_layout.can_view(source.layout(), result.shape)
    if name in ("contiguous", "ravel") or memory_format not in (None, torch.preserve_format):
        return eager_layout.has_format(source.layout(), memory_format)
    return True


def as_strided(x: Alias, shape: list[Size], strides: list[Size], offset: Size | None) -> Alias:
    cell = x.cell
    if 0 in shape:
        return Alias(cell, view(cell.blank, shape, ()))
    if not eager_layout.has_format((cell.blank.shape, strides_of(cell.blank)), None):
        raise UnsupportedError("memory that is not contiguous")
    if offset is not None and cell.stored is not None:
        raise UnsupportedError("an offset into the storage of an input")
    start = x.offset((0,) * x.pattern.rank) if offset is None else offset
    last = start + sizes.offset_of([size - 1 for size in shape], strides)
    inside = sizes.at_least(cell.blank.numel - 1, last)
    if cell.stored is not None and not inside:
        raise UnsupportedError("memory outside an input")
    require(inside, "as_strided reaches outside its tensor")
    at = start + sizes.offset_of(axes(shape), strides)
    return Alias(cell, view(cell.blank, shape, unflatten_index(at, cell.blank.shape)))
