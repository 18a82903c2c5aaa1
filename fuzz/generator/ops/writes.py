"""Writes into a tensor, mostly through a view. Other ops write through their in-place twins."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.draw import ANY, NUMBER, Draw
from fuzz.generator.ops.indexing import put_at
from fuzz.generator.ops.views import END, position, slice_of
from fuzz.generator.sizes import least
from fuzz.generator.table import COMMON, CORE, op, recipe


def _writable(g: Draw, kinds: str = ANY) -> Value:
    x = g.tensor(kinds, (1, 5))
    return x if g.builder.is_writable(x) else g.call("clone", x)


def _part(g: Draw, x: Value) -> Value:
    """A view of `x`, or `x` itself if the settings leave out the ops for one."""
    for _ in range(g.pick((1, 1, 2, 0))):
        with g.builder.attempt():
            how = g.pick(("slice", "select", "slice", "transpose", "diagonal", "view"))
            require(x.rank > (how in ("transpose", "diagonal")))
            if how == "slice":
                x = slice_of(g, x)
            elif how == "select":
                dim = g.integer(0, x.rank - 1)
                x = g.call("select.int", x, dim, position(g, x.shape[dim]))
            elif how == "view":
                require(all(tensor.is_contiguous() for tensor in x.tensors))
                x = g.call("view", x, (-1,))
            else:
                x = (
                    g.call("transpose.int", x, 0, 1)
                    if how == "transpose"
                    else g.call("diagonal", x)
                )
    return x


def _apart(g: Draw, source: Value, destination: Value) -> Value:
    return g.call("clone", source) if source.memory is destination.memory else source


@op("copy", CORE, feature="inplace")
def copy(g: Draw, name: str) -> Any:
    part = _part(g, _writable(g))
    source = g.partner(part, ANY, grow=False)
    g.castable(source, part.dtype)
    return g.call("copy_", part, _apart(g, source, part))


@op("fill", COMMON, feature="inplace")
def fill(g: Draw, name: str) -> Any:
    part = _part(g, _writable(g))
    if g.chance(0.25):
        return g.call("fill_.Tensor", part, g.new((), part.dtype))
    return g.call("fill_.Scalar", part, g.number(part))


@op("zero", COMMON, feature="inplace")
def zero(g: Draw, name: str) -> Any:
    return g.call("zero_", _part(g, _writable(g)))


@recipe(CORE, "inplace")
def update_part(g: Draw) -> Any:
    part = _part(g, _writable(g, NUMBER))
    if g.chance(0.2):
        return g.call(g.pick(("relu_", "neg_", "abs_")), part)
    other = g.number(part) if g.chance(0.4) else _apart(g, g.partner(part, grow=False), part)
    return g.call(g.pick(("add_.Tensor", "mul_.Tensor", "sub_.Tensor")), part, other)


@recipe(2 * COMMON, "inplace")
def assign_at_indices(g: Draw) -> Any:
    return put_at(g, "index_put_", _writable(g))


@recipe(CORE, "inplace")
def update_from_itself(g: Draw) -> Any:
    """Write a tensor's own elements back at other places, as caches and stencils do.

    The values pass through a new tensor, which a compiler must not optimise away.
    """
    x = _writable(g)
    dim = g.dim(x, lambda size: least(size) > 1) % x.rank
    if g.chance(0.3):
        moved = g.call("flip", x, (dim,)) if g.chance(0.5) else g.call("roll", x, (1,), (dim,))
        return g.call(g.pick(("copy_", "add_.Tensor")), x, moved)
    distance = g.integer(1, min(least(x.shape[dim]) - 1, 3))
    source, destination = g.sample(((0, -distance), (distance, END)), 2)
    step, args = g.pick((("clone", []), ("mul.Tensor", [2]), ("add.Tensor", [1]), ("clone", [])))
    read = g.call("slice.Tensor", x, dim, *source)
    moved = g.call(step, read, *args, twin=False)
    write = g.pick(("copy_", "copy_", "add_.Tensor"))
    return g.call(write, g.call("slice.Tensor", x, dim, *destination), moved)
