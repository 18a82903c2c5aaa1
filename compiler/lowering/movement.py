"""Operators that copy elements to new places."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from compiler.errors import ShapeError
from compiler.ir import layout, sizes
from compiler.ir.assumptions import require
from compiler.ir.dtypes import BOOL
from compiler.ir.graph import Storage
from compiler.ir.layout import positions, replaced, reshape, wrap_dim
from compiler.ir.primitives import concat, conform, scatter
from compiler.ir.sizes import Size, at_least, maximum, minimum
from compiler.ir.value import Operand, Scalar, Value, axes, expand, full, view, where
from compiler.lowering import autocast, views
from compiler.lowering.promotion import as_tensor, promote_types
from compiler.lowering.registry import RULES, Rule, lowers, named, register
from compiler.lowering.views import at_least_rank, wrap_dims

_COPYING_TWINS = named(
    """alias detach diagonal expand narrow permute select slice split split_with_sizes
        squeeze t transpose unbind unfold unsqueeze lift_fresh"""
)
for _name in _COPYING_TWINS:
    # A twin of its own, because the original is marked as sharing memory.
    lowers(f"{_name}_copy")(functools.partial(RULES[_name]))


@lowers("cat concat concatenate")
def cat(tensors: Sequence[Value], dim: int = 0) -> Value:
    dtype = functools.reduce(promote_types, (x.dtype for x in tensors))
    # A tensor of shape [0] fits any other, whatever its rank.
    pieces = [x.to(dtype) for x in tensors if x.shape != (0,)]
    return concat(pieces, wrap_dim(dim, pieces[0].rank)) if pieces else full((0,), 0, dtype)


@lowers("stack")
def stack(tensors: Sequence[Value], dim: int = 0) -> Value:
    return cat([views.unsqueeze(x, dim) for x in tensors], dim)


@lowers("flip")
def flip(x: Value, dims: Sequence[int]) -> Value:
    flipped = wrap_dims(dims, x.rank)
    index = [x.shape[d] - 1 - i if d in flipped else i for d, i in enumerate(axes(x.shape))]
    return view(x, x.shape, index)


@lowers("roll")
def roll(x: Value, shifts: Size | Sequence[Size], dims: int | Sequence[int] = ()) -> Value:
    shifts = shifts if isinstance(shifts, Sequence) else [shifts]
    if not wrap_dims(dims, x.rank) or x.rank == 0:
        return reshape(roll(layout.flatten(x), shifts, [0]), x.shape)
    index = list(axes(x.shape))
    for shift, dim in zip(shifts, wrap_dims(dims, x.rank), strict=True):
        index[dim] = (index[dim] + -shift % x.shape[dim]) % x.shape[dim] if x.shape[dim] != 0 else 0
    return view(x, x.shape, index)


@lowers("rot90")
def rot90(x: Value, turns: int, dims: Sequence[int]) -> Value:
    for _ in range(turns % 4):
        x = views.transpose(flip(x, [dims[1]]), *dims)
    return x


@lowers("repeat")
def repeat(x: Value, counts: Sequence[Size]) -> Value:
    x = reshape(x, (1,) * (len(counts) - x.rank) + x.shape)
    shape = [count * size for count, size in zip(counts, x.shape, strict=True)]
    return view(x, shape, [i % size for i, size in zip(axes(shape), x.shape, strict=True)])


@lowers("repeat_interleave.self_int")
def repeat_each(x: Value, count: Size, dim: int | None, output_size: Size | None = None) -> Value:
    if dim is None:
        x, dim = layout.flatten(x), 0
    dim = wrap_dim(dim, x.rank)
    shape = replaced(x.shape, dim, x.shape[dim] * count)
    return view(x, shape, replaced(axes(shape), dim, axes(shape)[dim] // count))


def overwrite(base: Value, source: Value, part: Callable[[Value], Value]) -> Value:
    """`base` with `source` in the place of the view `part(base)`."""
    blank = Value("input", (), base.shape, base.dtype, Storage("blank", (), None))
    pattern = part(blank)
    source = conform(source.to(base.dtype), pattern.shape, "the source of a write")
    if pattern.op == "full":
        return base
    return source if pattern is blank else scatter(base, source, pattern.attr)


def _scatter_into(select: Rule) -> Rule:
    return lambda base, source, *args: overwrite(base, source, lambda x: select(x, *args))


register(
    {
        "slice_scatter": views.slice_,
        "select_scatter": views.select,
        "diagonal_scatter": views.diagonal,
    },
    _scatter_into,
)


@lowers("diag_embed")
def diag_embed(x: Value, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    shape = list(x.shape[:-1])
    for dim in sorted(wrap_dims([dim1, dim2], x.rank + 1)):
        shape.insert(dim, x.shape[-1] + abs(offset))
    return overwrite(full(shape, 0, x.dtype), x, lambda y: views.diagonal(y, offset, dim1, dim2))


@lowers("block_diag")
def block_diag(blocks: Sequence[Value]) -> Value:
    matrices = at_least_rank(blocks, 2)
    widths = [x.shape[1] for x in matrices]
    margins = [(sizes.total(widths[:i]), sizes.total(widths[i + 1 :])) for i in range(len(widths))]
    return cat([layout.pad(x, [m], 0) for x, m in zip(matrices, margins, strict=True)])


def above_diagonal(rows: Size, columns: Size) -> Value:
    """How far right of the main diagonal each element of a matrix lies."""
    return positions(columns, 1, 2) - positions(rows, 0, 2)


def _margins(flat: Sequence[Size]) -> list[tuple[Size, Size]]:
    """PyTorch lists the last dim first."""
    return list(zip(flat[::2], flat[1::2], strict=True))[::-1]


def _reflected(i: Size, size: Size) -> Size:
    folded = maximum(i, -i)
    return minimum(folded, 2 * (size - 1) - folded)


_SOURCE_OF_PADDING: dict[str, Callable[[Size, Size], Size]] = {
    "reflect": _reflected,
    "replicate": lambda i, size: minimum(maximum(i, 0), size - 1),
    "circular": lambda i, size: (i + size) % size,
}


def pad_from_inside(x: Value, margins: Sequence[tuple[Size, Size]], mode: str) -> Value:
    for dim, (before, after) in enumerate(margins, x.rank - len(margins)):
        if (before, after) == (0, 0):
            continue
        if mode == "circular":
            x = layout.pad(
                x, [(minimum(before, 0), minimum(after, 0))] + [(0, 0)] * (x.rank - 1 - dim), 0
            )
            before, after = maximum(before, 0), maximum(after, 0)
        size = x.shape[dim]
        room = size - 1 - maximum(before, after) if mode == "reflect" else size - 1
        require(at_least(room, 0), f"dim {dim} is too short for {mode} padding")
        require(at_least(size + before + after, 0), f"the padding crops more than dim {dim} holds")
        shape = replaced(x.shape, dim, size + before + after)
        source = _SOURCE_OF_PADDING[mode](axes(shape)[dim] - before, size)
        x = view(x, shape, replaced(axes(shape), dim, source))
    return x


@lowers("pad")
def pad(
    x: Value, flat: Sequence[Size], mode: str = "constant", value: Scalar | None = None
) -> Value:
    margins = _margins(flat)
    if mode == "constant":
        for size, margin in zip(x.shape[::-1], margins[::-1], strict=False):
            require(at_least(size + sum(margin), 0), "the padding crops more than a dim holds")
        return layout.pad(x, margins, 0 if value is None else value)
    if mode not in _SOURCE_OF_PADDING:
        raise ShapeError(f"there is no padding mode {mode!r}")
    kind = {"reflect": "reflection", "replicate": "replication"}.get(mode)
    return pad_from_inside(autocast.inner(f"{kind}_pad{len(margins)}d", x), margins, mode)


def _regrouped(
    x: Value, split: Sequence[Size], order: Sequence[int], shape: Sequence[Size]
) -> Value:
    """Splits the last three dims, permutes the parts, and joins them again."""
    lead = x.rank - 3
    parts = reshape(x, (*x.shape[:lead], *split))
    moved = layout.permute(parts, [*range(lead), *(lead + dim for dim in order)])
    return reshape(moved, (*x.shape[:lead], *shape))


@lowers("pixel_shuffle")
def pixel_shuffle(x: Value, r: int) -> Value:
    c, h, w = x.shape[-3] // (r * r), *x.shape[-2:]
    return _regrouped(x, (c, r, r, h, w), (0, 3, 1, 4, 2), (c, h * r, w * r))


@lowers("pixel_unshuffle")
def pixel_unshuffle(x: Value, r: int) -> Value:
    c, h, w = x.shape[-3], x.shape[-2] // r, x.shape[-1] // r
    return _regrouped(x, (c, h, r, w, r), (0, 2, 4, 1, 3), (c * r * r, h, w))


@lowers("channel_shuffle native_channel_shuffle")
def channel_shuffle(x: Value, groups: Size) -> Value:
    return reshape(
        views.transpose(views.unflatten(x, 1, (groups, x.shape[1] // groups)), 1, 2), x.shape
    )


@lowers("cartesian_prod")
def cartesian_prod(vectors: Sequence[Value]) -> Value:
    if len(vectors) == 1:
        return vectors[0]
    return stack([layout.flatten(grid) for grid in views.meshgrid(vectors)], 1)


@lowers("copy")
def copy(x: Value, source: Operand) -> Value:
    filled = as_tensor(source, x.dtype)
    # Eager lets a source have more dims, as long as the extra ones are 1.
    return expand(layout.drop_dims(filled, range(filled.rank - x.rank)), x.shape)


def _as_column(x: Value) -> Value:
    return reshape(x, (x.numel, 1)) if x.rank < 2 else x


def _hstack(tensors: Any) -> Value:
    tensors = at_least_rank(tensors, 1)
    return cat(tensors, min(tensors[0].rank - 1, 1))


register(
    {
        "clone": lambda x: x,
        "_to_copy": lambda x, dtype=None: x.to(dtype or x.dtype),
        "view_copy.default": lambda x, shape: views.reshape(x, shape),
        "fill": copy,
        "zero": lambda x: full(x.shape, 0, x.dtype),
        "masked_fill": lambda x, mask, fill: where(mask.to(BOOL), as_tensor(fill, x.dtype), x),
        "hstack": _hstack,
        "vstack row_stack": lambda tensors: cat(at_least_rank(tensors, 2), 0),
        "dstack": lambda tensors: cat(at_least_rank(tensors, 3), 2),
        "column_stack": lambda tensors: cat([_as_column(x) for x in tensors], 1),
        "fliplr": lambda x: flip(x, [1]),
        "flipud": lambda x: flip(x, [0]),
        "tile": lambda x, counts: repeat(x, [1] * (x.rank - len(counts)) + list(counts)),
        "tril": lambda x, k=0: where(above_diagonal(*x.shape[-2:]) <= k, x, 0),
        "triu": lambda x, k=0: where(above_diagonal(*x.shape[-2:]) >= k, x, 0),
        "diag": lambda x, k=0: diag_embed(x, k) if x.rank == 1 else views.diagonal(x, k),
        "diagflat": lambda x, k=0: diag_embed(layout.flatten(x), k),
        "constant_pad_nd": lambda x, flat, value=0: pad(x, flat, "constant", value),
        "reflection_pad1d reflection_pad2d reflection_pad3d": (
            lambda x, flat: pad_from_inside(x, _margins(flat), "reflect")
        ),
        "replication_pad1d replication_pad2d replication_pad3d": (
            lambda x, flat: pad_from_inside(x, _margins(flat), "replicate")
        ),
    }
)
