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
    if dropout > 0:
        raise UnsupportedError("attention with dropout")
    if enable_gqa:
        key, value = (repeat_each(x, query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = wide_matmul(query, transpose_last(key))
    width = apply("max", full((), query.shape[-1], scores.dtype), 1)
    scores = scores * (1 / apply("sqrt", width) if scale is None else scale)
    if is_causal:
        scores = where(above_diagonal(*scores.shape[-2:]) <= 0, scores, -math.inf)
    if mask is not None and mask.dtype is BOOL:
        scores = scores + where(mask, full((), 0, scores.dtype), -math.inf)
    elif mask is not None:
        scores = scores + mask.to(scores.dtype)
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
