"""Normalisation layers."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import POSITIVE
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import is_static, least, product
from fuzz.generator.table import COMMON, CORE, op


def epsilon(g: Draw) -> float:
    return g.option(1e-5, 1e-3, 0.1, 1e-12)


def normalise_layer(g: Draw, x: Value, count: int = 1) -> Value:
    shape = x.shape[-count:]
    require(is_static(shape))
    affine = g.optional_weight(shape, x.dtype), g.optional_weight(shape, x.dtype)
    return g.call("layer_norm", x, shape, *affine, epsilon(g))


@op("layer_norm", 2 * CORE)
def layer_norm(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 5))
    return normalise_layer(g, x, g.option(1, g.integer(1, x.rank)))


@op("rms_norm", 2 * COMMON)
def rms_norm(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 5), smallest=1)
    shape = x.shape[-g.option(1, g.integer(1, x.rank)) :]
    require(is_static(shape))
    return g.call(name, x, shape, g.optional_weight(shape, x.dtype), g.option(None, 1e-5, 0.1))


def normalise_channels(g: Draw, x: Value, name: str = "batch_norm") -> Value:
    """Statistics come from the input or from buffers. Buffers are never updated."""
    shape = x.shape[1:2]
    require(is_static(shape))
    affine = g.optional_weight(shape, x.dtype), g.optional_weight(shape, x.dtype)
    own = g.has("options", 0.2) != (name == "instance_norm")
    require(not own or least(product(x.shape[2:] or x.shape[:1])) > 1)
    running = (
        (None, None)
        if own
        else (g.statistic(shape, x.dtype), g.statistic(shape, x.dtype, POSITIVE))
    )
    return g.call(name, x, *affine, *running, own, 0.1, epsilon(g), True)


@op("batch_norm", CORE, ranks=(2, 5))
@op("instance_norm", COMMON, ranks=(3, 5))
def channel_norm(g: Draw, name: str, ranks: tuple[int, int]) -> Any:
    return normalise_channels(g, g.tensor(FLOAT, ranks, smallest=1), name)


@op("group_norm", 2 * COMMON)
def group_norm(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (2, 5), smallest=1)
    shape = x.shape[1:2]
    require(is_static(shape))
    channels = least(shape[0])
    groups = g.pick([n for n in (1, 2, 3, 4, channels) if channels % n == 0])
    require(least(product(x.shape[1:])) > groups)
    affine = g.optional_weight(shape, x.dtype), g.optional_weight(shape, x.dtype)
    return g.call(name, x, groups, *affine, epsilon(g))


@op("renorm")
def renorm(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (2, 5), smallest=1)
    return g.call(name, x, g.pick((2, 1, 3.0)), g.dim(x), g.pick((1.0, 0.5, 5)))
