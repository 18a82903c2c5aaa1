"""Quantising and dequantising, as PyTorch's export flow spells them, and the float8 dtypes."""

from __future__ import annotations

from typing import Any

import torch

from corpus.program import QUANTISED
from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import BOUNDED, Domain
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import is_static
from fuzz.generator.table import COMMON, CORE, op, recipe

_FLOAT8 = (torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz)


def _channels(g: Draw, x: Value, offsets: torch.dtype) -> tuple[Value, Value, int]:
    axis = g.integer(0, x.rank - 1)
    require(is_static(shape := (x.shape[axis],)))
    scales = g.filled(shape, torch.float32, lambda rng, n: rng.choice((0.125, 0.1, 0.03), n), 0)
    return scales, g.filled(shape, offsets, lambda rng, n: rng.integers(0, 9, n), 0), axis


@op("quantize_per_tensor dequantize_per_tensor", COMMON)
@op("quantize_per_channel dequantize_per_channel")
def quantise(g: Draw, name: str) -> Any:
    dtype = g.pick((torch.int8, torch.uint8))
    require(dtype in g.style.dtypes and torch.float32 in g.style.dtypes)
    if name.startswith("de"):
        made = [x for x in g.builder.state.unread if x.dtype == dtype and x.rank]
        x = g.pick(made) if made else g.new(g.shape((1, 4), smallest=1), dtype)
    else:
        x = g.tensor(FLOAT, (1, 4), BOUNDED, smallest=1)
        require(x.dtype == torch.float32)
    per_tensor = g.pick((0.125, 0.1, 0.03)), g.integer(0, 8)
    scaling = per_tensor if name.endswith("tensor") else _channels(g, x, torch.int64)
    limits = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    return g.builder.emit(f"{QUANTISED}.{name}.default", (x, *scaling, *limits, dtype), {})


@op("fake_quantize_per_channel_affine")
def fake_quantise(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), BOUNDED, smallest=1)
    require({torch.float32, torch.int32} <= {*g.style.dtypes})
    return g.call(name, x, *_channels(g, x, torch.int32), *g.pick(((0, 255), (-128, 127))))


@op("_int_mm")
def int_mm(g: Draw, name: str) -> Any:
    require(torch.int8 in g.style.dtypes)
    x = g.like((g.width(), g.width()), torch.int8)
    return g.call(name, x, g.weight((x.shape[1], g.width()), torch.int8))


@recipe(CORE, "float8")
def through_float8(g: Draw) -> Any:
    """Few ops take these dtypes, so a value is cast, moved and cast back."""
    x = g.tensor(FLOAT, (1, 4), Domain(-200, 200, soft=False))
    small = g.call("to.dtype", x, g.pick(_FLOAT8))
    g.builder.forget(small)  # no result has it, should the program end here
    for _ in range(g.integer(0, 2)):
        moves: tuple[tuple[Any, ...], ...] = (
            ("transpose.int", 0, -1),
            ("clone",),
            ("slice.Tensor", -1, 0, None, 2),
            ("flatten.using_ints",),
        )
        name, *args = g.pick(moves)
        small = (
            g.call("cat", [small, small])
            if g.chance(0.2)
            else g.call(name, small, *args, twin=False)
        )
        g.builder.forget(small)
    return g.call("to.dtype", small, g.dtype(FLOAT))
