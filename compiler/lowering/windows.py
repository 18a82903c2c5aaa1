"""Sliding windows, which convolution, pooling and unfolding share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from compiler.ir import layout, sizes
from compiler.ir.assumptions import require
from compiler.ir.primitives import scatter
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Scalar, Value, axes, full, view

Sizes: TypeAlias = Size | Sequence[Size]


def each(value: Sizes, count: int) -> Shape:
    """One size for each of `count` dims, from one for all or from a full list."""
    listed = tuple(value) if isinstance(value, Sequence) else (value,)
    return listed * count if len(listed) == 1 else listed


@dataclass(frozen=True)
class Window:
    """How a window slides along one dim."""

    length: Size
    stride: Size = 1
    dilation: Size = 1
    before: Size = 0
    after: Size = 0
    ceil_mode: bool = False

    @property
    def reach(self) -> Size:
        return self.dilation * (self.length - 1) + 1

    def count(self, size: Size) -> Size:
        room = size + self.before + self.after - self.reach
        count = room // self.stride + 1
        if self.ceil_mode:
            # The last window may stick out, but must start before the trailing padding.
            starts = (size + self.before + self.stride - 1) // self.stride
            count = sizes.minimum((room + self.stride - 1) // self.stride + 1, starts)
        require(sizes.at_least(count, 1), "the window is larger than the padded input")
        return count

    def source(self, window: Size, inside: Size) -> Size:
        """A position in the padded input."""
        return window * self.stride + inside * self.dilation


def symmetric(
    count: int,
    lengths: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool = False,
) -> list[Window]:
    """An empty `stride` means that windows do not overlap."""
    columns = (each(x, count) for x in (lengths, each(stride, count) or lengths, dilation, padding))
    return [Window(n, s, d, p, p, ceil_mode) for n, s, d, p in zip(*columns, strict=True)]


def slide(x: Value, windows: Sequence[Window], fill: Scalar) -> Value:
    """[*lead, *sizes] becomes [*lead, *window counts, *window lengths]."""
    lead = x.rank - len(windows)
    counts = [w.count(size) for w, size in zip(windows, x.shape[lead:], strict=True)]
    margins = [
        (w.before, sizes.maximum(w.source(n - 1, w.length - 1) + 1 - size - w.before, 0))
        if w.ceil_mode
        else (w.before, w.after)
        for w, n, size in zip(windows, counts, x.shape[lead:], strict=True)
    ]
    shape = (*x.shape[:lead], *counts, *(w.length for w in windows))
    return view(layout.pad(x, margins, fill), shape, _sources(shape, windows))


def _sources(shape: Shape, windows: Sequence[Window]) -> list[Size]:
    position, lead = axes(shape), len(shape) - 2 * len(windows)
    inside = position[lead + len(windows) :]
    return [
        *position[:lead],
        *(w.source(position[lead + d], inside[d]) for d, w in enumerate(windows)),
    ]


def overlap_add(patches: Value, windows: Sequence[Window], spatial: Sequence[Size]) -> Value:
    """The transpose of `slide`: sums the windows back into [*lead, *spatial]."""
    lead = patches.rank - 2 * len(windows)
    counts = patches.shape[lead : lead + len(windows)]
    covered = [w.source(n - 1, w.length - 1) + 1 for w, n in zip(windows, counts, strict=True)]
    canvas = full((*patches.shape[:lead], *covered), 0, patches.dtype)
    summed = scatter(canvas, patches, _sources(patches.shape, windows), "add")
    margins = [
        (-w.before, size + w.before - n)
        for w, size, n in zip(windows, spatial, covered, strict=True)
    ]
    return layout.pad(summed, margins, 0)
