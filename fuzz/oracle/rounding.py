"""How much rounding error each op may add of its own. An op that is not listed is `COMPOSITE`."""

from __future__ import annotations

from enum import Enum, auto

from corpus.program import Call, schema


class Rounding(Enum):
    MOVES = auto()  # copies elements, so even the sign of a zero is kept
    EXACT = auto()  # has one right answer for given operands
    BASIC = auto()  # one IEEE operation: no error where the true result is representable
    RELATIVE = auto()  # a few ulps of the result
    ABSOLUTE = auto()  # also a few ulps of 1 and of the operand: it is commonly built from 1 + x
    SUMS = auto()  # ulps of the sum of the terms' magnitudes, in any order
    COMPOSITE = auto()  # as if its operands were rounded, plus ulps of a typical result
    LOGARITHMIC = auto()  # composite, and ends in the logarithm of a sum


COMPOSITES = (Rounding.COMPOSITE, Rounding.LOGARITHMIC)

_OPS = {
    Rounding.MOVES: """
        to _to_copy type_as copy clone contiguous cat concat concatenate stack hstack vstack dstack
        column_stack row_stack flip fliplr flipud rot90 roll repeat repeat_interleave tile index
        index_select gather take take_along_dim embedding where masked_fill masked_select
        masked_scatter index_fill index_copy slice_scatter select_scatter diagonal_scatter fill zero
        tril triu diag diag_embed diagflat block_diag pad constant_pad_nd reflection_pad1d
        reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d
        pixel_shuffle pixel_unshuffle channel_shuffle im2col zeros ones full eye zeros_like
        ones_like full_like new_zeros new_ones new_full scalar_tensor lift_fresh_copy dropout
        upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
        _upsample_nearest_exact2d _upsample_nearest_exact3d""",
    Rounding.EXACT: """
        abs absolute neg negative sign sgn copysign floor ceil trunc fix round frac relu relu6
        hardtanh clamp clip clamp_min clamp_max threshold hardshrink heaviside nan_to_num maximum
        minimum fmax fmin max min amax amin aminmax cummax cummin sort msort topk kthvalue median
        nanmedian mode max_pool1d max_pool2d max_pool3d max_pool1d_with_indices
        max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool1d adaptive_max_pool2d
        adaptive_max_pool3d floor_divide""",
    Rounding.BASIC: "add sub subtract rsub mul multiply square",
    Rounding.RELATIVE: """
        div divide true_divide reciprocal sqrt rsqrt pow float_power exp exp2 log log2 log10 tan
        asin acos atan atan2 cosh hypot deg2rad rad2deg leaky_relu prelu ldexp outer xlogy""",
    Rounding.ABSOLUTE: """
        sin cos sinc tanh sinh asinh acosh atanh sigmoid logit erf erfc expm1 log1p gelu silu mish
        elu selu celu softplus softshrink log_sigmoid hardsigmoid hardswish lgamma digamma fmod
        remainder logaddexp logaddexp2 special_expit special_ndtr special_xlog1py""",
    Rounding.SUMS: """
        sum nansum mean nanmean cumsum trace matmul mm bmm mv dot vdot inner tensordot einsum linear
        bilinear addmm addmv addbmm baddbmm addr addcmul addcdiv linalg_vecdot conv1d conv2d conv3d
        convolution conv_transpose1d conv_transpose2d conv_transpose3d avg_pool1d avg_pool2d
        avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d index_add
        scatter_add col2im""",
    Rounding.LOGARITHMIC: """
        log_softmax _log_softmax logsumexp logcumsumexp cross_entropy_loss binary_cross_entropy
        binary_cross_entropy_with_logits kl_div soft_margin_loss poisson_nll_loss cosine_similarity
        cosine_embedding_loss glu""",
}
# ONNX's operators start with a capital, so no name is in both tables.
_ONNX_OPS = {
    Rounding.MOVES: """
        Identity Cast CastLike Constant ConstantOfShape Reshape Flatten Squeeze Unsqueeze Transpose
        Expand Tile Slice Split Concat Gather GatherElements GatherND Where Pad Trilu Compress
        DepthToSpace SpaceToDepth ReverseSequence OneHot EyeLike CenterCropPad Dropout""",
    Rounding.EXACT: """
        Abs Neg Sign Floor Ceil Round Relu ThresholdedRelu Clip Max Min ReduceMax ReduceMin TopK
        MaxPool GlobalMaxPool Hardmax Unique""",
    Rounding.BASIC: "Add Sub Mul",
    Rounding.RELATIVE: """
        Div Reciprocal Sqrt Pow Exp Log Tan Asin Acos Atan Cosh LeakyRelu PRelu""",
    Rounding.ABSOLUTE: """
        Sin Cos Tanh Sinh Asinh Acosh Atanh Sigmoid Elu Selu Celu Softplus Softsign Mish HardSigmoid
        HardSwish Shrink Mod Range Resize Upsample""",
    Rounding.SUMS: """
        Sum Mean ReduceSum ReduceMean ReduceL1 CumSum MatMul Gemm Einsum Conv ConvTranspose
        AveragePool GlobalAveragePool Col2Im""",
    Rounding.LOGARITHMIC: "LogSoftmax ReduceLogSum ReduceLogSumExp SoftmaxCrossEntropyLoss",
}
_BY_OPERATOR = {
    name: kind for kind, names in (*_OPS.items(), *_ONNX_OPS.items()) for name in names.split()
}


def base_name(call: Call) -> str:
    """The operator, with an in-place twin named as the plain one."""
    return call.operator.removesuffix("_")


def rounding_of(call: Call) -> Rounding:
    name = base_name(call)
    if name in ("ScatterND", "ScatterElements"):
        picks = call.kwargs.get("reduction", "none") in ("none", "max", "min")
        return Rounding.MOVES if picks else Rounding.COMPOSITE
    if name in ("index_put", "put", "scatter"):
        named = schema.named_args(call)
        return Rounding.SUMS if named.get("accumulate") or named.get("reduce") else Rounding.MOVES
    if _BY_OPERATOR.get(name) is Rounding.BASIC and schema.named_args(call).get("alpha", 1) != 1:
        return Rounding.COMPOSITE  # a product and a sum, fused or not
    if name == "round" and call.kwargs.get("decimals"):
        return Rounding.COMPOSITE
    if name in ("div", "divide") and call.kwargs.get("rounding_mode"):
        # Floor division is defined exactly; `trunc` is applied to the rounded quotient.
        return Rounding.EXACT if call.kwargs["rounding_mode"] == "floor" else Rounding.COMPOSITE
    if name in _BY_OPERATOR:
        return _BY_OPERATOR[name]
    if schema.aliased(call) and not schema.written(call):
        return Rounding.MOVES
    return Rounding.COMPOSITE
