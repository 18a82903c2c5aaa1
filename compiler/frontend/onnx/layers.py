"""ONNX's matrix products, convolutions, pooling and norm layers."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.node import RULES, Node, dtype_of, imports
from compiler.ir import layout, sizes
from compiler.ir.dtypes import F64, I32, I64, DType
from compiler.ir.layout import along, drop_dims, flatten, transpose_last
from compiler.ir.primitives import reduce
from compiler.ir.sizes import Size
from compiler.ir.value import Value, axes, indices
from compiler.lowering import convolution, linalg, normalization, pooling, reductions
from compiler.lowering.arithmetic import add, mul, power
from compiler.lowering.indexing import take_slices
from compiler.lowering.sampling import affine_grid, grid_sample
from compiler.lowering.windows import Window, slide

_BEYOND_FLOAT32 = (F64, I32, I64, DType.U32, DType.U64)


def _windows(node: Node, lengths: Sequence[Size]) -> list[Window]:
    count = len(lengths)
    pads = node.get("pads") or [0] * 2 * count
    strides, dilations = (node.get(name) or [1] * count for name in ("strides", "dilations"))
    columns = zip(lengths, strides, dilations, pads[:count], pads[count:], strict=True)
    return [Window(*column, ceil_mode=bool(node.get("ceil_mode"))) for column in columns]


def _padded_by(node: Node, window: Window, total: Size) -> Window:
    before = total // 2 if node.get("auto_pad") == "SAME_UPPER" else total - total // 2
    return replace(window, before=before, after=total - before, ceil_mode=False)


def _sliding(node: Node, x: Value, lengths: Sequence[Size] | None = None) -> list[Window]:
    windows = _windows(node, lengths or node.get("kernel_shape"))
    if node.get("auto_pad", "NOTSET") == "NOTSET":
        return windows
    same = node.get("auto_pad") != "VALID"
    return [
        _padded_by(node, w, sizes.maximum((n - 1) // w.stride * w.stride + w.reach - n, 0) * same)
        for w, n in zip(windows, x.shape[2:], strict=True)
    ]


@imports("Conv")
def _conv(node: Node, x: Value, weight: Value, bias: Value | None = None) -> Value:
    windows = _sliding(node, x, weight.shape[2:])
    return convolution.convolve(x, weight, bias, windows, node.get("group", 1))


@imports("ConvTranspose")
def _conv_transpose(node: Node, x: Value, weight: Value, bias: Value | None = None) -> Value:
    windows = _windows(node, weight.shape[2:])
    extras = node.get("output_padding") or [0] * len(windows)
    wanted = node.get("output_shape")
    if not wanted and node.get("auto_pad", "").startswith("SAME"):
        wanted = [n * w.stride for n, w in zip(x.shape[2:], windows, strict=True)]
    for dim, (w, n, extra) in enumerate(zip(windows, x.shape[2:], extras, strict=True)):
        if wanted:
            total = (n - 1) * w.stride + w.reach + extra - wanted[dim - len(windows)]
            w = _padded_by(node, w, total) if total >= 0 else replace(w, before=0, after=total)
        windows[dim] = replace(w, after=w.after - extra)
    return convolution.convolve_transposed(x, weight, bias, windows, node.get("group", 1))


def _centered(x: Value, zero: Value | None, dim: int) -> Value:
    if zero is None:
        return x.to(I32)
    return x.to(I32) - (along(zero, dim, x.rank) if zero.rank == 1 else zero).to(I32)


@imports("MatMulInteger")
def _matmul_integer(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return linalg.matmul(_centered(a, a_zero, a.rank - 2), _centered(b, b_zero, b.rank - 1))


@imports("ConvInteger")
def _conv_integer(
    node: Node, x: Value, weight: Value, x_zero: Value | None = None, w_zero: Value | None = None
) -> Value:
    result: Value = _conv(node, _centered(x, x_zero, 1), _centered(weight, w_zero, 0))
    return result


@imports("Gemm")
def _gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    a, b = (transpose_last(x) if node.get(k) else x for k, x in (("transA", a), ("transB", b)))
    beta = 0 if c is None else node.get("beta", 1.0)
    return linalg.addmm(a if c is None else c, a, b, beta, node.get("alpha", 1.0))


@imports("MaxPool")
def _max_pool(node: Node, x: Value) -> tuple[Value, Value]:
    best, places = pooling.max_pool(x, _sliding(node, x))
    spatial = x.shape[2:]
    if node.get("storage_order"):
        columns_first = sizes.offset_of(
            axes(spatial), sizes.contiguous_strides(spatial[::-1])[::-1]
        )
        places = take_slices(flatten(indices(spatial, columns_first)), 0, places)
    plane = sizes.offset_of(axes(best.shape)[:2], sizes.contiguous_strides(x.shape)[:2])
    return best, places + indices(best.shape, plane)


@imports("AveragePool")
def _average_pool(node: Node, x: Value) -> Value:
    windows, count_padding = _sliding(node, x), node.get("count_include_pad", 0)
    for w, size in zip(windows, x.shape[2:], strict=True):
        end = w.source(w.count(size) - 1, w.length - 1) + 1
        if count_padding and w.ceil_mode and end > w.before + size + w.after:
            # ONNX's reference divides by the whole window here. ONNX Runtime and PyTorch do not.
            raise UnsupportedError("counting the padding of a window that sticks out beyond it")
    return pooling.average_pool(x, windows, count_padding)


@imports("LpPool")
def _lp_pool(node: Node, x: Value) -> Value:
    patches = slide(x.widened(), _sliding(node, x), 0)
    return reductions.vector_norm(patches, node.get("p", 2), range(x.rank, patches.rank)).to(
        x.dtype
    )


@imports("LRN")
def _local_response_norm(node: Node, x: Value) -> Value:
    size, wide = node.get("size"), layout.move_dim(x.widened(), 1, x.rank - 1)
    patches = slide(wide * wide, [Window(size, before=(size - 1) // 2, after=size // 2)], 0)
    energy = drop_dims(reduce("add", patches, [x.rank]), [x.rank])
    base = energy * (node.get("alpha", 1e-4) / size) + node.get("bias", 1.0)
    return layout.move_dim(wide / power(base, node.get("beta", 0.75)), x.rank - 1, 1).to(x.dtype)


@imports("BatchNormalization")
def _batch_norm(
    node: Node, x: Value, weight: Value, bias: Value, mean: Value, variance: Value
) -> tuple[Value, ...]:
    if x.rank == 1:  # a batch of single numbers, in one channel
        result, *running = _batch_norm(node, layout.unsqueeze(x, 1), weight, bias, mean, variance)
        return flatten(result), *running
    if weight.rank > 1:  # `spatial=0`, before opset 9: each position is a channel of its own
        rows = layout.reshape(x, (x.shape[0], weight.numel))
        result = _batch_norm(node, rows, *map(flatten, (weight, bias, mean, variance)))[0]
        return (layout.reshape(result, x.shape),)
    eps, kept = node.get("epsilon", 1e-5), node.get("momentum", 0.9)
    if not node.get("training_mode"):
        return (normalization.batch_norm(x, weight, bias, mean, variance, False, 0, eps)[0],)
    spread, center = map(flatten, reductions.moments(x.widened(), [0, *range(2, x.rank)]))
    result = normalization.batch_norm(x, weight, bias, center, spread, False, 0, eps)[0]
    pairs = (mean, center), (variance, spread)
    return result, *(add(mul(old, kept), mul(new, 1 - kept)).to(old.dtype) for old, new in pairs)


@imports("LayerNormalization")
def _layer_norm(
    node: Node, x: Value, weight: Value, bias: Value | None = None
) -> tuple[Value, ...]:
    dims = range(node.axis(x, -1), x.rank)
    result, *statistics = normalization.standardize(x, dims, node.get("epsilon", 1e-5))
    result = result * weight.to(result.dtype)
    result = result if bias is None else result + bias.to(result.dtype)
    return result.to(x.dtype), *(s.to(dtype_of(node.get("stash_type", 1))) for s in statistics)


@imports("GroupNormalization")
def _group_norm(node: Node, x: Value, weight: Value, bias: Value) -> Value:
    if node.opset < 21:
        raise UnsupportedError("one scale for each group")
    eps = node.get("epsilon", 1e-5)
    return normalization.group_norm(x, node.get("num_groups"), weight, bias, eps)[0]


@imports("GridSample")
def _grid_sample(node: Node, x: Value, grid: Value) -> Value:
    mode = ["linear", "nearest", "cubic"].index(node.get("mode", "linear").removeprefix("bi"))
    padding = ["zeros", "border", "reflection"].index(node.get("padding_mode", "zeros"))
    # The image and the grid each have a type of their own, and neither may lose digits.
    wide = F64 if x.dtype in _BEYOND_FLOAT32 else grid.dtype.compute
    corners = node.get("align_corners", 0)
    return grid_sample(x.to(wide), grid.to(wide), mode, padding, corners).to(x.dtype)


@imports("AffineGrid")
def _affine_grid(node: Node, theta: Value, size: Value) -> Value:
    """The standard's own definition squeezes a batch of one away, and then fails."""
    grid = affine_grid(theta.widened(), node.listed(size), node.get("align_corners", 0))
    return grid.to(theta.dtype)


@imports("Col2Im")
def _col2im(node: Node, x: Value, spatial: Value, lengths: Value) -> Value:
    return convolution.fold(x, _windows(node, node.listed(lengths)), node.listed(spatial))


RULES.update(
    MatMul=lambda node, a, b: linalg.matmul(a, b),
    Einsum=lambda node, *xs: linalg.einsum(node.get("equation"), xs).to(xs[0].dtype),
    GlobalAveragePool=lambda node, x: reductions.mean(x, range(2, x.rank), True),
    GlobalMaxPool=lambda node, x: reductions.extreme("max", x, range(2, x.rank), True),
    GlobalLpPool=lambda node, x: reductions.vector_norm(
        x, node.get("p", 2), range(2, x.rank), True
    ),
    InstanceNormalization=lambda node, x, weight, bias: normalization.group_norm(
        x, x.shape[1], weight, bias, node.get("epsilon", 1e-5)
    )[0],
)
