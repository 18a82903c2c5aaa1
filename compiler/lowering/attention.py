"""Scaled dot-product attention."""

import math

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import BOOL
from compiler.ir.layout import transpose_last
from compiler.ir.value import Value, apply, full, where
from compiler.lowering.linalg import wide_matmul
from compiler.lowering.movement import above_diagonal, repeat_each
from compiler.lowering.normalization import softmax
from compiler.lowering.registry import lowers


def for_each_query_head(query: Value, *shared: Value) -> list[Value]:
    return [repeat_each(x, query.shape[-3] // x.shape[-3], -3) for x in shared]


def scale_of(query: Value, scale: float | None) -> Value | float:
    width = apply("max", full((), query.shape[-1], query.dtype.compute), 1)
    return 1 / apply("sqrt", width) if scale is None else scale


def scores_of(
    query: Value,
    key: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
) -> Value:
    if dropout > 0:
        raise UnsupportedError("attention with dropout")
    scores = wide_matmul(query, transpose_last(key)) * scale_of(query, scale)
    if is_causal:
        scores = where(above_diagonal(*scores.shape[-2:]) <= 0, scores, -math.inf)
    if mask is not None and mask.dtype is BOOL:
        return scores + where(mask, full((), 0, scores.dtype), -math.inf)
    return scores if mask is None else scores + mask.to(scores.dtype)


@lowers("scaled_dot_product_attention")
def attention(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Value:
    if enable_gqa:
        key, value = for_each_query_head(query, key, value)
    scores = scores_of(query, key, mask, dropout, is_causal, scale)
    return wide_matmul(softmax(scores, -1, safe=True), value.widened()).to(query.dtype)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    is_causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> tuple[Value, None]:
    """The second result serves the backward pass only."""
    return attention(query, key, value, attn_mask, dropout, is_causal, scale, True), None
