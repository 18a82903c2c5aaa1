"""Operators whose result shares memory with their operand in eager."""

from collections.abc import Sequence
from typing import Any

from compiler.errors import ShapeError, UnsupportedError
from compiler.ir import layout, sizes
from compiler.ir.assumptions import example_of, is_equal, require, require_equal
from compiler.ir.dtypes import BOOL, DType
from compiler.ir.layout import move_dim, replaced, wrap_dim
from compiler.ir.primitives import measure
from compiler.ir.sizes import Size, at_least, maximum, minimum
from compiler.ir.value import Value, axes, bitcast, broadcast_shape, expand, view
from compiler.lowering.registry import Rule, lowers

# No tensor is this long, so a bound beyond it means "to the end".
_ENDLESS = 2**62


def wrap_dims(dims: int | Sequence[int], rank: int) -> list[int]:
    return [wrap_dim(dim, rank) for dim in ([dims] if isinstance(dims, int) else dims)]


def _inferred(shape: Sequence[Size], numel: Size) -> list[Size]:
    known = sizes.product(size for size in shape if size != -1)
    return [numel // known if size == -1 else size for size in shape]


@lowers("view.default _unsafe_view reshape", aliases=True)
def reshape(x: Value, shape: Sequence[Size]) -> Value:
    return layout.reshape(x, _inferred(shape, x.numel))


@lowers("view.dtype")
def view_as_dtype(x: Value, dtype: DType) -> Value:
    if dtype.bits != x.dtype.bits or (dtype is BOOL and x.dtype is not BOOL):
        raise UnsupportedError(f"viewing {x.dtype} as {dtype}")
    return bitcast(x, dtype)


@lowers("flatten", aliases=True)
def flatten(x: Value, start: int = 0, end: int = -1) -> Value:
    start, end = wrap_dims([start, end], x.rank)
    merged = sizes.product(x.shape[start : end + 1])
    return layout.reshape(x, (*x.shape[:start], merged, *x.shape[end + 1 :]))


@lowers("unflatten", aliases=True)
def unflatten(x: Value, dim: int, shape: Sequence[Size]) -> Value:
    dim = wrap_dim(dim, x.rank)
    return layout.reshape(x, replaced(x.shape, dim, *_inferred(shape, x.shape[dim])))


@lowers("permute", aliases=True)
def permute(x: Value, order: Sequence[int]) -> Value:
    return layout.permute(x, wrap_dims(order, x.rank))


@lowers("transpose swapaxes swapdims", aliases=True)
def transpose(x: Value, first: int, second: int) -> Value:
    a, b = wrap_dims([first, second], x.rank)
    return layout.permute(x, [b if dim == a else a if dim == b else dim for dim in range(x.rank)])


@lowers("movedim moveaxis", aliases=True)
def movedim(x: Value, source: int | Sequence[int], target: int | Sequence[int]) -> Value:
    moved = dict(zip(wrap_dims(target, x.rank), wrap_dims(source, x.rank), strict=True))
    others = (dim for dim in range(x.rank) if dim not in moved.values())
    return layout.permute(x, [moved[d] if d in moved else next(others) for d in range(x.rank)])


@lowers("squeeze", aliases=True)
def squeeze(x: Value, dims: int | Sequence[int] | None = None) -> Value:
    chosen = range(x.rank) if dims is None or x.rank == 0 else wrap_dims(dims, x.rank)
    return layout.drop_dims(x, [dim for dim in chosen if is_equal(x.shape[dim], 1)])


@lowers("unsqueeze", aliases=True)
def unsqueeze(x: Value, dim: int) -> Value:
    return layout.unsqueeze(x, wrap_dim(dim, x.rank + 1))


@lowers("expand broadcast_to", aliases=True)
def expand_(x: Value, shape: Sequence[Size], implicit: bool = False) -> Value:
    return expand(x, [x.shape[i - len(shape)] if n == -1 else n for i, n in enumerate(shape)])


def from_start(position: Size, size: Size) -> Size:
    """A position that may count from the end."""
    if example_of(position) is None:
        return position + size * at_least(-1, position)
    return position + size if position < 0 else position


def slice_range(size: Size, start: Size | None, end: Size | None, step: Size) -> tuple[Size, Size]:
    """The first position and the length of a slice with a positive step."""

    def clamped(bound: Size) -> Size:
        if isinstance(bound, int) and abs(bound) >= _ENDLESS:
            return size if bound > 0 else 0
        return minimum(maximum(from_start(bound, size), 0), size)

    first = 0 if start is None else clamped(start)
    last = size if end is None else clamped(end)
    covered = maximum(last - first, 0)
    if isinstance(step, int) and step >= _ENDLESS:
        return first, minimum(covered, 1)
    return first, (covered + step - 1) // step


@lowers("slice", aliases=True)
def slice_(x: Value, dim: int, start: Size | None, end: Size | None, step: Size = 1) -> Value:
    dim = wrap_dim(dim, x.rank)
    require(at_least(step, 1), "the step of a slice must be positive")
    first, length = slice_range(x.shape[dim], start, end, step)
    return layout.narrow(x, dim, first, length, step)


@lowers("narrow", aliases=True)
def narrow(x: Value, dim: int, start: Size | Value, length: Size) -> Value:
    dim = wrap_dim(dim, x.rank)
    first = from_start(measure(start, None) if isinstance(start, Value) else start, x.shape[dim])
    for part in (first, length, x.shape[dim] - first - length):
        require(at_least(part, 0), f"narrow reaches outside dim {dim}")
    return layout.narrow(x, dim, first, length)


@lowers("select", aliases=True)
def select(x: Value, dim: int, index: Size) -> Value:
    dim = wrap_dim(dim, x.rank)
    at = from_start(index, x.shape[dim])
    for part in (at, x.shape[dim] - 1 - at):
        require(at_least(part, 0), f"index {index} is out of range for dim {dim}")
    return layout.select(x, dim, at)


@lowers("diagonal", aliases=True)
def diagonal(x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    rows, columns = wrap_dims([dim1, dim2], x.rank)
    skipped = {rows: maximum(-offset, 0), columns: maximum(offset, 0)}
    length = maximum(minimum(*(x.shape[dim] - skip for dim, skip in skipped.items())), 0)
    shape = [size for dim, size in enumerate(x.shape) if dim not in skipped] + [length]
    *kept, step = axes(shape)
    others = iter(kept)
    return view(
        x, shape, [step + skipped[d] if d in skipped else next(others) for d in range(x.rank)]
    )


@lowers("unfold", aliases=True)
def unfold(x: Value, dim: int, size: Size, step: Size) -> Value:
    if x.rank == 0:
        return view(x, (size,), ())
    dim = wrap_dim(dim, x.rank)
    require(at_least(x.shape[dim], size), "the window of unfold is longer than its dim")
    shape = (*replaced(x.shape, dim, (x.shape[dim] - size) // step + 1), size)
    *outer, inside = axes(shape)
    return view(x, shape, replaced(outer, dim, outer[dim] * step + inside))


@lowers("split_with_sizes unsafe_split_with_sizes", aliases=True)
def split_with_sizes(x: Value, lengths: Sequence[Size], dim: int = 0) -> list[Value]:
    dim = wrap_dim(dim, x.rank)
    require_equal(sizes.total(lengths), x.shape[dim], "the parts of a split")
    for length in lengths:
        require(at_least(length, 0), "a part of a split has a negative size")
    return [layout.narrow(x, dim, sizes.total(lengths[:i]), n) for i, n in enumerate(lengths)]


@lowers("split unsafe_split", aliases=True)
def split(x: Value, length: Size | Sequence[Size], dim: int = 0) -> list[Value]:
    if isinstance(length, Sequence):
        return split_with_sizes(x, length, dim)
    size = x.shape[wrap_dim(dim, x.rank)]
    whole = max(int((size + length - 1) // length), 1) - 1 if length else 0
    return split_with_sizes(x, [length] * whole + [size - length * whole], dim)


@lowers("chunk unsafe_chunk", aliases=True)
def chunk(x: Value, count: int, dim: int = 0) -> list[Value]:
    size = x.shape[wrap_dim(dim, x.rank)]
    return split(x, (size + count - 1) // count if size else [0] * count, dim)


@lowers("tensor_split.sections tensor_split.indices", aliases=True)
def tensor_split(x: Value, parts: Size | Sequence[Size], dim: int = 0) -> list[Value]:
    if isinstance(parts, Sequence):
        return [slice_(x, dim, a, b) for a, b in zip([0, *parts], [*parts, None], strict=True)]
    each, extra = sizes.divide(x.shape[wrap_dim(dim, x.rank)], parts)
    return split_with_sizes(x, [each + at_least(extra, i + 1) for i in range(parts)], dim)


@lowers("unbind", aliases=True)
def unbind(x: Value, dim: int = 0) -> list[Value]:
    dim = wrap_dim(dim, x.rank)
    return [layout.select(x, dim, at) for at in range(x.shape[dim])]


def at_least_rank(x: Any, rank: int) -> Any:
    if not isinstance(x, Value):
        return [at_least_rank(each, rank) for each in x]
    if x.rank >= rank:
        return x
    rows, columns = (1, 1, *x.shape)[-2:]
    return layout.reshape(x, (rows, columns, 1)[:rank])


@lowers("broadcast_tensors", aliases=True)
def broadcast_tensors(tensors: Sequence[Value]) -> list[Value]:
    shape = broadcast_shape(*(x.shape for x in tensors))
    return [expand(x, shape) for x in tensors]


@lowers("meshgrid", aliases=True)
def meshgrid(vectors: Sequence[Value], indexing: str = "ij") -> list[Value]:
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [vectors[dim].numel for dim in dims]
    return [
        expand(layout.along(x, d, len(dims)), shape) for x, d in zip(vectors, dims, strict=True)
    ]


def _matrix_transpose(x: Value) -> Value:
    if x.rank == 1:
        raise ShapeError("a vector has no matrix transpose")
    return move_dim(x, x.rank - 1, x.rank - 2) if x.rank else x


_SHORT: dict[str, Rule] = {
    "alias detach lift_fresh positive contiguous real conj _conj": lambda x: x,
    "resolve_conj resolve_neg conj_physical": lambda x: x,
    "view_as reshape_as": lambda x, other: layout.reshape(x, other.shape),
    "expand_as": lambda x, other: expand(x, other.shape),
    "ravel": layout.flatten,
    "t numpy_T matrix_H": lambda x: layout.permute(x, range(x.rank)[::-1]),
    "mT mH adjoint": _matrix_transpose,
    "linalg_diagonal": lambda x, offset, dim1, dim2: diagonal(x, offset, dim1, dim2),
    "hsplit": lambda x, parts: tensor_split(x, parts, min(x.rank - 1, 1)),
    "vsplit": lambda x, parts: tensor_split(x, parts, 0),
    "dsplit": lambda x, parts: tensor_split(x, parts, 2),
    "atleast_1d": lambda x: at_least_rank(x, 1),
    "atleast_2d": lambda x: at_least_rank(x, 2),
    "atleast_3d": lambda x: at_least_rank(x, 3),
    "to.dtype to.device to.dtype_layout": lambda x, dtype=None: x.to(dtype or x.dtype),
    "to.other type_as": lambda x, other: x.to(other.dtype),
}
for _names, _rule in _SHORT.items():
    lowers(_names, aliases=True)(_rule)
