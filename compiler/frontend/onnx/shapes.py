"""ONNX's operators on shapes and positions."""

from collections.abc import Sequence

import onnx

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.node import RULES, Node, constant, dtype_of, imports
from compiler.ir import layout, sizes
from compiler.ir.assumptions import example_of, is_equal, require_equal
from compiler.ir.dtypes import F32, I64
from compiler.ir.layout import positions, reshape, wrap_dim
from compiler.ir.primitives import concat, gather
from compiler.ir.sizes import Size, maximum, minimum
from compiler.ir.value import Value, axes, broadcast_shape, expand, full, iota, view, where
from compiler.lowering import factories, indexing, movement, views
from compiler.lowering.indexing import checked

_REDUCTIONS = {
    "none": None,
    "add": "add",
    "mul": "prod",
    "max": "amax",
    "min": "amin",
    "mean": "mean",
}


def vector_of(elements: Sequence[Size]) -> Value:
    pieces = [full((1,), element, I64) for element in elements]
    return concat(pieces, 0) if pieces else full((0,), 0, I64)


@imports("Constant")
def _constant(node: Node) -> Value:
    ((kind, value),) = node.attributes.items()
    if kind == "value":
        return constant(value)
    if kind in ("value_int", "value_float"):
        return full((), value, I64 if kind == "value_int" else F32)
    if kind not in ("value_ints", "value_floats"):
        raise UnsupportedError(f"the attribute {kind}")
    code = onnx.TensorProto.INT64 if kind == "value_ints" else onnx.TensorProto.FLOAT
    return constant(onnx.helper.make_tensor("", code, [len(value)], value))


@imports("ConstantOfShape")
def _constant_of_shape(node: Node, shape: Value) -> Value:
    fill = constant(node.get("value")) if node.get("value") else full((), 0, F32)
    return factories.full_(node.listed(shape), fill.attr, fill.dtype)


@imports("Range")
def _range(node: Node, start: Value, limit: Value, step: Value) -> Value:
    first, last, by = map(node.number, (start, limit, step))
    if start.dtype.is_float:
        last = first if (last - first) * by < 0 else last
    else:
        last = (maximum if by > 0 else minimum)(first, last)
    return factories.arange(first, last, by, start.dtype)


def _unless_zero(size: Size, other: Size) -> Size:
    if size == other:
        return size
    if example_of(size) is None:
        return size + sizes.equal(size, 0) * other
    return other if is_equal(size, 0) else size


@imports("Reshape")
def _reshape(node: Node, x: Value, shape: Value) -> Value:
    """A size that was computed may turn out to be 0 or -1, and then means what those do."""
    wanted = node.listed(shape)
    if not node.get("allowzero"):
        wanted[: x.rank] = map(_unless_zero, wanted, x.shape)
    wanted = [-1 if example_of(n) is not None and is_equal(n, -1) else n for n in wanted]
    rest = x.numel // sizes.product(maximum(n, 1) for n in wanted)
    wanted = [
        maximum(n + sizes.equal(n, -1) * (rest + 1), 0) if example_of(n) is None else n
        for n in wanted
    ]
    return views.reshape(x, wanted)


@imports("Flatten")
def _flatten(node: Node, x: Value) -> Value:
    axis = node.get("axis", 1)
    return reshape(x, (sizes.product(x.shape[:axis]), sizes.product(x.shape[axis:])))


@imports("Unsqueeze")
def _unsqueeze(node: Node, x: Value, dims: Value | None = None) -> Value:
    listed = node.listed(dims, "axes")
    for dim in sorted(views.wrap_dims(listed, x.rank + len(listed))):
        x = layout.unsqueeze(x, dim)
    return x


@imports("Slice")
def _slice(
    node: Node,
    x: Value,
    starts: Value | None = None,
    ends: Value | None = None,
    dims: Value | None = None,
    steps: Value | None = None,
) -> Value:
    firsts, lasts = node.listed(starts, "starts"), node.listed(ends, "ends")
    chosen = node.listed(dims, "axes") or range(len(firsts))
    strides = node.listed(steps) or [1] * len(firsts)
    for dim, start, end, step in zip(chosen, firsts, lasts, strides, strict=True):
        if step < 0:
            # The same slice of the flipped dim. A start before the dim is clamped to its first.
            size = x.shape[wrap_dim(dim, x.rank)]
            start = minimum(-1 - start, size - 1) if start < 0 else -1 - start
            x, end, step = movement.flip(x, [dim]), -1 - end, -step
        x = views.slice_(x, dim, start, end, step)
    return x


@imports("Split")
def _split(node: Node, x: Value, lengths: Value | None = None) -> tuple[Value, ...]:
    dim, listed = node.axis(x, 0), node.listed(lengths, "split")
    if listed is None:
        size, count = x.shape[dim], node.output_count
        each = (size + count - 1) // count
        listed = [minimum(each, maximum(size - each * i, 0)) for i in range(count)]
    return tuple(views.split_with_sizes(x, listed, dim))


@imports("Pad")
def _pad(
    node: Node,
    x: Value,
    pads: Value | None = None,
    fill: Value | None = None,
    dims: Value | None = None,
) -> Value:
    flat, mode = node.listed(pads, "pads"), node.get("mode", "constant")
    chosen = views.wrap_dims(node.listed(dims) or range(x.rank), x.rank)
    given = {dim: (flat[i], flat[i + len(chosen)]) for i, dim in enumerate(chosen)}
    margins = [given.get(dim, (0, 0)) for dim in range(x.rank)]
    if mode == "constant":
        return layout.pad(x, margins, node.number(fill, node.get("value", 0)))
    x = layout.pad(x, [(minimum(a, 0), minimum(b, 0)) for a, b in margins], 0)
    for dim, (before, after) in enumerate(margins):
        size, before = x.shape[dim], maximum(before, 0)
        shape = layout.replaced(x.shape, dim, size + before + maximum(after, 0))
        at = axes(shape)[dim] - before
        # Unlike PyTorch's, these paddings may go round the input several times.
        if mode == "reflect":
            period = maximum(2 * size - 2, 1)
            at = minimum(at % period, period - at % period)
        else:
            at = at % size if mode == "wrap" else minimum(maximum(at, 0), size - 1)
        x = x if shape == x.shape else view(x, shape, layout.replaced(axes(shape), dim, at))
    return x


@imports("Gather")
def _gather(node: Node, x: Value, index: Value) -> Value:
    dim = node.axis(x, 0)
    if index.op in ("full", "index") and index.rank == 0:
        return views.select(x, dim, index.attr)
    return indexing.take_slices(x, dim, checked(index, x.shape[dim], from_end=True))


@imports("GatherElements")
def _gather_elements(node: Node, x: Value, index: Value) -> Value:
    dim = node.axis(x, 0)
    return indexing.gather_(x, dim, checked(index, x.shape[dim], from_end=True))


@imports("ScatterElements Scatter")
def _scatter_elements(node: Node, x: Value, index: Value, updates: Value) -> Value:
    dim = node.axis(x, 0)
    how = _REDUCTIONS[node.get("reduction", "none")]
    return indexing.scatter_(x, dim, checked(index, x.shape[dim], from_end=True), updates, how)


def _tuples(x: Value, index: Value, batch: int) -> tuple[sizes.Shape, list[Size | Value]]:
    """The shape and the positions that the rows of `index` select from `x`."""
    count, lead = int(index.shape[-1]), index.rank - 1
    shape = (*index.shape[:-1], *x.shape[batch + count :])
    position = axes(shape)
    columns = [
        checked(layout.select(index, lead, k), x.shape[batch + k], True) for k in range(count)
    ]
    spread = [view(column, shape, position[:lead]) for column in columns]
    for dim in range(batch):
        require_equal(x.shape[dim], index.shape[dim], "the batch dims")
    return shape, [*position[:batch], *spread, *position[lead:]]


@imports("ScatterND")
def _scatter_nd(node: Node, x: Value, index: Value, updates: Value) -> Value:
    shape, at = _tuples(x, index, 0)
    return indexing.reduce_into(
        x, expand(updates, shape), at, _REDUCTIONS[node.get("reduction", "none")]
    )


@imports("OneHot")
def _one_hot(node: Node, index: Value, depth: Value, values: Value) -> Value:
    count, dim = node.number(depth.to(I64)), wrap_dim(node.get("axis", -1), index.rank + 1)
    at = layout.unsqueeze(index.to(I64), dim)
    hot = where(at < 0, at + count, at).eq(positions(count, dim, at.rank))
    return where(hot, views.select(values, 0, 1), views.select(values, 0, 0))


@imports("Compress")
def _compress(node: Node, x: Value, keep: Value) -> Value:
    x, dim = (layout.flatten(x), 0) if node.get("axis") is None else (x, node.axis(x, 0))
    return indexing.index_select(x, dim, indexing.true_positions(keep))


@imports("Trilu")
def _trilu(node: Node, x: Value, offset: Value | None = None) -> Value:
    distance = movement.above_diagonal(*x.shape[-2:])
    limit = 0 if offset is None else reshape(offset, ())
    return where(distance >= limit if node.get("upper", 1) else distance <= limit, x, 0)


@imports("EyeLike")
def _eye_like(node: Node, x: Value) -> Value:
    ones = movement.above_diagonal(*x.shape).eq(node.get("k", 0))
    return ones.to(dtype_of(node.get("dtype")) if node.get("dtype") else x.dtype)


@imports("ReverseSequence")
def _reverse_sequence(node: Node, x: Value, lengths: Value) -> Value:
    time = node.get("time_axis", 0)
    at, length = iota(x.shape, time), layout.along(lengths, node.get("batch_axis", 1), x.rank)
    return indexing.take_along(x, time, where(at < length, length - 1 - at, at))


@imports("DepthToSpace")
def _depth_to_space(node: Node, x: Value) -> Value:
    block = node.get("blocksize")
    if node.get("mode", "DCR") == "DCR":
        x = movement.channel_shuffle(x, block * block)
    return movement.pixel_shuffle(x, block)


@imports("SpaceToDepth")
def _space_to_depth(node: Node, x: Value) -> Value:
    result = movement.pixel_unshuffle(x, node.get("blocksize"))
    return movement.channel_shuffle(result, x.shape[1]) if node.get("mode") != "CRD" else result


RULES.update(
    Shape=lambda node, x: vector_of(x.shape[node.get("start", 0) : node.get("end")]),
    Size=lambda node, x: full((), x.numel, I64),
    Squeeze=lambda node, x, dims=None: views.squeeze(x, node.listed(dims, "axes")),
    Transpose=lambda node, x: views.permute(x, node.get("perm", range(x.rank)[::-1])),
    Concat=lambda node, *xs: movement.cat(xs, node.get("axis")),
    Expand=lambda node, x, shape: expand(x, broadcast_shape(x.shape, node.listed(shape))),
    Tile=lambda node, x, counts: movement.repeat(x, node.listed(counts)),
    GatherND=lambda node, x, index: gather(x, *_tuples(x, index, node.get("batch_dims", 0))),
    NonZero=lambda node, x: layout.transpose_last(indexing.nonzero(x)),
)
