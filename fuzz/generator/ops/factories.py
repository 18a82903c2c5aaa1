"""Tensors made inside the program, which a compiler may fold into constants."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator.choices import require
from fuzz.generator.draw import ANY, FLOAT, NUMBER, Draw
from fuzz.generator.sizes import Shape, Size, least
from fuzz.generator.table import COMMON, CORE, op


def _shape(g: Draw) -> Shape:
    """Mostly one that broadcasts with a value of the program, so that the two can meet."""
    state = g.builder.state
    require(len(state.unread) < 3)
    if not state.pool:
        g.tensor()
    return g.broadcastable(g.pick(g.builder.state.pool[::-1][:3]).shape)


def _length(g: Draw) -> Size:
    return (_shape(g) or (g.width(),))[-1]


def _dtype(g: Draw, kinds: str = ANY) -> torch.dtype:
    return g.any_dtype(kinds) if g.flag() else g.dtype(kinds)


def _stated(dtype: torch.dtype) -> torch.dtype | None:
    return None if dtype == torch.float32 else dtype


@op("zeros ones", COMMON)
def constant(g: Draw, name: str) -> Any:
    return g.call(name, _shape(g), dtype=_stated(_dtype(g)))


@op("full", 2 * COMMON)
def full(g: Draw, name: str) -> Any:
    dtype = _dtype(g)
    return g.call(name, _shape(g), g.number(dtype), dtype=None if g.chance(0.2) else dtype)


@op("zeros_like ones_like full_like", COMMON)
@op("new_zeros new_ones new_full")
def constant_like(g: Draw, name: str) -> Any:
    unread = list(g.builder.state.unread)
    require(len(unread) < 3)
    x = g.tensor()
    dtype = g.option(None, g.any_dtype())
    shape = [g.broadcastable(x.shape)] if name.startswith("new") else []
    value = [g.number(dtype or x)] if "full" in name else []
    result = g.call(name, x, *shape, *value, dtype=dtype)
    if x in unread:  # only its shape was read, so its values still need a reader
        g.builder.state.unread.insert(0, x)
    return result


@op("scalar_tensor")
def scalar_tensor(g: Draw, name: str) -> Any:
    require(0 < len(g.builder.state.unread) < 3 or g.tensor())
    dtype = _dtype(g)
    return g.call(name, g.number(dtype), dtype=dtype)


@op("arange", CORE)
def arange(g: Draw, name: str) -> Any:
    length, dtype = _length(g), g.option(None, g.any_dtype(NUMBER))
    # Whether a narrow dtype wraps or rounds each step or only the result is not specified.
    require(dtype is None or dtype.itemsize > 2 or least(length) <= 33)
    if not g.has("options", 0.5):
        return g.call(name, length, dtype=dtype)
    start, step = g.pick((1, 0, 5, -3)), g.pick((1, 2, -1, 3))
    require(dtype != torch.uint8 or min(start, step) >= 0)
    if isinstance(length, int) and (dtype is None or dtype.is_floating_point) and g.chance(0.4):
        fraction = step / 4
        return g.call("arange.start_step", start, start + length * fraction, fraction, dtype=dtype)
    if step == 1:
        return g.call("arange.start", start, length + start, dtype=dtype)
    return g.call("arange.start_step", start, length * step + start, step, dtype=dtype)


@op("linspace", COMMON)
@op("logspace")
def linspace(g: Draw, name: str) -> Any:
    ends = g.pick((0, -1, 0.5, 2)), g.pick((1, 3, -2.5))
    base = [g.option(10.0, 2.0)] if name == "logspace" else []
    return g.call(name, *ends, least(_length(g)), *base, dtype=_stated(_dtype(g, FLOAT)))


@op("eye", COMMON)
def eye(g: Draw, name: str) -> Any:
    rows, columns = (g.width(), g.width(), *_shape(g))[-2:]
    g.fits(rows, columns)
    dtype = _stated(_dtype(g))
    return (
        g.call(name, rows, dtype=dtype)
        if rows == columns
        else g.call("eye.m", rows, columns, dtype=dtype)
    )


@op("tril_indices triu_indices")
def triangle_indices(g: Draw, name: str) -> Any:
    return g.call(name, min(least(_length(g)), 9), g.width(6), g.option(0, 1, -1))


@op("hann_window hamming_window blackman_window bartlett_window kaiser_window")
def window(g: Draw, name: str) -> Any:
    return g.call(f"{name}.periodic", g.width(), g.flag(True), dtype=g.dtype("f"))


@op("fft_fftfreq fft_rfftfreq")
def frequencies(g: Draw, name: str) -> Any:
    return g.call(name, g.width(), g.option(1.0, 0.5), dtype=g.dtype("f"))
