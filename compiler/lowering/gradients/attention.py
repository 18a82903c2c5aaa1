"""The gradient of attention. The forward keeps one number for each row, not all the weights."""

import math

from compiler.ir.layout import drop_dims, reshape, transpose_last, unsqueeze
from compiler.ir.primitives import reduce
from compiler.ir.value import Value, apply, where
from compiler.lowering.attention import for_each_query_head, scale_of, scores_of
from compiler.lowering.linalg import wide_matmul
from compiler.lowering.registry import lowers


@lowers("_scaled_dot_product_flash_attention_for_cpu", training=True)
def attention_forward(
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    is_causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> tuple[Value, Value]:
    """The result, and the logarithm of what each row's weights were divided by."""
    key, value = for_each_query_head(query, key, value)
    scores = scores_of(query, key, attn_mask, dropout, is_causal, scale)
    last = [scores.rank - 1]
    peak = reduce("max", scores, last)
    # A row that is masked throughout has weights of 0.
    is_masked = peak.eq(-math.inf)
    peak = where(is_masked, 0, peak)
    weights = apply("exp", scores - peak)
    total = where(is_masked, 1, reduce("add", weights, last))
    result = wide_matmul(weights, value.widened()) * (1 / total)
    return result.to(query.dtype), drop_dims(peak + apply("log", total), last)


def _over_shared_heads(grad: Value, like: Value) -> Value:
    batch, heads, *matrix = grad.shape
    groups = reshape(grad, (batch, like.shape[1], heads // like.shape[1], *matrix))
    return drop_dims(reduce("add", groups, [2]), [2]).to(like.dtype)


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_backward(
    grad: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    log_total: Value,
    dropout: float,
    is_causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> tuple[Value, Value, Value]:
    keys, values = for_each_query_head(query, key, value)
    scores = scores_of(query, keys, attn_mask, dropout, is_causal, scale)
    weights, grad = apply("exp", scores - unsqueeze(log_total, 3)), grad.widened()
    of_weights = wide_matmul(grad, transpose_last(values.widened()))
    expected = reduce("add", grad * result.widened(), [3])
    of_scores = weights * (of_weights - expected) * scale_of(query, scale)
    return (
        wide_matmul(of_scores, keys.widened()).to(query.dtype),
        _over_shared_heads(wide_matmul(transpose_last(of_scores), query.widened()), key),
        _over_shared_heads(wide_matmul(transpose_last(weights), grad), value),
    )
