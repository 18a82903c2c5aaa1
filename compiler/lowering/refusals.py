"""The dtypes that eager has no kernel for. A result in one of them would have no reference."""

from collections.abc import Mapping
from typing import Any

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import DType
from compiler.ir.value import Value

_BOOL = {DType.BOOL}
_HALF = {each for each in DType if each.is_half}
_FLOATS = {each for each in DType if each.is_float}
_INDICES = (DType.I32, DType.I64)
_WHOLE = set(DType) - _FLOATS
# fmt: off
_ROWS = {
    """abs addbmm addcmul addmm addmv argmax argmin baddbmm bilinear bmm bucketize ceil conv1d
    conv2d conv3d cross cumulative_trapezoid dot floor floor_divide fmod hardtanh inner isin
    kthvalue linalg_cross linalg_multi_dot linear matmul max_pool1d_with_indices max_pool2d
    max_pool2d_with_indices max_pool3d max_pool3d_with_indices median mm mv mvlgamma nanmedian neg
    pairwise_distance positive pow relu relu6 remainder round searchsorted threshold topk trace
    trapezoid trapz trunc vdot""": _BOOL,
    """_native_batch_norm_legit _safe_softmax adaptive_avg_pool1d adaptive_avg_pool2d
    adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d addcdiv
    batch_norm binary_cross_entropy binary_cross_entropy_with_logits celu cosine_similarity
    cross_entropy_loss dist elu embedding_bag frac gelu glu grid_sampler grid_sampler_2d
    grid_sampler_3d group_norm hardshrink hardsigmoid hardswish histc hypot instance_norm layer_norm
    leaky_relu lerp linalg_matrix_norm linalg_norm linalg_vecdot linalg_vector_norm log_sigmoid
    log_softmax logaddexp logaddexp2 logcumsumexp max_pool1d max_unpool2d max_unpool3d mean mish
    nanmean native_batch_norm native_group_norm native_layer_norm nextafter nll_loss_nd pdist prelu
    renorm rms_norm rrelu scaled_dot_product_attention selu silu softmax softplus softshrink std
    std_mean upsample_linear1d upsample_trilinear3d var var_mean""": _WHOLE,
    """_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    upsample_bicubic2d upsample_bilinear2d upsample_nearest1d upsample_nearest2d
    upsample_nearest3d""": _WHOLE - {DType.U8},
    """avg_pool1d avg_pool2d conv_transpose1d conv_transpose2d
    conv_transpose3d""": _WHOLE - {DType.I64},
    "avg_pool3d": (_WHOLE | _HALF) - {DType.I64},
    "multi_margin_loss nanquantile quantile": _WHOLE | _HALF,
    """special_erfcx special_log_ndtr special_modified_bessel_i0 special_modified_bessel_i1
    special_ndtri""": _HALF,
    "bitwise_and bitwise_not bitwise_or bitwise_xor": _FLOATS,
    "bincount bitwise_left_shift bitwise_right_shift gcd lcm": _FLOATS | _BOOL,
    "cdist": _WHOLE,
    "im2col": _WHOLE - _BOOL,
    "one_hot": set(DType) - {DType.I64},
}
_OF_ONE_DTYPE = """binary_cross_entropy cdist conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d cross embedding_bag grid_sampler grid_sampler_2d grid_sampler_3d heaviside
    index_add index_copy index_put index_reduce linalg_cross masked_scatter multi_margin_loss
    nll_loss_nd prelu put"""
_NORMS = """_native_batch_norm_legit batch_norm group_norm instance_norm layer_norm
    native_batch_norm native_group_norm native_layer_norm"""
_SUBTRACT = """binary_cross_entropy_with_logits dist l1_loss margin_ranking_loss pairwise_distance
    poisson_nll_loss rsub sub triplet_margin_loss"""
# fmt: on
_LACKING = {name: dtypes for names, dtypes in _ROWS.items() for name in names.split()}
_POSITIONS = ("index", "indices", "offsets", "sorter", "mask")
_MAY_BE_NUMBERS = ("self", "other", "exponent", "element", "test_element")


def refuse_as_eager(name: str, arguments: Mapping[str, Any]) -> None:
    tensors = {key: each for key, each in arguments.items() if isinstance(each, Value)}
    has_labels = name in ("cross_entropy_loss", "multi_margin_loss", "nll_loss_nd")
    if has_labels and not tensors["target"].dtype.is_float:
        del tensors["target"]
    dtypes = [each.dtype for key, each in tensors.items() if key not in _POSITIONS]
    if any(tensors[key].dtype not in _INDICES for key in _POSITIONS[:-1] if key in tensors):
        raise UnsupportedError("indices that are neither int32 nor int64")
    _refuse_overflow(arguments, arguments.get("dtype") or next(iter(dtypes), None))
    if not dtypes:
        return
    first, others = dtypes[0], set(dtypes[1:])
    numbers = (arguments.get(key) is not None and key not in tensors for key in _MAY_BE_NUMBERS)
    promotes = others - {first} or arguments.get("dtype") or any(numbers)
    divides = arguments.get("rounding_mode") or arguments.get("reduce") == "mean"
    lacking = _BOOL if divides else _LACKING.get(name, ())
    if first in lacking and not promotes:
        raise UnsupportedError(f"PyTorch has no kernel for {first}")
    if name in _SUBTRACT.split() and DType.BOOL in dtypes[:2]:
        raise UnsupportedError("PyTorch does not subtract bool")
    if name in _NORMS.split():
        fits = others <= {first} or (first.is_half and others == {DType.F32})
    else:
        is_strict = name in _OF_ONE_DTYPE.split() or (has_labels and "target" not in tensors)
        fits = not is_strict or others <= {first}
    if not fits:
        raise UnsupportedError("PyTorch does not mix these dtypes")
    if name == "binary_cross_entropy_with_logits" and not dtypes[1].is_float:
        raise UnsupportedError("a target that is no float")
    if name == "masked_scatter" and tensors["mask"].dtype is not DType.BOOL:
        raise UnsupportedError("a mask that is not bool")


def _refuse_overflow(arguments: Mapping[str, Any], dtype: DType | None) -> None:
    """A negative int wraps into uint8, where a negative float does not."""
    fill = arguments.get("fill_value", arguments.get("value"))
    if dtype in _WHOLE - _BOOL and dtype and type(fill) in (int, float):
        lowest = -dtype.highest if dtype is DType.U8 and type(fill) is int else dtype.lowest
        if not lowest <= fill <= dtype.highest:
            raise UnsupportedError(f"{dtype} cannot hold {fill}")
