"""Table look-ups."""

from typing import Any

from compiler.ir import sizes
from compiler.ir.dtypes import I64
from compiler.ir.layout import narrow, positions, unsqueeze
from compiler.ir.primitives import conform, fail_if, measure, reduce, scan, scatter
from compiler.ir.sizes import Size
from compiler.ir.value import Value, apply, axes, full, where
from compiler.lowering.indexing import checked, take_slices
from compiler.lowering.registry import lowers
from compiler.lowering.views import from_start

SUM, MEAN, MAX = range(3)


@lowers("embedding")
def embedding(table: Value, index: Value, *for_training: object) -> Value:
    return take_slices(table, 0, checked(index, table.shape[0]))


@lowers("one_hot")
def one_hot(index: Value, classes: Size = -1) -> Value:
    if classes == -1:
        classes = measure(reduce("max", index, range(index.rank)) + 1)
    labels = positions(classes, index.rank, index.rank + 1)
    return unsqueeze(checked(index, classes), index.rank).eq(labels).to(I64)


def count_each(numbers: Value, limit: Size) -> Value:
    """How often each of `range(limit)` occurs."""
    return scatter(full((limit,), 0, I64), full(numbers.shape, 1, I64), [numbers], "add")


def bag_of_each(index: Value, offsets: Value, bags: Size, padding_index: int | None) -> Value:
    """Skipped rows go to one spare bag at the end."""
    (length,) = index.shape
    bag = narrow(scan("add", count_each(offsets.to(I64), length + 1), 0), 0, 0, length) - 1
    if padding_index is None or padding_index < 0:
        return bag
    return where(index.to(I64).eq(padding_index), bags, bag)


@lowers("embedding_bag.padding_idx")
def _with_padding_from_either_end(table: Value, *args: Any) -> tuple[Value, None, None, None]:
    *others, padding = args
    others.append(None if padding is None else from_start(padding, table.shape[0]))
    return embedding_bag(table, *others)


@lowers("embedding_bag.default _embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: Value,
    index: Value,
    offsets: Value,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    include_last_offset: bool,
    padding_index: int | None = None,
) -> tuple[Value, None, None, None]:
    """The other three results serve the backward pass, and differ between eager's own paths."""
    (length,), starts = index.shape, offsets.to(I64)
    bags = sizes.maximum(offsets.shape[0] - include_last_offset, 0)
    fail_if((starts < 0) | (starts > length), IndexError, "an offset lies outside the indices")
    bag = bag_of_each(index, offsets, bags, padding_index)
    rows = embedding(table, index).widened()
    if weights is not None:
        rows = rows * unsqueeze(conform(weights, index.shape, "the weights"), 1).widened()
    counts = unsqueeze(count_each(bag, bags + 1), 1)
    start = full((bags + 1, table.shape[1]), rows.dtype.lowest if mode == MAX else 0, rows.dtype)
    at: list[Size | Value] = [unsqueeze(bag, 1), axes(rows.shape)[1]]
    result = scatter(start, rows, at, "max" if mode == MAX else "add")
    if mode == MEAN:
        result = result / apply("max", counts, 1).to(result.dtype)
    elif mode == MAX:
        result = where(counts > 0, result, 0)
    return narrow(result, 0, 0, bags).to(table.dtype), None, None, None
