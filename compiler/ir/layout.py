"""Rearrangements, each written as one `view`. Dims here are never negative."""

from collections.abc import Sequence
from functools import lru_cache

from compiler.errors import ShapeError
from compiler.ir import sizes
from compiler.ir.assumptions import require_equal
from compiler.ir.primitives import scatter
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Scalar, Value, axes, full, iota, view


def wrap_dim(dim: int, rank: int) -> int:
    """A dim as PyTorch counts it, from either end. A scalar answers to 0 and -1."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise ShapeError(f"dim {dim} is out of range for {rank} dims")
    return int(dim) % rank


def replaced(items: Sequence[Size], dim: int, *new: Size) -> Shape:
    return (*items[:dim], *new, *items[dim + 1 :])


def unflatten_index(flat: Size, shape: Sequence[Size]) -> list[Size]:
    index: list[Size] = []
    for size in shape[:0:-1]:
        flat, digit = sizes.divide(flat, size)
        index.append(digit)
    return [flat, *reversed(index)] if shape else []


@lru_cache(maxsize=4096)
def reshape_index(old: Shape, new: Shape) -> Shape:
    """Where each position of `new` lies in `old`. Dims are regrouped in the smallest runs."""
    position = axes(new)
    ends = {sizes.product(new[:end]): end for end in range(len(new) + 1)}
    index: list[Size] = []
    start = 0
    for stop in range(1, len(old) + 1):
        end = len(new) if stop == len(old) else ends.get(sizes.product(old[:stop]))
        if end is not None:
            flat = sizes.offset_of(position[start:end], sizes.contiguous_strides(new[start:end]))
            index += unflatten_index(flat, old[len(index) : stop])
            start = end
    return tuple(0 if size == 1 else i for i, size in zip(index, old, strict=True))


def reshape(x: Value, shape: Sequence[Size]) -> Value:
    shape = tuple(shape)
    if shape == x.shape:
        return x
    require_equal(x.numel, sizes.product(shape), "reshape")
    if 0 in shape or 0 in x.shape:
        return full(shape, 0, x.dtype)
    return view(x, shape, reshape_index(x.shape, shape))


def flatten(x: Value) -> Value:
    return reshape(x, (x.numel,))


def permute(x: Value, order: Sequence[int]) -> Value:
    shape = [x.shape[dim] for dim in order]
    position = axes(shape)
    return view(x, shape, [position[order.index(dim)] for dim in range(x.rank)])


def move_dim(x: Value, source: int, target: int) -> Value:
    order = [dim for dim in range(x.rank) if dim != source]
    order.insert(target, source)
    return permute(x, order)


def transpose_last(x: Value) -> Value:
    return move_dim(x, x.rank - 1, x.rank - 2)


def narrow(x: Value, dim: int, start: Size, length: Size, step: Size = 1) -> Value:
    shape = replaced(x.shape, dim, length)
    position = axes(shape)
    return view(x, shape, replaced(position, dim, start + position[dim] * step))


def select(x: Value, dim: int, at: Size) -> Value:
    shape = replaced(x.shape, dim)
    position = axes(shape)
    return view(x, shape, (*position[:dim], at, *position[dim:]))


def unsqueeze(x: Value, dim: int) -> Value:
    shape = (*x.shape[:dim], 1, *x.shape[dim:])
    return view(x, shape, replaced(axes(shape), dim))


def drop_dims(x: Value, dims: Sequence[int]) -> Value:
    """Removes dims of size 1."""
    shape = [size for dim, size in enumerate(x.shape) if dim not in dims]
    position = iter(axes(shape))
    return view(x, shape, [0 if dim in dims else next(position) for dim in range(x.rank)])


def along(vector: Value, dim: int, rank: int) -> Value:
    """A vector, shaped to broadcast along `dim` of a tensor of `rank` dims."""
    return reshape(vector, replaced((1,) * rank, dim, vector.numel))


def positions(size: Size, dim: int, rank: int) -> Value:
    """0, 1, ... `size` - 1, shaped to broadcast along `dim`."""
    return iota(replaced((1,) * rank, dim, size), dim)


def pad(x: Value, margins: Sequence[tuple[Size, Size]], fill: Scalar) -> Value:
    """Adds (before, after) elements to each of the last dims. Negative margins crop."""
    margins = [(0, 0)] * (x.rank - len(margins)) + list(margins)
    shape = [size + before + after for size, (before, after) in zip(x.shape, margins, strict=True)]
    for dim, (before, after) in enumerate(margins):
        start, cut = sizes.maximum(-before, 0), sizes.maximum(-after, 0)
        if (start, cut) != (0, 0):
            x = narrow(x, dim, start, sizes.maximum(x.shape[dim] - start - cut, 0))
    index = [i + sizes.maximum(m[0], 0) for i, m in zip(axes(x.shape), margins, strict=True)]
    return scatter(full(shape, fill, x.dtype), x, index)
