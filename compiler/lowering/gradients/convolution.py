"""The gradients of convolution, as matrix products like the convolution itself."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.ir import sizes
from compiler.ir.layout import permute, reshape, transpose_last
from compiler.ir.primitives import materialize, matmul
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Value, axes, view
from compiler.lowering.convolution import convolve, convolve_transposed
from compiler.lowering.movement import flip
from compiler.lowering.reductions import sum_
from compiler.lowering.registry import lowers
from compiler.lowering.windows import Sizes, Window, slide, symmetric


def _of_input(
    grad: Value, weight: Value, spatial: Shape, windows: Sequence[Window], groups: Size
) -> Value:
    if any(w.stride != 1 for w in windows):
        # The last window may end before the input does.
        ends = [
            replace(w, after=w.source(n - 1, w.length - 1) + 1 - w.before - size)
            for w, n, size in zip(windows, grad.shape[2:], spatial, strict=True)
        ]
        return convolve_transposed(grad, weight, None, ends, groups)
    # Without strides it is a plain convolution with mirrored weights, which needs no scatter.
    filters, channels, *lengths = weight.shape
    grouped = reshape(weight, (groups, filters // groups, channels, *lengths))
    swapped = permute(grouped, [0, 2, 1, *range(3, grouped.rank)])
    mirrored = flip(swapped, range(3, grouped.rank))
    margins = [
        replace(w, before=w.reach - 1 - w.before, after=w.reach - 1 - w.after) for w in windows
    ]
    shape = (groups * channels, filters // groups, *lengths)
    return convolve(grad, reshape(mirrored, shape), None, margins, groups)


def _of_weight(
    x: Value, grad: Value, shape: Shape, windows: Sequence[Window], groups: Size
) -> Value:
    """One product, whose depth runs over the batch and over all places of the window."""
    count, (batch, filters, *spatial) = len(windows), grad.shape
    patches = slide(x.widened(), windows, 0)
    # A transposed convolution's output padding can make room for a window that it did not use.
    used = (*patches.shape[:2], *spatial, *patches.shape[-count:])
    places, inside = range(2, 2 + count), range(2 + count, 2 + 2 * count)
    patches = materialize(permute(view(patches, used, axes(used)), [1, *inside, 0, *places]))
    depth = batch * sizes.product(spatial)
    left = reshape(patches, (groups, sizes.product(shape[1:]), depth))
    grouped = reshape(grad.widened(), (batch, groups, filters // groups, sizes.product(spatial)))
    right = reshape(permute(grouped, [1, 0, 3, 2]), (groups, depth, filters // groups))
    return reshape(transpose_last(matmul(left, right)), shape).to(grad.dtype)


@lowers("convolution_backward")
def convolution_backward(
    grad: Value,
    x: Value,
    weight: Value,
    bias_shape: Sequence[Size] | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: Size,
    wanted: Sequence[bool],
) -> tuple[Value, Value, Value]:
    """Gives all three gradients. Those that the graph does not use are dead code."""
    windows = symmetric(weight.rank - 2, weight.shape[2:], stride, padding, dilation)
    of_bias = sum_(grad, [0, *range(2, grad.rank)])
    if not transposed:
        of_input = _of_input(grad, weight, x.shape[2:], windows, groups)
        return of_input, _of_weight(x, grad, weight.shape, windows, groups), of_bias
    of_input = view(convolve(grad, weight, None, windows, groups), x.shape, axes(x.shape))
    return of_input, _of_weight(grad, x, weight.shape, windows, groups), of_bias
