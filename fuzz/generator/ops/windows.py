"""Ops over windows of an image: convolution, pooling and resampling."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import Shape, is_static, least, most
from fuzz.generator.table import COMMON, CORE, op


def image(g: Draw, dims: int, batched: bool = False) -> Value:
    """A tensor of channels and `dims` spatial dims, mostly with a batch dim in front."""
    return g.tensor(FLOAT, dims + 1 + (batched or not g.chance(0.15)), smallest=1)


def _each(g: Draw, dims: int, default: int, *others: int) -> list[int]:
    if g.chance(0.6):
        return [g.option(default, *others)] * dims
    return [g.option(default, *others) for _ in range(dims)]


def _kernel(g: Draw, sizes: Shape, padding: list[int], dilation: list[int]) -> list[int]:
    """A kernel that fits in the padded input."""
    wanted = g.pick((3, 2, 1, 3, 4, 5))
    return [
        min(g.pick((1, 2, 3)) if g.chance(0.2) else wanted, (least(size) + 2 * pad - 1) // gap + 1)
        for size, pad, gap in zip(sizes, padding, dilation, strict=True)
    ]


def _channels(g: Draw, x: Value, dims: int) -> tuple[int, int, int]:
    """The input channels, the groups, and the output channels of each group."""
    require(isinstance(x.shape[-dims - 1], int))
    channels = least(x.shape[-dims - 1])
    groups = g.option(1, *(n for n in (2, 3, channels) if channels % n == 0))
    return channels, groups, g.width(17 if groups == 1 else 3)


def convolve(g: Draw, x: Value, dims: int) -> Value:
    channels, groups, each = _channels(g, x, dims)
    stride, padding, dilation = (
        _each(g, dims, 1, 2, 3),
        _each(g, dims, 0, 1, 2),
        _each(g, dims, 1, 2),
    )
    kernel = _kernel(g, x.shape[-dims:], padding, dilation)
    weight = g.weight((groups * each, channels // groups, *kernel), x.dtype)
    bias = g.optional_weight((groups * each,), x.dtype)
    if g.has("options", 0.15):
        # Eager warns on standard error when "same" has to pad one side more than the other.
        even = all((size - 1) * gap % 2 == 0 for size, gap in zip(kernel, dilation, strict=True))
        how = "same" if even and g.chance(0.7) else "valid"
        return g.call(f"conv{dims}d.padding", x, weight, bias, [1] * dims, how, dilation, groups)
    return g.call(f"conv{dims}d", x, weight, bias, stride, padding, dilation, groups)


@op("conv2d", 2 * CORE, dims=2)
@op("conv1d", CORE, dims=1)
@op("conv3d", COMMON, dims=3)
def conv(g: Draw, name: str, dims: int) -> Any:
    return convolve(g, image(g, dims), dims)


@op("conv_transpose1d", COMMON, dims=1)
@op("conv_transpose2d", COMMON, dims=2)
@op("conv_transpose3d", dims=3)
def conv_transpose(g: Draw, name: str, dims: int) -> Any:
    x = image(g, dims)
    channels, groups, each = _channels(g, x, dims)
    stride, padding, dilation = _each(g, dims, 1, 2, 3), _each(g, dims, 0, 1), _each(g, dims, 1, 2)
    kernel = [g.integer(1 + 2 * pad, 3) for pad in padding]
    extra = [g.integer(0, step - 1) for step in stride]
    g.fits(*x.shape, *stride)
    weight = g.weight((channels, each, *kernel), x.dtype)
    bias = g.optional_weight((groups * each,), x.dtype)
    overload = name if dims == 1 else f"{name}.input"
    return g.call(overload, x, weight, bias, stride, padding, extra, groups, dilation)


def _pool_window(g: Draw, x: Value, dilation: list[int]) -> tuple[list[int], ...]:
    dims = len(dilation)
    kernel = _kernel(g, x.shape[-dims:], [0] * dims, dilation)
    stride = g.option([], _each(g, dims, 1, 2, 3), [2] * dims)
    return kernel, stride, [g.option(0, size // 2) for size in kernel]


@op("max_pool2d", CORE, dims=2)
@op("max_pool1d", COMMON, dims=1)
@op("max_pool3d", dims=3)
@op("max_pool1d_with_indices", dims=1)
@op("max_pool2d_with_indices", dims=2)
@op("max_pool3d_with_indices", dims=3)
def max_pool(g: Draw, name: str, dims: int) -> Any:
    x, dilation = image(g, dims), _each(g, dims, 1, 1, 2)
    return g.call(name, x, *_pool_window(g, x, dilation), dilation, g.flag())


@op("avg_pool2d", CORE, dims=2)
@op("avg_pool1d", COMMON, dims=1)
@op("avg_pool3d", dims=3)
def avg_pool(g: Draw, name: str, dims: int) -> Any:
    x = image(g, dims)
    divisor = [g.option(None, None, 1, 3, 7)] if dims > 1 else []
    return g.call(name, x, *_pool_window(g, x, [1] * dims), g.flag(), g.flag(True), *divisor)


@op("adaptive_avg_pool2d", COMMON, dims=2)
@op("adaptive_avg_pool1d adaptive_max_pool1d", dims=1)
@op("adaptive_max_pool2d", dims=2)
@op("adaptive_avg_pool3d adaptive_max_pool3d", dims=3)
def adaptive_pool(g: Draw, name: str, dims: int) -> Any:
    x = image(g, dims)
    sizes = x.shape[-dims:]
    if not is_static(sizes) or g.chance(0.25):
        return g.call(name, x, [1] * dims)
    return g.call(name, x, [g.integer(1, min(least(size) + 1, 7)) for size in sizes])


@op("upsample_nearest2d", COMMON, dims=2, corners=False)
@op("upsample_bilinear2d", COMMON, dims=2, corners=True)
@op("upsample_nearest1d _upsample_nearest_exact1d", dims=1, corners=False)
@op("_upsample_nearest_exact2d", dims=2, corners=False)
@op("upsample_nearest3d", dims=3, corners=False)
@op("upsample_linear1d", dims=1, corners=True)
@op("upsample_bicubic2d", dims=2, corners=True)
@op("upsample_trilinear3d", dims=3, corners=True)
def interpolate(g: Draw, name: str, dims: int, corners: bool) -> Any:
    x = image(g, dims, batched=True)
    align = [g.flag()] if corners else []
    if g.chance(0.5):
        sizes = [g.integer(1, min(2 * most(size) + 1, 24)) for size in x.shape[2:]]
        g.fits(*x.shape[:2], *sizes)
        return g.call(f"{name}.vec", x, sizes, *align, None)
    scale = g.pick((2.0, 3.0, 1.5, 0.5, 1.0, 1.25) if is_static(x.shape[2:]) else (2.0, 3.0))
    return g.call(f"{name}.vec", x, None, *align, [scale] * dims)


@op("grid_sampler")
def grid_sample(g: Draw, name: str) -> Any:
    x = image(g, 2, batched=True)
    require(x.dtype.itemsize >= 4)  # eager's half-precision kernel reads out of bounds
    grid = g.new((x.shape[0], g.width(5), g.width(5), 2), x.dtype, Domain(-1.3, 1.3, soft=False))
    return g.call(name, x, grid, g.option(0, 1, 2), g.option(0, 1, 2), g.flag())


@op("affine_grid_generator")
def affine_grid(g: Draw, name: str) -> Any:
    batch = g.width(3)
    size = (batch, 1, g.integer(2, 5), g.integer(2, 5))
    return g.call(name, g.like((batch, 2, 3), g.dtype(FLOAT)), size, g.flag())


@op("im2col")
def im2col(g: Draw, name: str) -> Any:
    x = image(g, 2)
    dilation, padding = _each(g, 2, 1, 2), _each(g, 2, 0, 1)
    kernel = _kernel(g, x.shape[-2:], padding, dilation)
    return g.call(name, x, kernel, dilation, padding, _each(g, 2, 1, 2))


@op("col2im")
def col2im(g: Draw, name: str) -> Any:
    size = (g.integer(2, 6), g.integer(2, 6))
    stride, dilation, padding = _each(g, 2, 1, 2), _each(g, 2, 1, 2), _each(g, 2, 0, 1)
    kernel = _kernel(g, size, padding, dilation)
    rows, columns = (
        (size[at] + 2 * padding[at] - dilation[at] * (kernel[at] - 1) - 1) // stride[at] + 1
        for at in range(2)
    )
    x = g.like((g.width(3), g.width(2) * kernel[0] * kernel[1], rows * columns), g.dtype(FLOAT))
    return g.call(name, x, size, kernel, dilation, padding, stride)
