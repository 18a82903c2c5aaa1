"""Loss functions."""

import functools
import math
from collections.abc import Callable
from typing import Any

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import I64, DType
from compiler.ir.layout import along, drop_dims, positions, reshape, unsqueeze
from compiler.ir.primitives import conform, reduce
from compiler.ir.sizes import Size
from compiler.ir.value import Value, apply, full, where
from compiler.lowering import autocast
from compiler.lowering.activations import log_sigmoid
from compiler.lowering.arithmetic import power
from compiler.lowering.indexing import checked, take_along, take_slices
from compiler.lowering.normalization import log_softmax, pairwise_distance
from compiler.lowering.promotion import float_type, for_arithmetic
from compiler.lowering.reductions import mean, sum_
from compiler.lowering.registry import Rule, lowers
from compiler.lowering.special import times_log

NONE, MEAN, SUM = range(3)
_COSINE_EPSILON = 9.999999960041972e-13  # Eager holds 1e-12 in float32, also beside float64.


def _reduced(loss: Value, reduction: int) -> Value:
    return loss if reduction == NONE else mean(loss) if reduction == MEAN else sum_(loss)


def _loss(
    names: str, reduction_at: int, promotes: int = 2, signs_at: int | None = None
) -> Callable[[Rule], Rule]:
    """Registers a loss from its value for each element. Tensor arguments arrive widened.

    The argument `signs_at` is compared with 1 and -1 in its own dtype, so 255 in uint8 is -1.
    """

    def register(per_element: Rule) -> Rule:
        @functools.wraps(per_element)
        def rule(*args: Any, **kwargs: Any) -> Value:
            first, *others = (each.dtype.is_float for each in args[:promotes])
            if not (first or (others and all(others))):  # eager lets their differences wrap around
                raise UnsupportedError("a loss between integers")
            dtype = float_type(*args[:promotes])
            wide: list[Any] = list(args)
            if signs_at and wide[signs_at].dtype is DType.U8:
                wide[signs_at] = wide[signs_at].to(DType.I8)
            wide = [for_arithmetic(x, dtype) if isinstance(x, Value) else x for x in wide]
            reduction = wide.pop(reduction_at)
            return _reduced(per_element(*wide, **kwargs), reduction).to(dtype)

        return lowers(names)(rule)

    return register


_loss("l1_loss", 2)(lambda x, y: abs(x - y))
_loss("mse_loss", 2)(lambda x, y: (x - y) * (x - y))
_loss("soft_margin_loss", 2, 1)(lambda x, y: apply("log1p", apply("exp", -x * y)))
_loss("margin_ranking_loss", 4, 3)(lambda a, b, y, margin: apply("max", -y * (a - b) + margin, 0))


@_loss("smooth_l1_loss", 2)
def smooth_l1(x: Value, y: Value, beta: float) -> Value:
    gap = abs(x - y)
    return where(gap < beta, 0.5 * gap * gap / beta, gap - 0.5 * beta)


@_loss("huber_loss", 2, 1)
def huber(x: Value, y: Value, delta: float) -> Value:
    gap = abs(x - y)
    return where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta))


@_loss("binary_cross_entropy", 3, 1)
def binary_cross_entropy(x: Value, y: Value, weight: Value | None) -> Value:
    hit, miss = apply("max", apply("log", x), -100), apply("max", apply("log1p", -x), -100)
    loss = (y - 1) * miss - y * hit
    return loss if weight is None else loss * weight


@lowers("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    logits: Value, target: Value, weight: Value | None, positive: Value | None, reduction: int
) -> Value:
    dtype = float_type(target)
    x, y = logits.to(dtype.compute), for_arithmetic(target, dtype)
    hit = log_sigmoid(x)
    if positive is not None:
        hit = hit * ((positive.to(x.dtype) - 1) * y + 1)
    loss = (1 - y) * x - hit
    return _reduced(loss if weight is None else loss * weight.to(x.dtype), reduction).to(dtype)


@_loss("kl_div", 2)
def kl_div(x: Value, y: Value, log_target: bool = False) -> Value:
    return apply("exp", y) * (y - x) if log_target else times_log(y, y) - y * x


@_loss("hinge_embedding_loss", 3, 1, signs_at=1)
def hinge_embedding(x: Value, y: Value, margin: float) -> Value:
    return where(y.ne(1), apply("max", margin - x, 0), 0) + where(y.ne(-1), x, 0)


@_loss("poisson_nll_loss", 5)
def poisson(x: Value, y: Value, log_input: bool, stirling: bool, eps: float) -> Value:
    loss = apply("exp", x) - y * x if log_input else x - y * apply("log", x + eps)
    if not stirling:
        return loss
    return loss + where(y <= 1, 0, y * apply("log", y) - y + 0.5 * apply("log", 2 * math.pi * y))


@_loss("cosine_embedding_loss", 4, signs_at=2)
def cosine_embedding(a: Value, b: Value, y: Value, margin: float) -> Value:
    size_a, size_b = (sum_(x * x, y.rank) + _COSINE_EPSILON for x in (a, b))
    cosine = sum_(a * b, y.rank) / apply("sqrt", size_a * size_b)
    return where(y.eq(1), 1 - cosine, 0) + where(y.eq(-1), apply("max", cosine - margin, 0), 0)


@_loss("triplet_margin_loss", 7, 3)
def triplet_margin(
    anchor: Value, near: Value, far: Value, margin: float, order: float, eps: float, swap: bool
) -> Value:
    apart = pairwise_distance(anchor, far, order, eps)
    if swap:
        apart = apply("min", apart, pairwise_distance(near, far, order, eps))
    return apply("max", margin + pairwise_distance(anchor, near, order, eps) - apart, 0)


@lowers("multi_margin_loss")
def multi_margin(
    x: Value, target: Value, order: float, margin: float, weight: Value | None, reduction: int
) -> Value:
    scores = x.widened() if x.rank == 2 else reshape(x.widened(), (1, x.numel))
    samples, classes = scores.shape
    label = checked(reshape(target, (samples, 1)), classes)
    excess = margin - take_along(scores, 1, label) + scores
    terms = power(excess, order)
    if weight is not None:
        terms = terms * take_slices(weight.widened(), 0, label)
    terms = where((excess > 0) & label.ne(positions(classes, 1, 2)), terms, 0)
    return _reduced(
        reshape(sum_(terms, 1) / classes, target.shape if x.rank < 2 else (samples,)), reduction
    ).to(x.dtype)


def _picked(x: Value, target: Value, weight: Value | None, ignored: Size) -> tuple[Value, Value]:
    """The weighted loss of each sample, and its weight."""
    dim = min(x.rank - 1, 1)
    target = target.to(I64) if x.rank > 1 else reshape(target, ()).to(I64)
    target = conform(target, x.shape[:dim] + x.shape[dim + 1 :], "the targets of a loss")
    counts = target.ne(ignored)
    label = checked(where(counts, target, 0), x.shape[dim])
    scale = full((), 1, x.dtype) if weight is None else take_slices(weight.to(x.dtype), 0, label)
    score = drop_dims(take_along(x, dim, unsqueeze(label, dim)), [dim])
    return where(counts, -score * scale, 0), where(counts, scale, 0)


def _weighted(loss: Value, weights: Value, reduction: int) -> Value:
    return sum_(loss) / sum_(weights) if reduction == MEAN else _reduced(loss, reduction)


@lowers("nll_loss_forward nll_loss2d_forward")
def nll_loss_and_weight(
    x: Value, target: Value, weight: Value | None, reduction: int, ignored: Size
) -> tuple[Value, Value]:
    loss, weights = _picked(x.widened(), target, weight, ignored)
    total = full((), 0, x.dtype) if reduction == NONE and x.rank > 1 else sum_(weights).to(x.dtype)
    return _weighted(loss, weights, reduction).to(x.dtype), total


@lowers("nll_loss nll_loss2d nll_loss_nd")
def nll_loss(x: Value, target: Value, weight: Value | None, reduction: int, ignored: Size) -> Value:
    return nll_loss_and_weight(autocast.inner("nll_loss", x), target, weight, reduction, ignored)[0]


@lowers("cross_entropy_loss")
def cross_entropy(
    x: Value,
    target: Value,
    weight: Value | None,
    reduction: int,
    ignored: Size,
    smoothing: float = 0,
) -> Value:
    dim = min(x.rank - 1, 1)
    scores, classes = log_softmax(x, dim).widened(), x.shape[dim]
    weighted = scores if weight is None else scores * along(weight.to(scores.dtype), dim, x.rank)
    smoothing = max(smoothing, 0)
    if target.dtype.is_float:
        dtype = float_type(x, target)
        wanted = target.to(dtype.compute)
        if smoothing:
            wanted = wanted * (1 - smoothing) + full((), smoothing, wanted.dtype) / classes
        loss = _reduced(-sum_(weighted.to(wanted.dtype) * wanted, dim), reduction).to(dtype)
        return where(full((), classes, I64) > 0, loss, math.nan) if reduction == MEAN else loss
    loss, weights = _picked(scores, target, weight, ignored)
    if smoothing:
        spread = drop_dims(reduce("add", -weighted, [dim]), [dim])
        counts = reshape(target.to(I64).ne(ignored), spread.shape)
        share = full((), smoothing, scores.dtype) / classes
        loss = loss * (1 - smoothing) + where(counts, spread, 0) * share
    return _weighted(loss, weights, reduction).to(x.dtype)
