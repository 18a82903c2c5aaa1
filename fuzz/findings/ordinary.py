"""Whether an ordinary model could meet a bug, told from the ops and traits that it needs."""

from __future__ import annotations

import builtins
import keyword

from fuzz.findings.details import Trigger

CURIOSITY = "curiosity"  # the trait of Python that a model seldom holds
# What models of vision, language, speech and recommendation compute with, in ATen and in ONNX.
_ON_FLOATS = """
    linear matmul mm bmm addmm baddbmm einsum outer scaled_dot_product_attention conv1d conv2d
    conv3d convolution conv_transpose1d conv_transpose2d max_pool1d max_pool2d max_pool3d
    avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d upsample_nearest1d
    upsample_nearest2d upsample_bilinear2d upsample_bicubic2d grid_sampler layer_norm rms_norm
    batch_norm group_norm instance_norm linalg_vector_norm norm cosine_similarity relu relu6
    leaky_relu prelu elu gelu silu glu mish hardswish hardsigmoid hardtanh softplus sigmoid tanh
    erf softmax log_softmax logsumexp exp log log1p sqrt rsqrt reciprocal sin cos floor round
    mean var std var_mean lerp addcmul addcdiv dropout linspace lstm gru lstm_cell gru_cell
    cross_entropy_loss nll_loss_nd mse_loss l1_loss smooth_l1_loss binary_cross_entropy
    binary_cross_entropy_with_logits kl_div
    MatMul Gemm Einsum Attention RotaryEmbedding Conv ConvTranspose MaxPool AveragePool
    GlobalAveragePool Resize GridSample LayerNormalization RMSNormalization BatchNormalization
    GroupNormalization InstanceNormalization ReduceL2 ReduceMean Relu LeakyRelu PRelu Elu Gelu
    HardSwish HardSigmoid Softplus Sigmoid Tanh Erf Softmax LogSoftmax Exp Log Sqrt Reciprocal Sin
    Cos Floor Round Dropout LSTM GRU"""
_ON_INDICES_TOO = """
    add sub rsub mul div floor_divide remainder pow square neg abs minimum maximum clamp clamp_min
    clamp_max eq ne lt le gt ge logical_and logical_or logical_not bitwise_and bitwise_or
    bitwise_not where masked_fill to type_as copy clone detach contiguous fill zero sum cumsum max
    min amax amin argmax any all sort argsort topk view view_as reshape flatten unflatten t
    transpose permute unsqueeze squeeze expand expand_as slice select narrow split
    split_with_sizes chunk unbind cat stack repeat repeat_interleave flip roll tril triu pad
    constant_pad_nd pixel_shuffle meshgrid index index_select gather embedding embedding_bag
    one_hot scatter scatter_add index_add index_put nonzero zeros ones full zeros_like ones_like
    full_like new_zeros new_ones new_full arange eye
    Add Sub Mul Div Pow Neg Abs Min Max Clip Equal Less Greater LessOrEqual GreaterOrEqual And Or
    Not Where Cast CastLike Identity Constant ConstantOfShape Range Shape ReduceSum ReduceMax
    ArgMax CumSum TopK Reshape Flatten Transpose Squeeze Unsqueeze Expand Slice Split Concat Tile
    Pad Trilu DepthToSpace Gather GatherElements GatherND ScatterND NonZero If QuantizeLinear
    DequantizeLinear DynamicQuantizeLinear MatMulInteger quantize_per_tensor dequantize_per_tensor
    print item counter append hook function flag submodule layers settings dataclass namedtuple
    unpacking generatorexp"""
_FLOAT_OPS, _ANY_OPS = frozenset(_ON_FLOATS.split()), frozenset(_ON_INDICES_TOO.split())
# Half types are what models run in, and int64 and bool are their indices and masks.
_UNUSUAL = frozenset(
    [
        *("float64", "narrow", "complex", "float8", "nonfinite", "empty", "huge argument"),
        *("negative pads", "view of an input", "overlapping inputs", "inputs in one buffer"),
        *("other aliasing", "other default dtype", "gradient of a gradient", "second backward"),
        *("write before the backward pass", CURIOSITY),
    ]
)


def is_ordinary(trigger: Trigger) -> bool:
    return all(_is_usual(op, traits) for op, traits in trigger)


def _is_usual(op: str, traits: tuple[str, ...]) -> bool:
    unusual = _UNUSUAL - {"narrow"} if "quantize" in op.lower() else _UNUSUAL
    if unusual.intersection(traits):
        return False
    if op in _FLOAT_OPS:
        return "integer" not in traits or "mixed" in traits  # a loss takes labels
    # A construct of Python's is judged by its traits alone.
    is_python = not op.isidentifier() or keyword.iskeyword(op) or hasattr(builtins, op)
    return op in _ANY_OPS or is_python
