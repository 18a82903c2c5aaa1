"""Ops that work along axes: reductions, scans, softmax and selection."""

from __future__ import annotations

import torch

from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.style import least
from fuzz.generator.onnx.table import COMMON, CORE, op

_FACTOR = Domain(-3, 3)
_EMPTY_SETS_FROM = 18  # the opset that first says what a reduction of nothing gives


# How a mean, a root or a logarithm of integers is rounded, the standard does not say.
@op("ReduceSum", CORE // 2, of_nothing=True)
@op("ReduceMean", CORE // 2, kinds="f")
@op("ReduceMax ReduceMin", COMMON)
@op("ReduceL1 ReduceSumSquare", of_nothing=True)
@op("ReduceL2", kinds="f", of_nothing=True)
@op("ReduceProd", COMMON, domain=_FACTOR, of_nothing=True)
@op("ReduceLogSum", kinds="f", domain=data.POSITIVE)
@op("ReduceLogSumExp", kinds="f", domain=Domain(-100, 100))
def reduce(
    g: Draw, name: str, kinds: str = "fib", domain: Domain | None = None, of_nothing: bool = False
) -> Value:
    x = g.operand(name, kinds=kinds, domain=domain)
    axes = None if not x.rank or g.chance(0.2) else g.axes(x.rank)
    if not (of_nothing and g.style.opset >= _EMPTY_SETS_FROM):
        require(all(least(x.shape[axis]) for axis in axes or range(x.rank)))
    if axes is None and g.has(name, "noop_with_empty_axes") and g.on("options", 0.4):
        axes = []
    return g.op(name, x, axes=axes)


def _along(g: Draw, x: Value, default: int) -> int | None:
    """An axis that is not empty, or None for the op's default."""
    axis = g.maybe(lambda: g.axis(x.rank), 0.85)
    chosen = default if axis is None else axis
    require(chosen < x.rank and least(x.shape[chosen]))
    return axis


@op("ArgMax ArgMin", COMMON)
def argmax(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK)
    return g.op(name, x, axis=_along(g, x, 0))


@op("Softmax", CORE // 2)
@op("LogSoftmax", COMMON, domain=Domain(-30, 30))
@op("Hardmax")
def softmax(g: Draw, name: str, domain: Domain | None = None) -> Value:
    x = g.operand(name, SOME_RANK, domain=domain, filled=True)
    return g.node(name, x, axis=_along(g, x, -1 if g.style.opset >= 13 else 1))


@op("LogCumSumExp", domain=data.MODERATE)
@op("LpNormalization", domain=data.NONZERO)
def along_an_axis(g: Draw, name: str, domain: Domain) -> Value:
    x = g.operand(name, SOME_RANK, domain=domain, filled=True)
    return g.op(name, x, axis=g.axis(x.rank))


@op("CumSum", COMMON)
@op("CumProd", domain=_FACTOR)
def scan(g: Draw, name: str, domain: Domain | None = None) -> Value:
    x = g.operand(name, SOME_RANK, domain=domain)
    return g.op(name, x, g.constant(g.axis(x.rank), g.pick((torch.int64, torch.int32))))


@op("TopK", COMMON)
def topk(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    axis = _along(g, x, -1)
    count = g.integer(1, least(x.shape[-1 if axis is None else axis]))
    return g.nodes(name, 2, x, [count], axis=axis, **g.options(name))[0]


@op("Unique", feature="data-dependent")
def unique(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True)
    for held in (each for each in x.held if each.is_floating_point()):
        # Values that only rounding keeps apart may be one value to a compiler.
        values = held.double().unique()
        require(not (values.diff() < 16 * torch.finfo(held.dtype).eps * values[1:].abs()).any())
    axis = g.maybe(lambda: g.axis(x.rank), 0.3)
    return g.nodes(name, g.pick((1, 4, 2, 3)), x, axis=axis)[0]


@op("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(g: Draw, name: str) -> Value:
    x = g.operand(name, (2, 3, 4), fixed=[1], filled=True, domain=Domain(-30, 30))
    classes, shape = x.size(1), (x.shape[0], *x.shape[2:])
    labels = g.filled(lambda rng, n: rng.integers(0, classes, n), shape, torch.int64, 0.3)
    weights = g.maybe(lambda: g.weight((classes,), x.dtype, data.POSITIVE))
    ignored = g.maybe(lambda: g.integer(0, classes - 1), 0.3)
    return g.op(name, x, labels, weights, ignore_index=ignored)
