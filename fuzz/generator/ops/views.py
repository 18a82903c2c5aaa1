"""Ops that show the same elements in another shape or order."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator import data
from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.draw import ANY, Draw
from fuzz.generator.sizes import Dynamic, Shape, Size, is_static, least, most, product, resized
from fuzz.generator.table import COMMON, CORE, op

END = 2**63 - 1  # what `x[a:]` passes as its end
_FAR_BOUNDS = (2**31 - 1, 2**31, 2**32, END - 1, END)


def static(size: Size) -> bool:
    return isinstance(size, int)


def _factors(g: Draw, size: Size) -> tuple[Size, Size]:
    sizes = size.sizes if isinstance(size, Dynamic) else (size,)
    # A dynamic size is split only where it is a multiple by construction, not by chance.
    divisors = [n for n in range(2, 17) if static(size) and all(each % n == 0 for each in sizes)]
    factor = g.pick(divisors or [1])
    return (factor, size // factor) if g.chance(0.5) else (size // factor, factor)


def _regrouped(g: Draw, shape: Shape) -> Shape:
    for _ in range(g.integer(1, 2)):
        if len(shape) > 1 and g.chance(0.55):
            dim = g.integer(0, len(shape) - 2)
            shape = (*shape[:dim], shape[dim] * shape[dim + 1], *shape[dim + 2 :])
        elif shape:
            dim = g.integer(0, len(shape) - 1)
            shape = resized(shape, dim, *_factors(g, shape[dim]))
        else:
            shape = (1,)
    if g.chance(0.15):
        shape = tuple(g.sample(shape, len(shape)))
    return () if product(shape) == 1 and g.chance(0.3) else shape


@op("reshape", 2 * CORE)
@op("view", CORE)
def reshape(g: Draw, name: str) -> Any:
    x = g.tensor()
    if name == "view":
        require(all(tensor.is_contiguous() for tensor in x.tensors))
        if x.kind == "i" and x.rank and g.has("special", 0.1):
            return g.call("view.dtype", x, g.any_dtype("i"))
    shape = _regrouped(g, x.shape)
    if shape and 0 not in shape and g.chance(0.4):
        shape = resized(shape, g.integer(0, len(shape) - 1), -1)
    return g.call(name, x, shape)


@op("reshape_as view_as")
def reshape_as(g: Draw, name: str) -> Any:
    x = g.tensor()
    require(name == "reshape_as" or all(tensor.is_contiguous() for tensor in x.tensors))
    return g.call(name, x, g.new(_regrouped(g, x.shape), x.dtype))


@op("flatten", CORE)
def flatten(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (0 if g.chance(0.1) else 2, 5))
    if x.rank < 2 or g.chance(0.4):
        return g.call("flatten.using_ints", x)
    first, last = sorted(g.sample(range(x.rank), 2))
    return g.call("flatten.using_ints", x, g.signed(first, x.rank), g.signed(last, x.rank))


@op("unflatten", COMMON)
def unflatten(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 4))
    dim = g.dim(x)
    first, second = _factors(g, x.shape[dim])
    return g.call("unflatten.int", x, dim, (first, -1 if g.chance(0.3) else second))


@op("ravel detach atleast_1d atleast_2d atleast_3d", ranks=(0, 5))
@op("t", COMMON, ranks=(1, 2))
@op("mT", ranks=(2, 5))
def rearrange(g: Draw, name: str, ranks: tuple[int, int]) -> Any:
    return g.call(name, g.tensor(ANY, ranks))


@op("clone", COMMON)
@op("contiguous", COMMON)
def copy_layout(g: Draw, name: str) -> Any:
    x = g.tensor()
    layout = torch.channels_last if x.rank == 4 and g.flag() else torch.contiguous_format
    if name == "clone":
        return g.call(name, x, memory_format=g.option(None, layout))
    require(not any(tensor.is_contiguous(memory_format=layout) for tensor in x.tensors))
    return g.call(name, x, memory_format=layout)


@op("transpose", 2 * CORE, overload="transpose.int")
@op("movedim", overload="movedim.int")
@op("swapaxes", overload="swapaxes")
def transpose(g: Draw, name: str, overload: str) -> Any:
    x = g.tensor(ANY, (2, 5))
    return g.call(overload, x, *g.dims(x, 2))


@op("permute", CORE)
def permute(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (2, 5))
    order = g.sample(range(x.rank)[::-1], x.rank)
    return g.call(name, x, [g.signed(dim, x.rank) for dim in order] if g.flag() else order)


@op("unsqueeze", CORE)
def unsqueeze(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (0, 4))
    return g.call(name, x, g.signed(g.integer(0, x.rank), x.rank + 1))


@op("squeeze", CORE)
def squeeze(g: Draw, name: str) -> Any:
    x = g.tensor()
    if g.chance(0.25):
        return g.call(name, x) if g.chance(0.5) else g.call("squeeze.dims", x, g.dims(x))
    return g.call("squeeze.dim", x, g.dim(x, None if g.chance(0.2) else lambda size: size == 1))


@op("expand", CORE)
@op("broadcast_to expand_as")
def expand(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (0, 4))
    shape = tuple(g.size() if size == 1 else size for size in x.shape)
    lead = (g.size(),) if shape == x.shape or g.chance(0.3) else ()
    g.fits(*lead, *shape)
    if name == "expand_as":
        return g.call(name, x, g.new(lead + shape, x.dtype))
    kept = (-1 if a == b and g.chance(0.4) else b for a, b in zip(x.shape, shape, strict=True))
    return g.call(name, x, (*lead, *kept))


@op("broadcast_tensors")
def broadcast_tensors(g: Draw, name: str) -> Any:
    x = g.tensor()
    return g.call(name, [x, g.partner(x, ANY)])


def slice_bounds(g: Draw, size: Size) -> tuple[Any, Any, int]:
    """The start, end and step of a slice of a dim."""
    step = g.pick((2, 3, 2, 5)) if g.chance(0.25) else 1
    if isinstance(size, Dynamic):
        choices = (
            (1, END),
            (0, -1),
            (0, 2),
            (-2, END),
            (1, -1),
            (1, size),
            (0, size // 2),
            (0, END),
        )
        start, end = g.pick(choices)
    else:
        start = g.integer(0, max(size - 1, 0)) if g.chance(0.6) else 0
        end = g.integer(0 if g.has("empty") else min(start + 1, size), size)
        start -= size if start and g.chance(0.3) else 0
        end = (
            END
            if end == size and g.chance(0.8)
            else end - size
            if end < size and g.chance(0.3)
            else end
        )
    if g.has("special", 0.4):
        far = g.pick((most(size) + 1, most(size) + 100, *_FAR_BOUNDS))
        start, end = (-far - g.integer(0, 1), end) if g.chance(0.3) else (start, far)
    return start, end, step


def slice_of(g: Draw, x: Value) -> Value:
    dim = g.dim(x) if g.has("special", 0.2) else g.integer(0, x.rank - 1)
    return g.call("slice.Tensor", x, dim, *slice_bounds(g, x.shape[dim]))


@op("slice", 3 * CORE)
def slice_(g: Draw, name: str) -> Any:
    return slice_of(g, g.tensor(ANY, (1, 5)))


def position(g: Draw, size: Size) -> int:
    return g.integer(0, least(size) - 1) - (least(size) if g.chance(0.3) else 0)


@op("select", CORE)
def select(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dim = g.dim(x)
    return g.call("select.int", x, dim, position(g, x.shape[dim]))


@op("narrow", COMMON)
def narrow(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dim = g.dim(x)
    size = x.shape[dim]
    start = g.integer(0, least(size) - 1)
    length = size - start if g.chance(0.3) else g.integer(1, least(size) - start)
    return g.call(name, x, dim, g.signed(start, size) if isinstance(size, int) else start, length)


@op("diagonal", COMMON)
def diagonal(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (2, 5))
    dims = g.dims(x, 2)
    require(is_static(x.shape[dim] for dim in dims) or x.shape[dims[0]] == x.shape[dims[1]])
    return g.call(name, x, g.option(0, 1, -1, 2), *dims)


@op("unfold")
def unfold(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 4))
    dim = g.dim(x)
    return g.call(name, x, dim, g.integer(1, min(least(x.shape[dim]), 4)), g.integer(1, 3))


@op("as_strided")
def as_strided(g: Draw, name: str) -> Any:
    # Only an input's memory has a layout that every compiler must agree on.
    shape = [g.integer(1, 4) for _ in range(g.integer(1, 3))]
    strides, offset = [g.integer(0, 5) for _ in shape], g.option(None, 1, 3)
    reach = sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    dtype = g.dtype()
    x = g.filled((reach + (offset or 0) + g.integer(1, 3),), dtype, data.ordinary(dtype)[0])
    return g.call(name, x, shape, strides, offset)


@op("split chunk", COMMON)
@op("split_with_sizes", COMMON)
@op("tensor_split")
def split(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dim = g.dim(x, static)
    size = least(x.shape[dim])
    cut = g.integer(min(1, size), max(size - 1, 1))
    if name == "split":
        return g.call("split.Tensor", x, max(cut, size // 6), dim)
    if name == "split_with_sizes":
        second = g.integer(0, size - cut)
        return g.call(
            name, x, [n for n in (cut, second, size - cut - second) if n or g.has("empty")], dim
        )
    if name == "tensor_split" and g.chance(0.5):
        return g.call("tensor_split.indices", x, (cut,), dim)
    return g.call(name if name == "chunk" else "tensor_split.sections", x, g.integer(2, 4), dim)


@op("unbind", COMMON)
def unbind(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    return g.call("unbind.int", x, g.dim(x, lambda size: static(size) and 0 < least(size) <= 8))
