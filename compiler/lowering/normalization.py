"""Softmax, the norm layers, and distances."""

import math
from collections.abc import Sequence

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.dtypes import EPSILON, F64, DType
from compiler.ir.layout import along, drop_dims, flatten, reshape, select, unsqueeze, wrap_dim
from compiler.ir.primitives import conform, reduce
from compiler.ir.sizes import Size
from compiler.ir.value import Value, apply, full, where
from compiler.lowering.arithmetic import add, sub
from compiler.lowering.factories import triangle
from compiler.lowering.indexing import take_slices
from compiler.lowering.movement import repeat_each
from compiler.lowering.promotion import for_arithmetic, result_type
from compiler.lowering.reductions import (
    average,
    centered,
    count_of,
    moments,
    p_norm,
    reduced_dims,
    vector_norm,
)
from compiler.lowering.registry import lowers, register
from compiler.lowering.views import broadcast_tensors


@lowers("softmax special_softmax")
def softmax(x: Value, dim: int, dtype: DType | None = None, safe: bool = False) -> Value:
    """With `safe`, a row of nothing but -inf gives zeros in place of NaN."""
    dtype, dims = dtype or x.dtype, reduced_dims(x, dim)
    wide = for_arithmetic(x, dtype)
    peak = reduce("max", wide, dims)
    weights = apply("exp", wide - peak)
    result = weights * (1 / reduce("add", weights, dims))
    return (where(peak.eq(-math.inf), 0, result) if safe else result).to(dtype)


@lowers("log_softmax special_log_softmax")
def log_softmax(x: Value, dim: int, dtype: DType | None = None) -> Value:
    dtype, dims = dtype or x.dtype, reduced_dims(x, dim)
    wide = for_arithmetic(x, dtype)
    shifted = wide - reduce("max", wide, dims)
    return (shifted - apply("log", reduce("add", apply("exp", shifted), dims))).to(dtype)


def standardize(x: Value, dims: Sequence[int], eps: float) -> tuple[Value, Value, Value]:
    """`x` at zero mean and unit variance, its mean, and the factor that was applied."""
    deviation, center = centered(x.widened(), dims)
    factor = 1 / apply("sqrt", average(deviation * deviation, dims) + eps)
    return deviation * factor, center, factor


def _affine(x: Value, weight: Value | None, bias: Value | None) -> Value:
    x = x if weight is None else x * weight.to(x.dtype)
    return x if bias is None else x + bias.to(x.dtype)


def _per_channel(x: Value, *vectors: Value | None) -> list[Value | None]:
    return [
        v if v is None else along(conform(v, x.shape[1:2], "channels"), 1, x.rank) for v in vectors
    ]


def _statistics_type(x: Value, *parameters: Value | None) -> DType:
    return next((p.dtype for p in parameters if p is not None), x.dtype)


def _trailing_dims(x: Value, shape: Sequence[Size]) -> range:
    lead = x.rank - len(shape)
    conform(x, (*x.shape[:lead], *shape), "the normalised dims")
    return range(lead, x.rank)


@lowers("native_layer_norm")
def layer_norm(
    x: Value, shape: Sequence[Size], weight: Value | None, bias: Value | None, eps: float
) -> list[Value]:
    result, *statistics = standardize(x, _trailing_dims(x, shape), eps)
    if sizes.product(shape) == 0:
        statistics[0] = full(statistics[0].shape, 0, x.dtype)
    kept = [s.to(_statistics_type(x, weight, bias)) for s in statistics]
    return [_affine(result, weight, bias).to(x.dtype), *kept]


@lowers("rms_norm")
def rms_norm(x: Value, shape: Sequence[Size], weight: Value | None, eps: float | None) -> Value:
    wide = x.widened()
    power = average(wide * wide, _trailing_dims(x, shape))
    scaled = wide * (1 / apply("sqrt", power + (EPSILON[wide.dtype] if eps is None else eps)))
    return _affine(scaled, weight, None).to(x.dtype)


def _rescaled(
    x: Value, center: Value, factor: Value, weight: Value | None, bias: Value | None
) -> Value:
    """Applies one scale and one shift to each channel, as eager does, in the type of `center`."""
    gain, offset = _per_channel(x, weight, bias)
    scale = _affine(factor, gain, None)
    shift = apply("fma", -center, scale, 0 if offset is None else offset.to(center.dtype))
    return apply("fma", x.to(center.dtype), scale, shift).to(x.dtype)


def _own_statistics(x: Value, dims: Sequence[int], eps: float) -> tuple[Value, Value]:
    """In float64, because the shift cancels against `x * scale` when the elements are close."""
    variance, center = moments(x.to(F64), dims)
    return center, 1 / apply("sqrt", variance + eps)


def group_norm(
    x: Value, groups: Size, weight: Value | None, bias: Value | None, eps: float
) -> list[Value]:
    members = x.shape[1] // groups
    grouped = reshape(x, (x.shape[0], groups, members, *x.shape[2:]))
    dims = range(2, grouped.rank)
    statistics = _own_statistics(grouped, dims, eps)
    center, factor = (repeat_each(drop_dims(s, [2]), members, 1) for s in statistics)
    kept = [drop_dims(s, dims).to(_statistics_type(x, weight, bias)) for s in statistics]
    return [_rescaled(x, center, factor, weight, bias), *kept]


@lowers("native_batch_norm _native_batch_norm_legit.default")
def batch_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value | None,
    variance: Value | None,
    training: bool,
    momentum: float,
    eps: float,
) -> list[Value]:
    dtype = _statistics_type(x, weight, bias, mean)
    if x.numel == 0:
        return [x, *[full(x.shape[1:2] if training else (0,), 0, dtype)] * 2]
    center, spread = _per_channel(x, mean, variance)
    if center is None or spread is None:
        statistics = _own_statistics(x, [0, *range(2, x.rank)], eps)
        return [
            _rescaled(x, *statistics, weight, bias),
            *(flatten(s).to(dtype) for s in statistics),
        ]
    if training:
        raise UnsupportedError("updating running statistics")
    factor = 1 / apply("sqrt", spread.to(x.dtype.compute) + eps)
    return [
        _rescaled(x, center.to(factor.dtype), factor, weight, bias),
        *[full((0,), 0, dtype)] * 2,
    ]


@lowers("_native_batch_norm_legit_functional")
def batch_norm_with_update(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    training: bool,
    momentum: float,
    eps: float,
) -> list[Value]:
    """After the results of `batch_norm` come the new running statistics."""
    if not training or x.numel == 0:
        return [
            *batch_norm(x, weight, bias, mean, variance, training, momentum, eps),
            mean,
            variance,
        ]
    dims = [0, *range(2, x.rank)]
    spread, center = moments(x.to(F64), dims)
    factor, count = 1 / apply("sqrt", spread + eps), full((), count_of(x, dims), F64)
    updated = [
        (flatten(new) * momentum + old.to(F64) * (1 - momentum)).to(old.dtype)
        for old, new in ((mean, center), (variance, spread * count / (count - 1)))
    ]
    kept = [flatten(s).to(_statistics_type(x, weight, bias, mean)) for s in (center, factor)]
    return [_rescaled(x, center, factor, weight, bias), *kept, *updated]


@lowers("instance_norm")
def instance_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value | None,
    variance: Value | None,
    own_statistics: bool,
    momentum: float,
    eps: float,
    cudnn: bool = False,
) -> Value:
    if mean is not None:
        return batch_norm(x, weight, bias, mean, variance, own_statistics, momentum, eps)[0]
    return _rescaled(x, *_own_statistics(x, range(2, x.rank), eps), weight, bias)


@lowers("cosine_similarity")
def cosine_similarity(a: Value, b: Value, dim: int = 1, eps: float = 1e-8) -> Value:
    dtype = result_type(a, b)
    a, b = broadcast_tensors([for_arithmetic(a, dtype), for_arithmetic(b, dtype)])
    dims, floor = reduced_dims(a, dim), for_arithmetic(eps, dtype)
    a, b = (x / apply("max", p_norm(x, 2, dims), floor) for x in (a, b))
    return drop_dims(reduce("add", a * b, dims), dims).to(dtype)


@lowers("pairwise_distance")
def pairwise_distance(a: Value, b: Value, order: float, eps: float, keepdim: bool = False) -> Value:
    return vector_norm(add(sub(a, b), eps), order, -1, keepdim)


@lowers("cdist _cdist_forward")
def cdist(a: Value, b: Value, order: float, compute_mode: int | None = None) -> Value:
    return vector_norm(sub(unsqueeze(a, a.rank - 1), unsqueeze(b, b.rank - 2)), order, -1)


@lowers("pdist _pdist_forward")
def pdist(x: Value, order: float = 2) -> Value:
    pairs = triangle("ge", x.shape[0], x.shape[0], 1)
    first, second = (take_slices(x, 0, select(pairs, 0, side)) for side in (0, 1))
    return vector_norm(sub(first, second), order, -1)


@lowers("renorm")
def renorm(x: Value, order: float, dim: int, limit: float) -> Value:
    wide = x.widened()
    norm = p_norm(wide, order, [d for d in range(x.rank) if d != wrap_dim(dim, x.rank)])
    return (wide * where(norm > limit, limit / (norm + 1e-7), 1)).to(x.dtype)


register(
    {
        "_softmax": lambda x, dim, widen: softmax(x.widened() if widen else x, dim),
        "_log_softmax": lambda x, dim, widen: log_softmax(x.widened() if widen else x, dim),
        "_safe_softmax": lambda x, dim, dtype=None: softmax(x, dim, dtype, safe=True),
        "layer_norm": lambda x, shape, w, b, eps, cudnn: layer_norm(x, shape, w, b, eps)[0],
        "group_norm": lambda x, groups, w, b, eps, cudnn: group_norm(x, groups, w, b, eps)[0],
        "native_group_norm": lambda x, w, b, n, c, area, g, eps: group_norm(x, g, w, b, eps),
        "batch_norm": lambda *args: batch_norm(*args[:8])[0],
        "_native_batch_norm_legit.no_stats": lambda x, w, b, training, momentum, eps: batch_norm(
            x, w, b, None, None, training, momentum, eps
        ),
        "_native_batch_norm_legit_no_training": lambda x, w, b, mean, var, momentum, eps: (
            batch_norm(x, w, b, mean, var, False, momentum, eps)
        ),
    }
)
