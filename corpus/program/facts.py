"""What is known of each op beyond its schema. An op has one row at most, and needs none."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache


class Rounding(Enum):
    """How much error an op may add of its own."""

    MOVES = auto()  # copies elements, so even the sign of a zero is kept
    EXACT = auto()  # has one right answer for given operands
    BASIC = auto()  # one IEEE operation: no error where the true result is representable
    RELATIVE = auto()  # a few ulps of the result
    ABSOLUTE = auto()  # also a few ulps of 1 and of the operand: it is commonly built from 1 + x
    SUMS = auto()  # ulps of the sum of the terms' magnitudes, in any order
    COMPOSITE = auto()  # as if its operands were rounded, plus ulps of a typical result
    LOGARITHMIC = auto()  # composite, and ends in the logarithm of a sum


@dataclass(frozen=True)
class Facts:
    rounding: Rounding = Rounding.COMPOSITE
    undefined: str = ""  # the oracle's rule for the elements that have no single right answer
    same_as: str = ""  # the op that it reaches a compiler as, or its mirror image
    family: str = ""  # ops that a compiler tends to handle in one piece of code
    may_view: bool = False  # it may return a view of an argument, though its schema is silent
    sees_bits: bool = False  # it looks at a dtype's bits or limits, so it cannot be widened
    casts: bool = False  # it may turn a float into an integer
    divides: bool = False  # so the smallest integer and -1 trap
    averages: bool = False  # it divides a sum by the number of its terms
    is_bounded: bool = False  # by about 1, however large its operand
    centres: bool = False  # it subtracts a mean
    interpolates: bool = False  # it rounds the position that it reads
    attends: bool = False  # it rounds scores before a softmax
    labels: bool = False  # it only compares its last tensor with 1 and -1
    scales: bool = False  # it dequantises, by its second operand
    quantises: bool = False  # it rounds to a grid, by its second operand or its only one
    counts: bool = False  # its operand's values decide the size of its result
    slides: bool = False  # it may keep a running sum of squares over the channels
    atomic: bool = False  # a GPU adds its terms straight to memory, in any order
    coarse: bool = False  # its reference has float32's digits in every dtype


R = Rounding
# fmt: off
ROWS = {
    """clone contiguous cat row_stack flip roll repeat repeat_interleave tile index index_select
    gather take embedding where masked_fill masked_select masked_scatter index_fill zero tril triu
    diag_embed diagflat block_diag pad constant_pad_nd reflection_pad1d reflection_pad2d
    reflection_pad3d replication_pad1d replication_pad2d replication_pad3d pixel_shuffle
    pixel_unshuffle channel_shuffle im2col zeros ones full eye full_like new_zeros new_ones new_full
    scalar_tensor lift_fresh_copy upsample_nearest1d upsample_nearest2d upsample_nearest3d
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d _unsafe_index
    unsafe_split_with_sizes as_strided_scatter _reshape_alias""": Facts(R.MOVES),
    "to copy fill": Facts(R.MOVES, casts=True),
    "dropout unsafe_split _unsafe_view": Facts(R.MOVES, may_view=True),
    "concat concatenate stack hstack vstack dstack column_stack": Facts(R.MOVES, same_as="cat"),
    "fliplr flipud rot90": Facts(R.MOVES, same_as="flip"),
    "take_along_dim": Facts(R.MOVES, same_as="gather"),
    "diag": Facts(R.MOVES, same_as="diagonal"),
    "zeros_like ones_like": Facts(R.MOVES, same_as="full_like"),
    "_to_copy": Facts(R.MOVES, same_as="to", casts=True),
    "index_copy": Facts(R.MOVES, "repeated writes"),
    "diagonal_scatter": Facts(R.MOVES, "overlapping base"),
    "type_as": Facts(R.MOVES, same_as="to", casts=True, may_view=True),
    "slice_scatter select_scatter": Facts(R.MOVES, "overlapping base", casts=True),
    """abs absolute neg negative sign sgn copysign floor ceil trunc fix round frac relu relu6
    hardtanh clamp threshold hardshrink heaviside maximum fmax fmin amax aminmax msort max_pool1d
    max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d
    adaptive_max_pool3d""": Facts(R.EXACT),
    "max min amin": Facts(R.EXACT, same_as="amax"),
    "nan_to_num": Facts(R.EXACT, sees_bits=True),
    "clip clamp_min clamp_max": Facts(R.EXACT, same_as="clamp"),
    "minimum max.other min.other": Facts(R.EXACT, same_as="maximum"),
    """max_pool1d_with_indices max_pool2d_with_indices
    max_pool3d_with_indices""": Facts(R.EXACT, same_as="max_poolNd"),
    "cummax": Facts(R.EXACT, "running ties"),
    "sort topk": Facts(R.EXACT, "sorting ties"),
    "kthvalue median nanmedian": Facts(R.EXACT, "selection ties"),
    "mode": Facts(R.EXACT, "commonest"),
    "floor_divide": Facts(R.EXACT, family="arithmetic", divides=True),
    "cummin": Facts(R.EXACT, "running ties", same_as="cummax"),
    "multiply square": Facts(R.BASIC),
    "add sub mul": Facts(R.BASIC, family="arithmetic"),
    "subtract rsub": Facts(R.BASIC, same_as="sub", family="arithmetic"),
    """reciprocal sqrt rsqrt float_power exp exp2 log log2 log10 tan asin acos atan atan2 cosh hypot
    deg2rad rad2deg leaky_relu prelu ldexp outer xlogy""": Facts(R.RELATIVE),
    "pow": Facts(R.RELATIVE, family="arithmetic"),
    "div": Facts(R.RELATIVE, family="arithmetic", divides=True),
    "true_divide": Facts(R.RELATIVE, same_as="div", family="arithmetic"),
    "divide": Facts(R.RELATIVE, same_as="div", family="arithmetic", divides=True),
    """sinh asinh acosh atanh logit expm1 log1p gelu silu mish elu selu celu softplus softshrink
    log_sigmoid hardswish lgamma digamma logaddexp logaddexp2
    special_xlog1py""": Facts(R.ABSOLUTE),
    """sin cos sinc tanh sigmoid erf erfc hardsigmoid special_expit special_ndtr Sin Cos Tanh
    Sigmoid Softsign""": Facts(R.ABSOLUTE, is_bounded=True),
    "fmod remainder": Facts(R.ABSOLUTE, family="arithmetic", divides=True),
    "trace vdot addcmul addcdiv linalg_vecdot col2im": Facts(R.SUMS),
    """mean nanmean avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d
    adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d""": Facts(R.SUMS, averages=True),
    "index_add scatter_add": Facts(R.SUMS, atomic=True),
    """index_reduce scatter_reduce _index_put_impl _unsafe_index_put embedding_dense_backward
    _embedding_bag_backward _embedding_bag_dense_backward""": Facts(atomic=True),
    "sum nansum cumsum": Facts(R.SUMS, family="total"),
    "matmul mm bmm mv dot inner tensordot linear bilinear": Facts(R.SUMS, family="product"),
    "sum_to_size": Facts(R.SUMS, may_view=True),
    "addr": Facts(R.SUMS, "scaled product"),
    "einsum": Facts(R.SUMS, family="product", may_view=True),
    """conv_transpose1d conv_transpose2d
    conv_transpose3d""": Facts(R.SUMS, same_as="convNd", family="product"),
    "addmm addmv addbmm baddbmm": Facts(R.SUMS, "scaled product", family="product"),
    "conv1d conv2d conv3d": Facts(R.SUMS, "nonfinite times padding", family="product"),
    "convolution": Facts(R.SUMS, "nonfinite times padding", same_as="convNd", family="product"),
    """log_softmax logsumexp logcumsumexp cross_entropy_loss binary_cross_entropy
    binary_cross_entropy_with_logits kl_div soft_margin_loss poisson_nll_loss cosine_similarity
    glu""": Facts(R.LOGARITHMIC),
    "cosine_embedding_loss": Facts(R.LOGARITHMIC, labels=True),
    "_log_softmax": Facts(R.LOGARITHMIC, same_as="log_softmax"),
    "hinge_embedding_loss": Facts(labels=True),
    "layer_norm group_norm native_group_norm instance_norm": Facts(centres=True),
    """meshgrid alpha_dropout to_dense unsafe_chunk conj_physical cartesian_prod
    feature_alpha_dropout atleast_1d atleast_2d feature_dropout atleast_3d
    broadcast_tensors""": Facts(may_view=True),
    "std var_mean std_mean": Facts(same_as="var"),
    """special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1 special_zeta igamma
    igammac special_spherical_bessel_j0 angle""": Facts(R.LOGARITHMIC),
    "max_unpool2d max_unpool3d": Facts(R.MOVES, "unpooled twice"),
    "fft_fftshift fft_ifftshift combinations complex": Facts(R.MOVES),
    "cumprod": Facts(family="total"),
    "nextafter frexp": Facts(sees_bits=True),
    "argmin": Facts(same_as="argmax"),
    """_upsample_bilinear2d_aa _upsample_bicubic2d_aa grid_sampler grid_sampler_2d
    grid_sampler_3d""": Facts(interpolates=True),
    "movedim moveaxis": Facts(same_as="permute"),
    "_softmax": Facts(same_as="softmax"),
    "eq ne lt le gt ge": Facts(family="comparison"),
    "native_batch_norm _native_batch_norm_legit_no_training": Facts(same_as="batch_norm"),
    """empty empty_like empty_strided empty_permuted new_empty new_empty_strided
    resize""": Facts(undefined="everything"),
    "bitwise_left_shift __ilshift__ __irshift__": Facts(undefined="wide shift"),
    "embedding_bag _embedding_bag _embedding_bag_forward_only": Facts(undefined="nan in a bag"),
    """max_pool2d_with_indices_backward
    max_pool3d_with_indices_backward""": Facts(undefined="stray indices"),
    "searchsorted bucketize": Facts(undefined="unsorted"),
    "argsort": Facts(undefined="sorting ties"),
    "_int_mm": Facts(undefined="overlapping factor"),
    "gcd": Facts(undefined="lowest integer"),
    "index_put scatter put": Facts(undefined="repeated writes", atomic=True),
    "polygamma special_polygamma": Facts(undefined="polygamma limits"),
    "cdist _cdist_forward pdist _pdist_forward": Facts(undefined="nan in a distance"),
    "lcm": Facts(undefined="overflowing multiple"),
    "native_layer_norm": Facts(same_as="layer_norm", centres=True),
    "scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu":
        Facts(undefined="nonfinite scores", attends=True),
    "prod": Facts(undefined="overflow times zero", family="total"),
    """upsample_linear1d upsample_bilinear2d upsample_trilinear3d
    upsample_bicubic2d""": Facts(undefined="nonfinite neighbours", interpolates=True),
    """bitwise_right_shift __lshift__
    __rshift__""": Facts(undefined="wide shift", same_as="bitwise_left_shift"),
    # ONNX's operators start with a capital, so no name is taken twice.
    """Identity Cast CastLike Constant ConstantOfShape Reshape Flatten Squeeze Unsqueeze Transpose
    Expand Tile Slice Split Concat Gather GatherElements GatherND Where Pad Trilu
    DepthToSpace SpaceToDepth ReverseSequence OneHot EyeLike CenterCropPad
    Dropout""": Facts(R.MOVES),
    """Abs Neg Sign Floor Ceil Round Relu ThresholdedRelu Clip Max Min ReduceMax ReduceMin TopK
    MaxPool GlobalMaxPool Hardmax""": Facts(R.EXACT),
    "Unique NonZero": Facts(R.EXACT, counts=True),
    "Compress": Facts(R.MOVES, counts=True),
    "Add Sub Mul": Facts(R.BASIC),
    "Div Reciprocal Sqrt Pow Exp Log Tan Asin Acos Atan Cosh LeakyRelu PRelu": Facts(R.RELATIVE),
    """Sinh Asinh Acosh Atanh Elu Selu Celu Softplus Mish HardSigmoid Shrink Mod Range Swish Expm1
    Log1p""": Facts(R.ABSOLUTE),
    "DequantizeLinear": Facts(scales=True),
    "QuantizeLinear DynamicQuantizeLinear QLinearMatMul QLinearConv": Facts(quantises=True),
    "LRN": Facts(slides=True),
    "Resize Upsample": Facts(R.ABSOLUTE, interpolates=True),
    "Sum ReduceSum ReduceL1 CumSum MatMul Gemm Einsum Conv ConvTranspose Col2Im": Facts(R.SUMS),
    "Mean ReduceMean AveragePool GlobalAveragePool": Facts(R.SUMS, averages=True),
    "RNN GRU LSTM": Facts(R.LOGARITHMIC),  # they end in a tanh, which is off by ulps of 1
    "LogSoftmax ReduceLogSum ReduceLogSumExp SoftmaxCrossEntropyLoss": Facts(R.LOGARITHMIC),
    # The norms are defined to compute in float32, unless their `stash_type` says otherwise.
    "LayerNormalization RMSNormalization GroupNormalization": Facts(coarse=True),
    "Attention FlexAttention": Facts(coarse=True),
    "Erf HardSwish": Facts(R.ABSOLUTE, coarse=True),  # the second is defined with a float32 1/6
    # These add to 1 or subtract from it, and so are off by its ulps, as a logarithm is.
    "Gelu GeGLU HannWindow HammingWindow BlackmanWindow": Facts(R.LOGARITHMIC, coarse=True),
    "GridSample RoiAlign AffineGrid DeformConv": Facts(interpolates=True, coarse=True),
}
# fmt: on
_BY_NAME = {name: row for names, row in ROWS.items() for name in names.split()}


def plain_name(operator: str) -> str:
    """An in-place twin is named as the plain op."""
    return operator if operator.endswith("__") else operator.removesuffix("_")


@cache
def facts(op: str) -> Facts:
    """For an op such as `aten.max.other`. A row for its overload goes before its operator's."""
    namespace, operator, *overload = op.split(".")
    if namespace not in ("aten", "prims", "onnx", "operator", "sym"):
        return Facts(R.EXACT, sees_bits=True)  # a compiler calls a custom op's kernel as eager does
    name = plain_name(operator)
    if row := _BY_NAME.get(".".join([name, *overload])) or _BY_NAME.get(name):
        return row
    # Each view has a twin that copies, such as `diagonal_copy`.
    return Facts(R.MOVES) if name.endswith("_copy") else Facts()
