"""Reads and writes at positions that tensors give."""

from collections.abc import Sequence

from compiler.errors import ShapeError
from compiler.ir import layout, sizes
from compiler.ir.assumptions import require, require_equal
from compiler.ir.dtypes import BOOL, I64, U8
from compiler.ir.layout import along, flatten, replaced, reshape, wrap_dim
from compiler.ir.primitives import conform, fail_if, gather, measure, reduce, scan, scatter
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import (
    Operand,
    Scalar,
    Value,
    apply,
    axes,
    broadcast_shape,
    expand,
    full,
    iota,
    view,
    where,
)
from compiler.lowering.arithmetic import div
from compiler.lowering.movement import copy, repeat_each, stack
from compiler.lowering.promotion import as_tensor, for_arithmetic
from compiler.lowering.registry import lowers, register
from compiler.lowering.views import at_least_rank, broadcast_tensors, unbind

_COMBINE = {"add": "add", "sum": "add", "mean": "add", "multiply": "mul", "prod": "mul"}
_COMBINE |= {"amax": "max", "amin": "min"}


def checked(index: Value, size: Size, from_end: bool = False) -> Value:
    """`index` as positions in `range(size)`. The compiled function raises for any other."""
    index = index.to(I64)
    outside = (index < (-size if from_end else 0)) | (index >= size)
    fail_if(outside, IndexError, f"an index is out of range for a dim of size {size}")
    return where(index < 0, index + size, index) if from_end else index


def _with(index: Sequence[Size], dim: int, *new: Size | Value) -> list[Size | Value]:
    return [*index[:dim], *new, *index[dim + 1 :]]


def take_along(x: Value, dim: int, index: Value) -> Value:
    return gather(x, index.shape, _with(axes(index.shape), dim, index))


def take_slices(x: Value, dim: int, index: Value) -> Value:
    """The dims of `index` take the place of `dim`."""
    shape = replaced(x.shape, dim, *index.shape)
    position, end = axes(shape), dim + index.rank
    spread = view(index, shape, position[dim:end])
    return gather(x, shape, [*position[:dim], spread, *position[end:]])


def _fits_inside(index: Value, x: Value, except_dim: int | None) -> None:
    require_equal(index.rank, x.rank, "the rank of an index")
    for dim, (wanted, size) in enumerate(zip(index.shape, x.shape, strict=True)):
        if dim != except_dim:
            require(sizes.at_least(size, wanted), f"the index is too large in dim {dim}")


@lowers("gather")
def gather_(x: Value, dim: int, index: Value, sparse_grad: bool = False) -> Value:
    if index.numel == 0:
        return full(index.shape, 0, x.dtype)
    source, at = at_least_rank([x, index], 1)
    dim = wrap_dim(dim, source.rank)
    _fits_inside(at, source, dim)
    return reshape(take_along(source, dim, checked(at, source.shape[dim])), index.shape)


@lowers("take_along_dim")
def take_along_dim(x: Value, index: Value, dim: int | None) -> Value:
    if dim is None:
        return gather_(flatten(x), 0, flatten(index))
    dim = wrap_dim(dim, x.rank)
    shape = broadcast_shape(replaced(x.shape, dim, 1), index.shape)
    source = expand(x, replaced(shape, dim, x.shape[dim]))
    rest = apply("rem", index, x.shape[dim])
    return gather_(source, dim, expand(where(rest < 0, rest + x.shape[dim], rest), shape))


@lowers("index_select")
def index_select(x: Value, dim: int, index: Value) -> Value:
    if x.rank == 0:
        return reshape(index_select(flatten(x), 0, index), ())
    dim = wrap_dim(dim, x.rank)
    return take_slices(x, dim, checked(flatten(index), x.shape[dim]))


def true_positions(mask: Value, count: Size | None = None) -> Value:
    """Where the flattened `mask` is true."""
    flat = flatten(mask)
    if count is None:
        count = measure(reduce("add", flat.to(I64), [0]))
    # False elements all land in one spare place at the end.
    place = where(flat, scan("add", flat.to(I64), 0) - 1, count)
    return layout.narrow(
        scatter(full((count + 1,), 0, I64), iota(flat.shape, 0), [place]), 0, 0, count
    )


def _coordinates(mask: Value, count: Size | None = None) -> list[Value]:
    flat = true_positions(mask, count)
    strides = sizes.contiguous_strides(mask.shape)
    whole = [flat if stride == 1 else flat / stride for stride in strides]
    return whole[:1] + [apply("rem", w, n) for w, n in zip(whole[1:], mask.shape[1:], strict=True)]


@lowers("nonzero argwhere")
def nonzero(x: Value, count: Size | None = None) -> Value:
    if x.rank == 0:
        return full((measure(x.to(BOOL)), 0), 0, I64)
    return stack(_coordinates(x.to(BOOL), count), 1)


@lowers("nonzero_static")
def nonzero_static(x: Value, size: Size, fill_value: int = -1) -> Value:
    if x.rank == 0:
        return full((size, 0), 0, I64)
    found = reduce("add", flatten(x.to(BOOL)).to(I64), [0])
    return where(iota((size, 1), 0) < found, nonzero(x, size), fill_value)


@lowers("masked_select")
def masked_select(x: Value, mask: Value) -> Value:
    x, mask = broadcast_tensors([x, mask])
    return take_slices(flatten(x), 0, true_positions(mask.to(BOOL)))


@lowers("masked_scatter")
def masked_scatter(x: Value, mask: Value, source: Value) -> Value:
    x, mask = broadcast_tensors([x, mask.to(BOOL)])
    taken = scan("add", flatten(mask).to(I64), 0)
    fail_if(taken > source.numel, IndexError, "masked_scatter has too few source elements")
    return where(mask, take_slices(flatten(source), 0, reshape(taken - 1, x.shape)), x)


def _advanced(x: Value, index: Sequence[Value | None]) -> tuple[Value, Shape, list[Size | Value]]:
    """What `x[index]` reads: `x` with a dim for each 0-dim mask, the shape, and the position."""
    tensors: dict[int, Value] = {}
    masked: set[int] = set()
    dim = 0
    for entry in index:
        if entry is not None and entry.dtype in (BOOL, U8):
            if entry.rank == 0:
                x, entry = layout.unsqueeze(x, dim), flatten(entry)
            mask = conform(entry.to(BOOL), x.shape[dim : dim + entry.rank], "a mask")
            tensors |= dict(enumerate(_coordinates(mask), dim))
            masked |= set(range(dim, dim + entry.rank))
            dim += entry.rank
            continue
        if entry is not None:
            tensors[dim] = entry
        dim += 1
    if dim > x.rank:
        raise ShapeError(f"too many indices for {x.rank} dims")
    if not tensors:
        return x, x.shape, list(axes(x.shape))
    joint = broadcast_shape(*(tensor.shape for tensor in tensors.values()))
    others = [size for d, size in enumerate(x.shape) if d not in tensors]
    # The indexed dims stay in place if they are neighbours, and go to the front otherwise.
    start = min(tensors) if max(tensors) - min(tensors) < len(tensors) else 0
    shape = (*others[:start], *joint, *others[start:])
    position, end = axes(shape), start + len(joint)
    kept = iter((*position[:start], *position[end:]))

    def entry_for(d: int) -> Size | Value:
        if d not in tensors:
            return next(kept)
        at = tensors[d] if d in masked or 0 in shape else checked(tensors[d], x.shape[d], True)
        return view(expand(at.to(I64), joint), shape, position[start:end])

    return x, shape, [entry_for(d) for d in range(x.rank)]


@lowers("index _unsafe_index")
def index_(x: Value, index: Sequence[Value | None]) -> Value:
    return gather(*_advanced(x, index))


def write(base: Value, source: Value, at: Sequence[Size | Value], combine: str | None) -> Value:
    if combine in ("add", "mul") and base.dtype is BOOL:
        combine = "max" if combine == "add" else "min"
    return scatter(base, source.to(base.dtype), at, combine)


@lowers("index_put _unsafe_index_put")
def index_put(
    x: Value, index: Sequence[Value | None], values: Value, accumulate: bool = False
) -> Value:
    given = [(dim, entry) for dim, entry in enumerate(index) if entry is not None]
    if len(given) == 1 and given[0][1].dtype is BOOL and values.numel == 1 and not accumulate:
        dim, mask = given[0]
        mask = conform(mask, x.shape[dim : dim + mask.rank], "a mask")
        spread = view(mask, x.shape, axes(x.shape)[dim : dim + mask.rank])
        return where(spread, reshape(values, ()).to(x.dtype), x)
    base, shape, at = _advanced(x, index)
    source = copy(full(shape, 0, x.dtype), values)
    return reshape(write(base, source, at, "add" if accumulate else None), x.shape)


def reduce_into(
    x: Value, source: Value, at: Sequence[Size | Value], how: str | None, include_self: bool = True
) -> Value:
    combine = None if how is None else _COMBINE[how]
    if combine is not None and not include_self:
        start = {"add": 0, "mul": 1, "max": x.dtype.lowest, "min": x.dtype.highest}[combine]
        x = scatter(x, full(source.shape, start, x.dtype), at)
    result = write(x, source, at, combine)
    if how != "mean":
        return result
    counts = scatter(full(x.shape, include_self, I64), full(source.shape, 1, I64), at, "add")
    return div(result, apply("max", counts, 1).to(x.dtype), None if x.dtype.is_float else "floor")


@lowers("scatter scatter_reduce")
def scatter_(
    x: Value,
    dim: int,
    index: Value,
    source: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    if index.numel == 0:
        return x
    base, index = at_least_rank([x, index], 1)
    dim = wrap_dim(dim, base.rank)
    _fits_inside(index, base, dim)
    if isinstance(source, Value):
        source = at_least_rank(source, 1)
        _fits_inside(index, source, None)
        values = view(source, index.shape, axes(index.shape))
    else:
        values = full(index.shape, source, x.dtype)
    at = _with(axes(index.shape), dim, checked(index, base.shape[dim]))
    return reshape(reduce_into(base, values, at, reduce, include_self), x.shape)


@lowers("index_reduce")
def write_slices(
    x: Value,
    dim: int,
    index: Value,
    source: Operand,
    how: str | None,
    include_self: bool = True,
    from_end: bool = False,
) -> Value:
    base = at_least_rank(x, 1)
    dim = wrap_dim(dim, base.rank)
    shape = replaced(base.shape, dim, index.numel)
    values = expand(as_tensor(source, x.dtype), shape)
    at = along(checked(index, base.shape[dim], from_end), dim, base.rank)
    return reshape(
        reduce_into(base, values, _with(axes(shape), dim, at), how, include_self), x.shape
    )


@lowers("index_add")
def index_add(x: Value, dim: int, index: Value, source: Value, alpha: Scalar = 1) -> Value:
    if alpha != 1:
        source = (for_arithmetic(source, x.dtype) * for_arithmetic(alpha, x.dtype)).to(x.dtype)
    at = dim % max(x.rank, 1)
    if max(x.rank, 1) != max(source.rank, 1):
        raise ShapeError("the source must have the destination's rank")
    if x.rank == source.rank and any(
        isinstance(a, int) and isinstance(b, int) and a != b and axis != at
        for axis, (a, b) in enumerate(zip(x.shape, source.shape, strict=True))
    ):
        raise ShapeError("the source must have the destination's sizes, apart from the dim")
    return write_slices(x, dim, index, source, "add")


@lowers("put")
def put(x: Value, index: Value, source: Value, accumulate: bool = False) -> Value:
    how = "add" if accumulate else None
    return reshape(write_slices(flatten(x), 0, index, flatten(source), how, from_end=True), x.shape)


@lowers("repeat_interleave.Tensor")
def owners(counts: Value, output_size: Size | None = None) -> Value:
    """0 repeated `counts[0]` times, then 1 repeated `counts[1]` times, and so on."""
    counts = counts.to(I64)
    fail_if(counts < 0, ShapeError, "a repeat count is negative")
    total = reduce("add", counts, [0])
    if output_size is not None:
        fail_if(total.ne(output_size), ShapeError, "output_size is not the sum of the repeats")
    length = measure(total) if output_size is None else output_size
    ones = full(counts.shape, 1, I64)
    ends = scatter(full((length + 1,), 0, I64), ones, [scan("add", counts, 0)], "add")
    return layout.narrow(scan("add", ends, 0), 0, 0, length)


@lowers("repeat_interleave.self_Tensor")
def repeat_interleave(
    x: Value, counts: Value, dim: int | None, output_size: Size | None = None
) -> Value:
    if counts.op == "full":
        return repeat_each(x, counts.attr, dim)
    x, dim = (flatten(x), 0) if dim is None else (x, wrap_dim(dim, x.rank))
    return take_slices(x, dim, owners(expand(flatten(counts), (x.shape[dim],)), output_size))


register(
    {
        "take": lambda x, index: take_slices(flatten(x), 0, checked(index, x.numel, True)),
        "scatter_add": lambda x, dim, index, source: scatter_(x, dim, index, source, "add"),
        "index_copy": lambda x, dim, index, source: write_slices(x, dim, index, source, None),
        "index_fill": lambda x, dim, index, fill: write_slices(
            x, dim, index, fill, None, True, True
        ),
        "nonzero_numpy where.default": lambda x: unbind(nonzero(at_least_rank(x, 1)), 1),
    }
)
