"""Convolution, as a matrix product over unfolded windows."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.errors import ShapeError
from compiler.ir import layout, sizes
from compiler.ir.assumptions import require_equal
from compiler.ir.layout import along, reshape, transpose_last
from compiler.ir.primitives import materialize
from compiler.ir.sizes import Size
from compiler.ir.value import Value
from compiler.lowering.linalg import wide_matmul
from compiler.lowering.promotion import for_arithmetic
from compiler.lowering.registry import lowers
from compiler.lowering.windows import Sizes, Window, each, overlap_add, slide, symmetric


def _swap_halves(x: Value, count: int) -> Value:
    """Swaps the last `count` dims with the `count` before them."""
    lead, middle = x.rank - 2 * count, x.rank - count
    return layout.permute(x, [*range(lead), *range(middle, x.rank), *range(lead, middle)])


def _with_bias(result: Value, bias: Value | None) -> Value:
    return result if bias is None else result + along(bias.to(result.dtype), 1, result.rank)


def convolve(
    x: Value, weight: Value, bias: Value | None, windows: Sequence[Window], groups: Size
) -> Value:
    batch, filters, count = x.shape[0], weight.shape[0], len(windows)
    require_equal(x.shape[1], weight.shape[1] * groups, "the channels of a convolution")
    patches = _swap_halves(slide(for_arithmetic(x, x.dtype), windows, 0), count)
    spatial, depth = patches.shape[-count:], sizes.product(weight.shape[1:])
    if any(w.length != 1 or w.stride != 1 for w in windows):
        patches = materialize(patches)
    columns = reshape(patches, (batch, groups, depth, sizes.product(spatial)))
    rows = reshape(for_arithmetic(weight, x.dtype), (groups, filters // groups, depth))
    product = reshape(wide_matmul(rows, columns), (batch, filters, *spatial))
    return _with_bias(product, bias).to(x.dtype)


def convolve_transposed(
    x: Value, weight: Value, bias: Value | None, windows: Sequence[Window], groups: Size
) -> Value:
    batch, channels, *spatial = x.shape
    require_equal(channels, weight.shape[0], "the channels of a convolution")
    rows = reshape(weight, (groups, channels // groups, sizes.product(weight.shape[1:])))
    columns = reshape(x, (batch, groups, channels // groups, sizes.product(spatial)))
    product = wide_matmul(transpose_last(rows), columns)
    patches = reshape(product, (batch, groups * weight.shape[1], *weight.shape[2:], *spatial))
    wanted = [
        (size - 1) * w.stride + w.reach - w.before - w.after
        for w, size in zip(windows, spatial, strict=True)
    ]
    summed = overlap_add(_swap_halves(patches, len(windows)), windows, wanted)
    return _with_bias(summed, bias).to(x.dtype)


@lowers("convolution _convolution")
def convolution(
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: Size,
    *backend_hints: bool,
) -> Value:
    if x.dtype is not weight.dtype:
        raise ShapeError(f"a convolution of {x.dtype} with {weight.dtype} weights")
    count, batched = weight.rank - 2, x.rank == weight.rank
    margin = 0 if isinstance(padding, str) else padding
    windows = symmetric(count, weight.shape[2:], stride, margin, dilation)
    if padding == "same":
        windows = [replace(w, before=(w.reach - 1) // 2, after=w.reach // 2) for w in windows]
    if transposed:
        extra = each(output_padding, count)
        windows = [replace(w, after=w.after - n) for w, n in zip(windows, extra, strict=True)]
    run = convolve_transposed if transposed else convolve
    result = run(x if batched else layout.unsqueeze(x, 0), weight, bias, windows, groups)
    return result if batched else layout.select(result, 0, 0)


@lowers("conv1d conv2d conv3d")
def conv(
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: Size,
) -> Value:
    return convolution(x, weight, bias, stride, padding, dilation, False, 0, groups)


@lowers("conv_transpose1d conv_transpose2d conv_transpose3d")
def conv_transpose(
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: Size,
    dilation: Sizes,
) -> Value:
    return convolution(x, weight, bias, stride, padding, dilation, True, output_padding, groups)


@lowers("im2col")
def im2col(x: Value, lengths: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Value:
    patches = _swap_halves(slide(x, symmetric(2, lengths, stride, padding, dilation), 0), 2)
    depth, places = sizes.product(patches.shape[-5:-2]), sizes.product(patches.shape[-2:])
    return reshape(patches, (*x.shape[:-3], depth, places))


@lowers("col2im")
def col2im(
    x: Value, spatial: Sizes, lengths: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes
) -> Value:
    return fold(x, symmetric(2, lengths, stride, padding, dilation), each(spatial, 2))


def fold(x: Value, windows: Sequence[Window], spatial: Sequence[Size]) -> Value:
    lengths = [w.length for w in windows]
    counts = [w.count(size) for w, size in zip(windows, spatial, strict=True)]
    shape = (*x.shape[:-2], x.shape[-2] // sizes.product(lengths), *lengths, *counts)
    patches = _swap_halves(reshape(for_arithmetic(x, x.dtype), shape), len(windows))
    return overlap_add(patches, windows, spatial).to(x.dtype)
