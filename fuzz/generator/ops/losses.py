"""Loss functions."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.data import MODERATE, POSITIVE, PROBABILITY
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import Shape, resized
from fuzz.generator.table import COMMON, op


def _reduction(g: Draw) -> int:
    """0 keeps each element, 1 takes the mean and 2 the sum."""
    return g.pick((1, 0, 0, 2))


def _signs(g: Draw, x: Value, shape: Shape) -> Value:
    return g.filled(shape, x.dtype, lambda rng, n: rng.choice((-1.0, 1.0), n))


def _class_weights(g: Draw, x: Value, shape: Shape) -> Value | None:
    return g.statistic(shape, x.dtype, POSITIVE) if g.flag() else None


@op("mse_loss", COMMON)
@op("l1_loss")
@op("smooth_l1_loss huber_loss", has_knee=True)
def regression(g: Draw, name: str, has_knee: bool = False) -> Any:
    x = g.tensor(FLOAT)
    knee = [g.option(1.0, 0.5, 2.0)] if has_knee else []
    return g.call(name, x, g.like(x.shape, x.dtype), _reduction(g), *knee)


@op("cross_entropy_loss", COMMON)
@op("nll_loss_nd")
def classification(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), smallest=1)
    dim = min(x.rank - 1, 1)
    smoothing = [g.option(0.0, 0.1)] if name == "cross_entropy_loss" else []
    if smoothing and g.has("options", 0.2):
        target, ignored = g.like(x.shape, x.dtype, PROBABILITY), -100
    else:
        target, ignored = g.index(resized(x.shape, dim), x.shape[dim]), g.option(-100, 0, 1)
    weights = _class_weights(g, x, (x.shape[dim],))
    return g.call(name, x, target, weights, _reduction(g), ignored, *smoothing)


@op("binary_cross_entropy binary_cross_entropy_with_logits")
def binary_cross_entropy(g: Draw, name: str) -> Any:
    logits = name.endswith("logits")
    x = g.tensor(FLOAT, (1, 4), None if logits else PROBABILITY)
    weights = [_class_weights(g, x, x.shape[-1:]) for _ in range(1 + logits)]
    return g.call(name, x, g.like(x.shape, x.dtype, PROBABILITY), *weights, _reduction(g))


@op("kl_div")
def kl_div(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4))
    return g.call(
        name, x, g.like(x.shape, x.dtype, PROBABILITY), _reduction(g), log_target=g.flag()
    )


@op("poisson_nll_loss")
def poisson(g: Draw, name: str) -> Any:
    logs = g.flag(True)
    x = g.tensor(FLOAT, (1, 4), MODERATE if logs else POSITIVE)
    return g.call(name, x, g.like(x.shape, x.dtype, POSITIVE), logs, g.flag(), 1e-8, _reduction(g))


@op("soft_margin_loss hinge_embedding_loss")
def signed_target(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), MODERATE)
    margin = [g.option(1.0, 0.5)] if name == "hinge_embedding_loss" else []
    return g.call(name, x, _signs(g, x, x.shape), *margin, _reduction(g))


@op("margin_ranking_loss", rank=1)
@op("cosine_embedding_loss", rank=2)
def pair(g: Draw, name: str, rank: int) -> Any:
    x = g.tensor(FLOAT, rank, smallest=1)
    operands = x, g.like(x.shape, x.dtype), _signs(g, x, x.shape[:1])
    return g.call(name, *operands, g.option(0.0, 0.5), _reduction(g))


@op("triplet_margin_loss")
def triplet(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, 2, smallest=1)
    others = g.like(x.shape, x.dtype), g.new(x.shape, x.dtype)
    options = g.option(1.0, 0.3), g.option(2.0, 1.0), g.option(1e-6, 0.01), g.flag()
    return g.call(name, x, *others, *options, _reduction(g))


@op("multi_margin_loss")
def multi_margin(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, 2, smallest=1)
    options = g.option(1, 2), g.option(1, 0.5), _class_weights(g, x, x.shape[1:])
    return g.call(name, x, g.index(x.shape[:1], x.shape[1]), *options, _reduction(g))
