"""CPU autocast: which operators it touches, and how."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from compiler.ir.dtypes import F32, F64, DType
from compiler.ir.value import Value
from compiler.lowering.registry import named

LOWER_PRECISION = named(
    """addbmm addmm baddbmm bmm conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d
    conv_transpose3d linalg_vecdot linear matmul mm prelu scaled_dot_product_attention
    _convolution _addmm_activation"""
)
FULL_PRECISION = named(
    """adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d binary_cross_entropy
    binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy_loss grid_sampler
    grid_sampler_2d grid_sampler_3d hinge_embedding_loss huber_loss kl_div l1_loss
    margin_ranking_loss max_pool3d max_unpool2d max_unpool3d mse_loss multi_margin_loss nll_loss
    nll_loss2d poisson_nll_loss prod quantile nanquantile reflection_pad1d reflection_pad2d
    replication_pad1d replication_pad2d replication_pad3d smooth_l1_loss soft_margin_loss trace
    triplet_margin_loss fake_quantize_per_tensor_affine"""
)
# `cat` and `stack` are widened too, but to the type that they promote to anyway.
WIDEST = frozenset(["index_copy"])

_ACTIVE: ContextVar[DType | None] = ContextVar("autocast", default=None)


def _eligible(x: Any) -> bool:
    return isinstance(x, Value) and x.dtype.is_float and x.dtype is not F64


def _cast(x: Any, dtype: DType) -> Any:
    return x.to(dtype) if _eligible(x) else x


@contextmanager
def applied(name: str, args: list[Any], dtype: DType | None) -> Iterator[list[Any]]:
    """Casts the arguments of operator `name`. One that autocast ignores may call ones it casts."""
    target = dtype if name in LOWER_PRECISION else F32 if name in FULL_PRECISION else None
    if name in WIDEST and any(_eligible(x) and x.dtype is F32 for x in args):
        target = F32
    if dtype is not None and target is not None:
        args, dtype = [_cast(x, target) for x in args], None
    token = _ACTIVE.set(dtype)
    try:
        yield args
    finally:
        _ACTIVE.reset(token)


def inner(name: str, x: Value) -> Value:
    """`x` as operator `name` receives it, when the operator being lowered is built from that."""
    with applied(name, [x], _ACTIVE.get()) as (result,):
        assert isinstance(result, Value)
        return result
