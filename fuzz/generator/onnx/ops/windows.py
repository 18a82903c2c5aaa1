"""Ops that slide a window over an image, or sample it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.style import Size, least
from fuzz.generator.onnx.table import COMMON, CORE, op

IMAGE_RANKS = (4, 3, 5)
_FEW = 200  # elements, for the ops that the evaluator runs in Python loops
_TRANSFORMS = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")


def image(g: Draw, name: str, ranks: Sequence[int] = IMAGE_RANKS, elements: int = _FEW) -> Value:
    """A batch of channels with room for a window, which few shapes have by chance."""
    if g.subject is None and not (g.graph.data and g.chance(0.6)):
        rank = ranks[0] if g.chance(0.6) else g.pick(ranks)
        batch = g.pick(g.style.symbols) if g.on("dynamic", 0.5) else g.pick((1, 1, 2))
        shape: list[Size] = [batch, g.pick((2, 1, 3, 4, 4, 8, 6))]
        shape += [g.integer(2, 9 - rank + 1) for _ in range(rank - 2)]
        if g.on("dynamic", 0.3):
            shape[-1] = g.pick(g.style.symbols)
        g.subject = g.tensor(tuple(shape), g.dtype(g.signature(name).operand(0).dtypes))
    return g.operand(name, ranks, fixed=[1], filled=True, elements=2 * elements)


def window(g: Draw, name: str, x: Value, *, is_pool: bool) -> tuple[list[int], dict[str, Any]]:
    """A kernel that fits, and the attributes that move it."""
    sizes = [least(size) for size in x.shape[2:]]
    kernel = [g.integer(1, min(size, 3)) for size in sizes]
    found: dict[str, Any] = {"strides": g.maybe(lambda: [g.pick((2, 1, 3, 2)) for _ in sizes])}
    if g.on("options", 0.2):
        found["auto_pad"] = g.pick(("SAME_UPPER", "SAME_LOWER", "VALID"))
        # A stride beyond the kernel would ask for a negative padding.
        found["strides"] = found["strides"] and list(map(min, found["strides"], kernel))
        return kernel, found
    if g.has(name, "dilations") and g.on("options", 0.3):
        pairs = zip(kernel, sizes, strict=True)
        found["dilations"] = [2 if 2 * k - 1 <= n and g.chance(0.7) else 1 for k, n in pairs]
    found["pads"] = g.maybe(lambda: [g.integer(0, k - 1 if is_pool else 2) for k in kernel * 2])
    return kernel, found


def groups(g: Draw, x: Value) -> int:
    channels = x.size(1)
    return g.pick([n for n in range(1, 9) if channels % n == 0]) if g.on("options", 0.4) else 1


@op("Conv", CORE)
def conv(g: Draw, name: str) -> Value:
    x = image(g, name, elements=600)
    (kernel, moves), group = window(g, name, x, is_pool=False), groups(g, x)
    maps = group * g.pick((2, 1, 3, 4) if group > 1 else (2, 1, 3, 4, 8, 16))
    weight = g.weight((maps, x.size(1) // group, *kernel), x.dtype)
    bias = g.weight((maps,), x.dtype) if g.chance(0.5) else None
    shape = kernel if g.chance(0.6) else None
    return g.node(name, x, weight, bias, group=group, kernel_shape=shape, **moves)


@op("ConvTranspose", COMMON)
def conv_transpose(g: Draw, name: str) -> Value:
    x = image(g, name, elements=40)
    kernel, maps = [g.integer(1, 3) for _ in x.shape[2:]], g.integer(1, 3)
    strides = g.maybe(lambda: [g.integer(1, 2) for _ in kernel], 0.7)
    return g.node(
        name,
        x,
        g.weight((x.size(1), maps, *kernel), x.dtype),
        g.maybe(lambda: g.weight((maps,), x.dtype)),
        strides=strides,
        dilations=g.maybe(lambda: [g.integer(1, 2) for _ in kernel], 0.25),
        pads=g.maybe(lambda: [g.integer(0, (k - 1) // 2) for k in kernel * 2]),
        output_padding=strides and g.maybe(lambda: [g.integer(0, n - 1) for n in strides]),
    )


@op("MaxPool AveragePool", CORE // 2)
@op("LpPool")
def pool(g: Draw, name: str) -> Value:
    x = image(g, name, elements=100)
    (kernel, moves), options = window(g, name, x, is_pool=True), g.options(name)
    if "auto_pad" in moves or _starts_in_the_padding(x, kernel, moves):
        options.pop("ceil_mode", None)
    # Without a stride, the evaluator counts indices in a way of its own.
    has_stride = max(moves["strides"] or [1]) > 1
    outputs = 2 if name == "MaxPool" and has_stride and g.on("options", 0.3) else 1
    return g.nodes(name, outputs, x, kernel_shape=kernel, **moves, **options)[0]


def _starts_in_the_padding(x: Value, kernel: list[int], moves: dict[str, Any]) -> bool:
    """Whether a last window would, with `ceil_mode`. Opsets disagree on whether it counts."""
    ones = [1] * len(kernel)
    strides, dilations = moves["strides"] or ones, moves.get("dilations", ones)
    pads = moves["pads"] or [0] * 2 * len(kernel)
    for tensor in x.held:
        for at, size in enumerate(tensor.shape[2:]):
            reach = dilations[at] * (kernel[at] - 1) + 1
            slack = size + pads[at] + pads[at + len(kernel)] - reach
            if math.ceil(slack / strides[at]) * strides[at] >= size + pads[at]:
                return True
    return False


@op("GlobalAveragePool", COMMON)
@op("GlobalMaxPool")
def global_pool(g: Draw, name: str) -> Value:
    return g.node(name, image(g, name, elements=600))


@op("MaxUnpool")
def unpool(g: Draw, name: str) -> Value:
    x = image(g, name, (4,), 60)
    require(all(x.size(axis) % 2 == 0 for axis in (2, 3)))
    moves = {"kernel_shape": [2, 2], "strides": [2, 2]}
    return g.node(name, *g.nodes("MaxPool", 2, x, **moves), **moves)


@op("LRN")
def lrn(g: Draw, name: str) -> Value:
    return g.op(name, image(g, name, (4,)), size=g.pick((3, 1, 5)))


@op("Resize", CORE // 2)
def resize(g: Draw, name: str) -> Value:
    x = image(g, name, (4, 3), 32)
    smooth = ["linear", "linear", *(["cubic"] if x.rank == 4 else [])]
    modes = ["nearest", *smooth * x.dtype.is_floating_point]
    mode, options = g.maybe(lambda: g.pick(modes), 0.8), g.options(name)
    if mode != "cubic":
        options = {key: value for key, value in options.items() if key == "nearest_mode"}
    transform = g.maybe(lambda: g.pick(_TRANSFORMS), 0.7)
    axes = g.maybe(lambda: list(range(2, x.rank)), 0.25) if g.has(name, "axes") else None
    unused = g.constant([], torch.float32) if g.style.opset < 13 else None
    # Powers of two, so that no position lies on a pixel's edge merely by rounding.
    scales = [g.pick((2.0, 1.0, 0.5, 2.0, 4.0)) for _ in x.shape[2:]]
    lengths = [least(n) * scale for n, scale in zip(x.shape[2:], scales, strict=True)]
    is_nearest = mode in (None, "nearest")
    require(math.prod(scales) * x.elements <= 2 * _FEW and min(lengths) >= 2)
    require(not (is_nearest and transform == "align_corners"))
    given: tuple[Any, ...] = (([1.0, 1.0] if not axes else []) + scales,)
    if g.chance(0.4):
        lengths = [length if is_nearest else g.integer(2, 7) for length in lengths]
        require(all(x.size(axis) for axis in range(x.rank)))
        given = (unused, ([x.size(0), x.size(1)] if not axes else []) + [int(n) for n in lengths])
    is_whole = all(n % 1 == 0 for n in lengths) and all(isinstance(n, int) for n in x.shape[2:])
    require(is_whole or min(scales) >= 1)
    options |= {"mode": mode, "coordinate_transformation_mode": transform, "axes": axes}
    return g.node(name, x, unused, *given, **options)


@op("GridSample")
def grid_sample(g: Draw, name: str) -> Value:
    x = image(g, name, (4,), 48)
    shape = (x.shape[0], g.integer(1, 3), g.integer(1, 3), 2)
    modes = ("linear", "nearest", "cubic") if g.style.opset >= 20 else ("bilinear", "nearest")
    grid = g.other(shape, x.dtype, Domain(-1.3, 1.3))
    mode, options = g.maybe(lambda: g.pick(modes)), g.options(name)
    if mode == "cubic":  # the evaluator pads the position, where runtimes pad each neighbour
        options.pop("padding_mode", None)
    return g.node(name, x, grid, mode=mode, **options)


@op("AffineGrid")
def affine_grid(g: Draw, name: str) -> Value:
    batch = g.integer(1, 2)
    theta = g.shaped(name, (batch, 2, 3))
    return g.op(name, theta, [batch, 1, g.integer(2, 4), g.integer(2, 4)])


@op("RoiAlign")
def roi_align(g: Draw, name: str) -> Value:
    require(g.has(name, "coordinate_transformation_mode"))  # the evaluator knows no older form
    x = image(g, name, (4,), 48)
    count = g.integer(1, 2)
    boxes = [[g.integer(0, 3) / 4 for _ in "xy"] + [g.integer(4, 8) / 4 for _ in "xy"]] * count
    batches = [g.integer(0, least(x.shape[0]) - 1) for _ in range(count)]
    return g.op(name, x, g.constant(boxes, x.dtype, 0.5), g.constant(batches))


@op("Col2Im")
def col2im(g: Draw, name: str) -> Value:
    block, stride, pad = [g.integer(1, 2), g.integer(1, 3)], g.integer(1, 2), g.integer(0, 1)
    sizes = [g.integer(k, 4) for k in block]
    places = math.prod((n + 2 * pad - k) // stride + 1 for n, k in zip(sizes, block, strict=True))
    x = g.shaped(name, (g.integer(1, 2), g.integer(1, 2) * math.prod(block), places))
    return g.node(name, x, sizes, block, strides=[stride] * 2, pads=[pad] * 4)


@op("DeformConv")
def deform_conv(g: Draw, name: str) -> Value:
    x = image(g, name, (4,), 16)
    kernel = [g.integer(1, min(2, x.size(axis))) for axis in (2, 3)]
    places = [x.size(2) - kernel[0] + 1, x.size(3) - kernel[1] + 1]
    weight = g.weight((g.integer(1, 2), x.size(1), *kernel), x.dtype)
    offsets = g.other((x.shape[0], 2 * math.prod(kernel), *places), x.dtype, data.UNIT)
    return g.node(name, x, weight, offsets, g.maybe(lambda: g.weight(weight.shape[:1], x.dtype)))
