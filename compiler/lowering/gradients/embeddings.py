"""The gradients of table look-ups. They are dense."""

from typing import Any

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import I64
from compiler.ir.layout import drop_dims, flatten, narrow, reshape, unsqueeze
from compiler.ir.primitives import reduce, scatter
from compiler.ir.sizes import Size
from compiler.ir.value import Value, apply, axes, full, iota, where
from compiler.lowering.embeddings import MAX, MEAN, bag_of_each, count_each, embedding_bag
from compiler.lowering.indexing import take_slices
from compiler.lowering.registry import lowers


def _summed_into(count: Size, index: Value, rows: Value) -> Value:
    """`index` has a row of the result for each of `rows`, or for each of their elements."""
    at: list[Size | Value] = [index, axes(rows.shape)[1]]
    return scatter(full((count, rows.shape[1]), 0, rows.dtype), rows, at, "add")


@lowers("embedding_dense_backward")
def embedding_backward(
    grad: Value, index: Value, count: Size, padding_index: Size, by_frequency: bool
) -> Value:
    index = flatten(index.to(I64))
    rows = reshape(grad.widened(), (index.numel, grad.shape[-1]))
    if by_frequency:
        rows = rows / unsqueeze(take_slices(count_each(index, count), 0, index), 1).to(rows.dtype)
    index = unsqueeze(index, 1)
    if padding_index != -1:
        rows = where(index.eq(padding_index), 0, rows)
    return _summed_into(count, index, rows).to(grad.dtype)


@lowers("_embedding_bag", training=True)
def embedding_bag_forward(table: Value, index: Value, offsets: Value, *how: Any) -> list[Value]:
    """Keeps only which rows were the largest. The backward finds the bags again by itself."""
    _, mode, _, _, _, padding_index = how
    result, nothing = embedding_bag(table, index, offsets, *how)[0], full((0,), 0, index.dtype)
    if mode != MAX:
        return [result, nothing, nothing, nothing]
    (length,), (bags, width) = index.shape, result.shape
    bag, rows = bag_of_each(index, offsets, bags, padding_index), index.to(I64)
    wins = take_slices(table, 0, rows).eq(take_slices(result, 0, bag))
    at: list[Size | Value] = [unsqueeze(bag, 1), axes(wins.shape)[1]]
    places = where(wins, iota(wins.shape, 0), length)
    first = narrow(scatter(full((bags + 1, width), length, I64), places, at, "min"), 0, 0, bags)
    winners = where(first < length, take_slices(rows, 0, first), -1)
    return [result, nothing, nothing, winners.to(index.dtype)]


@lowers("_embedding_bag_backward", training=True)
def embedding_bag_backward(
    grad: Value,
    index: Value,
    offsets: Value,
    unused_bags: Value,
    unused_sizes: Value,
    winners: Value,
    count: Size,
    by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    padding_index: int,
) -> Value:
    if sparse:
        raise UnsupportedError("a sparse gradient")
    if by_frequency:
        raise UnsupportedError("scale_grad_by_freq")
    wide, bags = grad.widened(), grad.shape[0]
    if mode == MAX:
        return _summed_into(count, winners.to(I64), where(winners >= 0, wide, 0)).to(grad.dtype)
    bag = bag_of_each(index, offsets, bags, padding_index)
    if mode == MEAN:
        members = apply("max", narrow(count_each(bag, bags + 1), 0, 0, bags), 1)
        wide = wide / unsqueeze(members, 1).to(wide.dtype)
    rows = take_slices(wide, 0, bag)
    if weights is not None:
        rows = rows * unsqueeze(weights, 1).widened()
    rows = where(unsqueeze(bag, 1) < bags, rows, 0)
    return _summed_into(count, unsqueeze(index.to(I64), 1), rows).to(grad.dtype)


@lowers("_embedding_bag_per_sample_weights_backward", training=True)
def sample_weights_backward(
    grad: Value,
    table: Value,
    index: Value,
    offsets: Value,
    unused_bags: Value,
    mode: int,
    padding_index: int,
) -> Value:
    bag = bag_of_each(index, offsets, grad.shape[0], padding_index)
    products = take_slices(grad.widened(), 0, bag) * take_slices(table.widened(), 0, index.to(I64))
    totals = drop_dims(reduce("add", products, [1]), [1])
    return where(bag < grad.shape[0], totals, 0).to(grad.dtype)
