"""Activation functions."""

import math

from compiler.errors import UnsupportedError
from compiler.ir.layout import along, narrow, reshape, wrap_dim
from compiler.ir.value import Scalar, Value, apply, clamp, full, is_nan, where
from compiler.lowering.promotion import floating, for_arithmetic
from compiler.lowering.registry import lowers, register

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946


def sigmoid(x: Value) -> Value:
    return 1 / (1 + apply("exp", -x))


def log_sigmoid(x: Value) -> Value:
    return apply("min", x, 0) - apply("log1p", apply("exp", -abs(x)))


def softplus(x: Value, beta: Scalar = 1, threshold: Scalar = 20) -> Value:
    return where(x * beta > threshold, x, apply("log1p", apply("exp", x * beta)) / beta)


def elu(x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
    return where(x > 0, x * scale, apply("expm1", x * input_scale) * (alpha * scale))


def gelu(x: Value, approximate: str = "none") -> Value:
    if approximate == "tanh":
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))
        return 0.5 * x * (1 + apply("tanh", inner))
    return 0.5 * x * (1 + apply("erf", x * math.sqrt(0.5)))


register(
    {
        "sigmoid special_expit": sigmoid,
        "log_sigmoid": log_sigmoid,
        "softplus": softplus,
        "gelu": gelu,
        "elu": elu,
        "selu": lambda x: elu(x, _SELU_ALPHA, _SELU_SCALE),
        "celu": lambda x, alpha: elu(x, alpha, 1, 1 / alpha),
        "silu": lambda x: x / (1 + apply("exp", -x)),
        "mish": lambda x: x * apply("tanh", apply("log1p", apply("exp", x))),
        "hardsigmoid": lambda x: clamp(x + 3, 0, 6) / 6,
        "hardswish": lambda x: x * clamp(x + 3, 0, 6) / 6,
        "leaky_relu": lambda x, slope: where(x > 0, x, x * slope),
    },
    floating,
)
register(
    {
        "relu": lambda x: apply("max", x, 0),
        "relu6": lambda x: clamp(x, 0, 6),
        "hardtanh": clamp,
        "log_sigmoid_forward": lambda x: (log_sigmoid(x.widened()).to(x.dtype), None),
        "hardshrink": lambda x, limit: where(abs(x.widened()).to(x.dtype) <= limit, 0, x),
    }
)


@lowers("threshold")
def threshold(x: Value, limit: Scalar, value: Scalar) -> Value:
    return where(x.widened() <= limit, value, x)


@lowers("softshrink")
def softshrink(x: Value, limit: Scalar) -> Value:
    wide, by = x.widened(), for_arithmetic(limit, x.dtype)
    inside = where(is_nan(wide), wide, 0)
    return where(wide > by, wide - by, where(wide < -by, wide + by, inside)).to(x.dtype)


@lowers("prelu")
def prelu(x: Value, weight: Value) -> Value:
    slope = reshape(weight, ()) if weight.numel == 1 or x.rank < 2 else along(weight, 1, x.rank)
    return prelu_broadcast(x, slope)


@lowers("_prelu_kernel")
def prelu_broadcast(x: Value, slope: Value) -> Value:
    return where(x > 0, x, (x.widened() * slope.widened()).to(x.dtype))


@lowers("rrelu")
def rrelu(x: Value, lower: float, upper: float, training: bool) -> Value:
    if training:
        raise UnsupportedError("random slopes")
    return where(x > 0, x, (x.widened() * ((lower + upper) / 2)).to(x.dtype))


@lowers("glu")
def glu(x: Value, dim: int) -> Value:
    dim = wrap_dim(dim, x.rank)
    half, wide = x.shape[dim] // 2, x.widened()
    return (narrow(wide, dim, 0, half) * sigmoid(narrow(wide, dim, half, half))).to(x.dtype)


@lowers("dropout feature_dropout alpha_dropout feature_alpha_dropout", aliases=True)
def dropout(x: Value, p: float, train: bool) -> Value:
    if not 0 <= p <= 1:
        raise UnsupportedError(f"a probability of {p}")
    if train and p > 0:
        raise UnsupportedError("dropout while training")
    return x


@lowers("native_dropout")
def native_dropout(x: Value, p: float, train: bool | None) -> tuple[Value, Value]:
    return dropout(x, p, train is not False), full(x.shape, True, x.ne(x).dtype)
