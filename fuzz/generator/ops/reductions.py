"""Reductions, scans, sorting and searching."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import BOUNDED, Domain
from fuzz.generator.draw import ANY, FLOAT, INTEGER, NUMBER, Draw
from fuzz.generator.sizes import is_static, least, product, resized
from fuzz.generator.table import COMMON, CORE, op


def _operand(g: Draw, kinds: str, smallest: int = 0, domain: Domain | None = None) -> Value:
    # Reducing what is already one number tests little, so it is kept for a few programs.
    return g.tensor(kinds, (0 if g.chance(0.08) else 1, 5), domain, smallest)


def _result_dtype(g: Draw, x: Value) -> torch.dtype | None:
    if not g.has("options", 0.25):
        return None
    return g.any_dtype(FLOAT if x.kind == "f" else NUMBER)


def _size(x: Value, dim: int) -> Any:
    return x.shape[dim] if x.rank else 1


@op("sum", 3 * CORE, kinds=ANY, overload="sum.dim_IntList")
@op("mean", 2 * CORE, kinds=FLOAT, overload="mean.dim")
@op("nansum nanmean", kinds=FLOAT, overload=None)
def total(g: Draw, name: str, kinds: str, overload: str | None) -> Any:
    x = _operand(g, ANY if g.has("mixed", 0.2) else kinds)
    dtype = _result_dtype(g, x) if x.kind in kinds else g.any_dtype(kinds)
    if g.chance(0.12):
        return g.call(name, x, dtype=dtype)
    return g.call(overload or name, x, g.dims(x), g.chance(0.45), dtype=dtype)


@op("prod", COMMON)
def prod(g: Draw, name: str) -> Any:
    x = _operand(g, ANY)
    if g.chance(0.15):
        return g.call(name, x, dtype=_result_dtype(g, x))
    return g.call("prod.dim_int", x, g.dim(x), g.chance(0.4), dtype=_result_dtype(g, x))


@op("amax amin", CORE, kinds=ANY)
@op("logsumexp", COMMON, kinds=FLOAT)
def over_dims(g: Draw, name: str, kinds: str) -> Any:
    x = _operand(g, kinds, 1)
    return g.call(name, x, g.dims(x), g.chance(0.45))


@op("any all", COMMON)
def truth(g: Draw, name: str) -> Any:
    x = _operand(g, ANY)
    if g.chance(0.2):
        return g.call(name, x)
    if g.chance(0.25):
        return g.call(f"{name}.dims", x, g.dims(x), g.chance(0.4))
    return g.call(f"{name}.dim", x, g.dim(x), g.chance(0.4))


@op("argmax argmin", CORE)
def position(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER, 1)
    return g.call(name, x, None if g.chance(0.15) else g.dim(x), g.chance(0.35))


@op("max min", 2 * COMMON)
def extreme(g: Draw, name: str) -> Any:
    x = _operand(g, ANY, 1)
    if g.chance(0.2):
        return g.call(name, x)
    if g.chance(0.2):
        return g.call(f"{name}.other", x, g.partner(x, ANY))
    return g.call(f"{name}.dim", x, g.dim(x), g.chance(0.4))


@op("aminmax")
def aminmax(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER, 1)
    return g.call(name, x, dim=g.option(None, g.dim(x)), keepdim=g.flag())


@op("var std", 2 * COMMON)
@op("var_mean std_mean")
def spread(g: Draw, name: str) -> Any:
    x = _operand(g, FLOAT)
    dims = None if g.chance(0.15) else g.dims(x)
    correction = g.option(None, 0, 0, 1, 2, 0.5)
    # With too few elements, eager writes a warning to standard error on every call.
    count = least(product(x.shape if dims is None else (_size(x, dim) for dim in dims)))
    require(0 not in x.shape and count > (1 if correction is None else correction))
    if dims and (correction is None or (correction == 0 and g.chance(0.5))):
        return g.call(f"{name}.dim", x, dims, correction is None, g.chance(0.4))
    return g.call(f"{name}.correction", x, dims, correction=correction, keepdim=g.chance(0.4))


@op("linalg_vector_norm", COMMON)
def vector_norm(g: Draw, name: str) -> Any:
    x = _operand(g, FLOAT)
    order = g.option(2, 1, float("inf"), 0, 3, 0.5, -1, -float("inf"))
    dtype = g.any_dtype(FLOAT) if g.has("options", 0.15) else None
    return g.call(name, x, order, None if g.chance(0.2) else g.dims(x), g.chance(0.4), dtype=dtype)


@op("count_nonzero")
def count_nonzero(g: Draw, name: str) -> Any:
    x = _operand(g, ANY)
    return g.call(name, x) if g.chance(0.3) else g.call(f"{name}.dim_IntList", x, g.dims(x))


@op("trace")
def trace(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(NUMBER, 2))


@op("cumsum", CORE)
@op("cumprod", COMMON)
def scan(g: Draw, name: str) -> Any:
    x = _operand(g, ANY)
    return g.call(name, x, g.dim(x), dtype=_result_dtype(g, x))


@op("cummax cummin", kinds=NUMBER)
@op("logcumsumexp", kinds=FLOAT)
def running(g: Draw, name: str, kinds: str) -> Any:
    x = _operand(g, kinds)
    return g.call(name, x, g.dim(x))


@op("softmax", 2 * CORE)
@op("log_softmax", CORE)
def softmax(g: Draw, name: str) -> Any:
    x = _operand(g, FLOAT)
    return g.call(f"{name}.int", x, g.dim(x), _result_dtype(g, x))


@op("diff")
def diff(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dim = g.dim(x)
    ends = [
        g.like(resized(x.shape, dim, 1), x.dtype) if g.has("options", 0.3) else None for _ in "ab"
    ]
    return g.call(name, x, g.option(1, 2), dim, *ends)


@op("trapezoid cumulative_trapezoid")
def trapezoid(g: Draw, name: str) -> Any:
    y = g.tensor(FLOAT, (1, 5), smallest=2)
    if g.chance(0.4):
        return g.call(f"{name}.x", y, g.like(y.shape, y.dtype), dim=g.dim(y))
    return g.call(f"{name}.dx", y, dx=g.option(1, 0.5, 2), dim=g.dim(y))


def _has_ties(x: Value, dim: int) -> bool:
    if not x.rank:
        return False
    ordered = (tensor.double().sort(dim).values for tensor in x.tensors)
    return not all(bool((each.diff(dim=dim) > 0).all()) for each in ordered)


def _values_and_positions(g: Draw, results: list[Value], x: Value, dim: int) -> list[Value]:
    """Which of several equal elements is reported is left open, so those positions go unread."""
    if _has_ties(x, dim) and not g.has("undefined"):
        g.builder.forget(results.pop())
    return results


@op("sort", COMMON)
def sort(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER)
    dim = g.dim(x)
    if g.chance(0.5):
        return g.call("sort.stable", x, stable=True, dim=dim, descending=g.flag())
    return _values_and_positions(g, g.call(name, x, dim, g.flag()), x, dim)


@op("argsort", COMMON)
def argsort(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER)
    dim = g.dim(x)
    if g.chance(0.4) or (_has_ties(x, dim) and not g.has("undefined")):
        return g.call("argsort.stable", x, stable=True, dim=dim, descending=g.flag())
    return g.call(name, x, dim, g.flag())


@op("msort")
def msort(g: Draw, name: str) -> Any:
    return g.call(name, _operand(g, NUMBER))


@op("topk", COMMON)
def topk(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER, 1)
    dim = g.dim(x)
    k = g.integer(0 if g.has("empty") else 1, least(_size(x, dim)))
    results = g.call(name, x, k, dim, g.flag(True), not g.has("undefined", 0.3))
    return _values_and_positions(g, results, x, dim)


@op("kthvalue")
def kthvalue(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER, 1)
    dim = g.dim(x)
    results = g.call(name, x, g.integer(1, least(_size(x, dim))), dim, g.flag())
    return _values_and_positions(g, results, x, dim)


@op("median nanmedian")
def median(g: Draw, name: str) -> Any:
    x = _operand(g, NUMBER, 1)
    if g.chance(0.3):
        return g.call(name, x)
    dim = g.dim(x)
    require(0 not in x.tensors[0].stride())  # eager reads out of bounds along an expanded dim
    return _values_and_positions(g, g.call(f"{name}.dim", x, dim, g.flag()), x, dim)


@op("quantile nanquantile")
def quantile(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), smallest=1, static=True)
    how = g.option("linear", "lower", "higher", "midpoint", "nearest")
    q, dim = g.pick((0.5, 0.25, 0.0, 1.0, 0.875)), g.option(None, g.dim(x))
    return g.call(f"{name}.scalar", x, q, dim, g.flag(), interpolation=how)


def _ascending(g: Draw, dtype: torch.dtype) -> Value:
    scale, low = (2 if dtype.is_floating_point else 1), (-6 if dtype.is_signed else 0)
    return g.filled((g.width(),), dtype, lambda rng, n: np.sort(rng.integers(low, 7, n)) / scale)


@op("bucketize searchsorted")
def search(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER, (1, 5))
    require(all(each.is_contiguous() for each in x.tensors))  # or eager warns about its speed
    edges = _ascending(g, x.dtype)
    operands = (x, edges) if name == "bucketize" else (edges, x)
    return g.call(f"{name}.Tensor", *operands, out_int32=g.flag(), right=g.flag())


@op("isin")
def isin(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    if g.chance(0.25):
        return g.call("isin.Tensor_Scalar", x, g.number(x), invert=g.flag())
    return g.call("isin.Tensor_Tensor", x, _ascending(g, x.dtype), invert=g.flag())


@op("histc")
def histc(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 5), BOUNDED, smallest=1)
    return g.call(name, x, g.pick((4, 1, 8)), g.pick((-2, 0)), g.pick((2, 6)))


@op("_unique2 unique_consecutive", feature="data-dependent")
def unique(g: Draw, name: str) -> Any:
    x = g.tensor(INTEGER, (1, 3), smallest=1)
    options = (True,) if name == "_unique2" else ()
    return g.call_opaque(name, x, *options, True, True)


@op("bincount", feature="data-dependent")
def bincount(g: Draw, name: str) -> Any:
    shape = g.shape((1, 1), smallest=1)
    require(is_static(shape))
    weights = g.like(shape, g.dtype(FLOAT)) if g.flag() else None
    return g.call_opaque(name, g.index(shape, g.width()), weights, g.option(0, 5, 40))
