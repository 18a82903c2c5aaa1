"""The dtypes that eager has no kernel for. A result in one of them would have no reference."""

from collections.abc import Mapping
from typing import Any

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import DType
from compiler.ir.primitives import fail_if
from compiler.ir.value import Value, is_nan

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
    nanmean native_batch_norm native_group_norm native_layer_norm nextafter nll_loss_nd prelu
    renorm rms_norm rrelu scaled_dot_product_attention selu silu softmax softplus softshrink std
    std_mean upsample_linear1d upsample_trilinear3d var var_mean""": _WHOLE,
    """_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    upsample_bicubic2d upsample_bilinear2d upsample_nearest1d upsample_nearest2d
    upsample_nearest3d""": _WHOLE - {DType.U8},
    """avg_pool1d avg_pool2d conv_transpose1d conv_transpose2d
    conv_transpose3d""": _WHOLE - {DType.I64},
    "avg_pool3d": (_WHOLE | _HALF) - {DType.I64},
    "multi_margin_loss nanquantile pdist quantile": _WHOLE | _HALF,
    """special_erfcx special_log_ndtr special_modified_bessel_i0 special_modified_bessel_i1
    special_ndtri""": _HALF,
    "bitwise_and bitwise_not bitwise_or bitwise_xor": _FLOATS,
    "bitwise_left_shift bitwise_right_shift gcd lcm": _FLOATS | _BOOL,
    "im2col": _WHOLE - _BOOL,
    "one_hot": set(DType) - {DType.I64},
}
_OF_ONE_DTYPE = """addbmm addmm addmv baddbmm bilinear binary_cross_entropy cdist conv1d conv2d
    conv3d conv_transpose1d conv_transpose2d conv_transpose3d cross embedding_bag grid_sampler
    grid_sampler_2d grid_sampler_3d heaviside index_add index_copy index_put index_reduce lerp
    linalg_cross linear masked_scatter meshgrid multi_margin_loss nanquantile nll_loss_nd prelu put
    quantile scaled_dot_product_attention scatter scatter_add scatter_reduce"""
_NORMS = """_native_batch_norm_legit batch_norm group_norm instance_norm layer_norm
    native_batch_norm native_group_norm native_layer_norm"""
# What one operand cannot be, whatever the others are.
_OPERAND_ROWS = {
    """cumulative_trapezoid.x cumulative_trapezoid.y dist.other dist.self isin.elements
    isin.test_elements l1_loss.self l1_loss.target ldexp.other margin_ranking_loss.input1
    margin_ranking_loss.input2 margin_ranking_loss.target pairwise_distance.x1 pairwise_distance.x2
    poisson_nll_loss.input poisson_nll_loss.target rsub.other rsub.self sub.other sub.self
    trapezoid.x trapezoid.y trapz.x trapz.y triplet_margin_loss.anchor triplet_margin_loss.negative
    triplet_margin_loss.positive binary_cross_entropy_with_logits.pos_weight""": _BOOL,
    """binary_cross_entropy_with_logits.self binary_cross_entropy_with_logits.target kl_div.self
    kl_div.target""": _WHOLE,
    "bincount.self": _FLOATS | _BOOL,
    "masked_scatter.mask": set(DType) - _BOOL,
}
# fmt: on
_LACKING = {
    name: dtypes for names, dtypes in (_ROWS | _OPERAND_ROWS).items() for name in names.split()
}
_CLASSIFIES = ("cross_entropy_loss", "multi_margin_loss", "nll_loss_nd")
_POSITIONS = ("index", "indices", "offsets", "sorter")
_MASKS = ("mask", "attn_mask")
_FILLS = ("fill_value", "value", "threshold")
_MAY_BE_NUMBERS = ("self", "other", "exponent", "element", "test_element")
_MOST_ROWS_WITHOUT_A_PRODUCT = 25  # in `cdist`


def refuse_as_eager(name: str, arguments: Mapping[str, Any]) -> None:
    named = {**arguments, **{str(at): x for at, x in enumerate(arguments.get("tensors", ()))}}
    tensors = {key: each for key, each in named.items() if isinstance(each, Value)}
    for key, each in tensors.items():
        if key in _POSITIONS and each.dtype not in _INDICES:
            raise UnsupportedError("indices that are neither int32 nor int64")
        if each.dtype in _LACKING.get(f"{name}.{key}", ()):
            raise UnsupportedError(f"PyTorch does not take {each.dtype} for {key}")
    has_labels = name in _CLASSIFIES and not tensors["target"].dtype.is_float
    if has_labels:
        del tensors["target"]
    if name == "lerp" and "weight" in tensors and not tensors["weight"].rank:
        del tensors["weight"]
    dtypes = [each.dtype for key, each in tensors.items() if key not in (*_POSITIONS, *_MASKS)]
    _refuse_overflow(name, arguments, arguments.get("dtype") or next(iter(dtypes), None))
    if not dtypes:
        return
    first, others = dtypes[0], set(dtypes[1:]) - {dtypes[0]}
    numbers = (arguments.get(key) is not None and key not in tensors for key in _MAY_BE_NUMBERS)
    promotes = others or arguments.get("dtype") or any(numbers)
    if first in _lacking(name, arguments) and not promotes:
        raise UnsupportedError(f"PyTorch has no kernel for {first}")
    if others and name in _NORMS.split():
        fits = first.is_half and set(dtypes[1:]) == {DType.F32}
    else:
        fits = not (others and (has_labels or name in _OF_ONE_DTYPE.split()))
    if not fits:
        raise UnsupportedError("PyTorch does not mix these dtypes")
    if "attn_mask" in tensors and tensors["attn_mask"].dtype not in (DType.BOOL, DType.F32, first):
        raise UnsupportedError(f"PyTorch does not take this mask beside {first}")


def _lacking(name: str, arguments: Mapping[str, Any]) -> set[DType]:
    """Some arguments choose another kernel."""
    if arguments.get("rounding_mode") or arguments.get("reduce") == "mean":
        return _BOOL
    if name == "clamp" and all(isinstance(arguments[key], Value) for key in ("min", "max")):
        return _BOOL
    if name == "round" and "decimals" in arguments:
        return _WHOLE
    if name == "addr" and float in (type(arguments["alpha"]), type(arguments["beta"])):
        return _WHOLE
    if name in ("conv1d", "conv2d", "conv3d") and set(arguments["dilation"]) - {1}:
        return _WHOLE - {DType.I64}
    if name == "cdist":
        rows, mode = (arguments[key].shape[-2] for key in ("x1", "x2")), arguments["compute_mode"]
        is_long = any(type(n) is not int or n > _MOST_ROWS_WITHOUT_A_PRODUCT for n in rows)
        is_a_product = arguments["p"] == 2 and (mode == 1 or (not mode and is_long))
        return _WHOLE if is_a_product else _WHOLE | _HALF
    return _LACKING.get(name, set())


def _refuse_overflow(name: str, arguments: Mapping[str, Any], dtype: DType | None) -> None:
    """A negative int wraps into uint8, where a negative float does not."""
    if dtype is None or dtype not in _WHOLE - _BOOL:
        return
    for fill in (arguments[key] for key in _FILLS if key in arguments):
        is_float = fill.dtype.is_float if isinstance(fill, Value) else type(fill) is float
        lowest = -dtype.highest if dtype is DType.U8 and not is_float else dtype.lowest
        if type(fill) in (int, float) and not lowest <= fill <= dtype.highest:
            raise UnsupportedError(f"{dtype} cannot hold {fill}")
        if isinstance(fill, Value) and fill.dtype is not dtype and name.endswith("_fill"):
            number = fill.to(DType.F64)
            outside = is_nan(number) | (number < float(lowest)) | (number > float(dtype.highest))
            fail_if(outside, RuntimeError, f"{dtype} cannot hold the value to fill with")
