"""ONNX's elementwise operators. Most are an ATen rule under another name."""

import functools
import math
from collections.abc import Callable
from typing import Any

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.node import RULES, Node, dtype_of, imports
from compiler.ir.dtypes import BOOL, F32, F64, U8
from compiler.ir.layout import along, reshape
from compiler.ir.value import Value, apply, bitcast, clamp, full, where
from compiler.lowering import activations, arithmetic
from compiler.lowering.arithmetic import sign
from compiler.lowering.logic import equals_infinity
from compiler.lowering.promotion import floating
from compiler.lowering.registry import RULES as ATEN
from compiler.lowering.views import broadcast_tensors

_SAME_NAME = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor HardSwish
    IsNaN Log1p Mish Mul Neg Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Sqrt Sub Tan
    Tanh"""
_ATEN_NAMES = {
    **{name: name.lower() for name in _SAME_NAME.split()},
    **{name: f"logical_{name.lower()}" for name in ("And", "Or", "Xor", "Not")},
    **{f"Bitwise{name}": f"bitwise_{name.lower()}" for name in ("And", "Or", "Xor", "Not")},
    "Equal": "eq",
    "Greater": "gt",
    "GreaterOrEqual": "ge",
    "Less": "lt",
    "LessOrEqual": "le",
    "PRelu": "_prelu_kernel",
    "Where": "where.self",
}
for _name, _aten in _ATEN_NAMES.items():
    RULES[_name] = lambda node, *inputs, rule=ATEN[_aten]: rule(*inputs)
for _name, _aten in (("Max", "maximum"), ("Min", "minimum"), ("Sum", "add")):
    RULES[_name] = lambda node, *inputs, rule=ATEN[_aten]: functools.reduce(rule, inputs)


def _activation(name: str, function: Callable[..., Value], **defaults: Any) -> None:
    """`function` takes a widened tensor and then the attributes, in the order given."""
    RULES[name] = lambda node, x: floating(function)(x, *map(node.get, defaults, defaults.values()))


_activation("Elu", activations.elu, alpha=1.0)
_activation("Selu", activations.elu, alpha=1.6732631921768188, gamma=1.0507010221481323)
_activation("Celu", ATEN["celu"], alpha=1.0)
_activation("Gelu", activations.gelu, approximate="none")
_activation("LeakyRelu", ATEN["leaky_relu"], alpha=0.01)
_activation("HardSigmoid", lambda x, a, b: clamp(x * a + b, 0, 1), alpha=0.2, beta=0.5)
_activation("ThresholdedRelu", lambda x, limit: where(x > limit, x, 0), alpha=1.0)
_activation("Softsign", lambda x: x / (1 + abs(x)))
_activation("Swish", lambda x, slope: x * activations.sigmoid(x * slope), alpha=1.0)


@imports("Shrink")
def _shrink(node: Node, x: Value) -> Value:
    shrunk = floating(lambda x, by, limit: where(abs(x) > limit, x - sign(x) * by, 0))
    return shrunk(x, node.get("bias", 0.0), node.get("lambd", 0.5)).to(x.dtype)


RULES.update(
    Div=lambda node, a, b: arithmetic.div(a, b, None if a.dtype.is_float else "trunc"),
    Mod=lambda node, a, b: (arithmetic.fmod if node.get("fmod") else arithmetic.remainder)(a, b),
    Mean=lambda node, *xs: arithmetic.div(functools.reduce(arithmetic.add, xs), len(xs)),
    BitShift=lambda node, a, b: apply("shl" if node.get("direction") == "LEFT" else "shr", a, b),
    Cast=lambda node, x: x.to(dtype_of(node.get("to"))),
    CastLike=lambda node, x, like: x.to(like.dtype),
    Identity=lambda node, x: x,
)


@imports("BitCast")
def _bit_cast(node: Node, x: Value) -> Value:
    return bitcast(x.to(U8) if x.dtype is BOOL else x, dtype_of(node.get("to")))


@imports("Pow")
def _pow(node: Node, base: Value, exponent: Value) -> Value:
    if base.dtype.is_float and exponent.op == "full":
        base, _ = broadcast_tensors([base, exponent])
        return arithmetic.power(base.widened(), exponent.attr).to(base.dtype)
    wide = F64 if exponent.dtype.is_float and base.dtype.is_integer else base.dtype.compute
    return apply("pow", base.to(wide), exponent.to(wide)).to(base.dtype)


@imports("Clip")
def _clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    bounds = [
        node.get(k) if v is None else reshape(v, ()) for k, v in (("min", low), ("max", high))
    ]
    return arithmetic.clamp(x, *bounds)


@imports("IsInf")
def _is_inf(node: Node, x: Value) -> Value:
    positive = equals_infinity(x, math.inf) & bool(node.get("detect_positive", 1))
    return positive | (equals_infinity(x, -math.inf) & bool(node.get("detect_negative", 1)))


@imports("Dropout")
def _dropout(
    node: Node, x: Value, ratio: Value | None = None, training: Value | None = None
) -> tuple[Value, Value]:
    result = activations.dropout(x, node.number(ratio, 0.5), node.number(training, False))
    return result, full(x.shape, True, BOOL)


def _per_axis(node: Node, x: Value, parameter: Value) -> Value:
    if node.get("block_size"):
        raise UnsupportedError("quantisation in blocks")
    return (
        reshape(parameter, ())
        if parameter.numel == 1
        else along(parameter, node.axis(x, 1), x.rank)
    )


@imports("QuantizeLinear")
def _quantize(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    dtype = dtype_of(node.get("output_dtype") or 2) if zero is None else zero.dtype
    quotient = x.to(F32) / _per_axis(node, x, scale).to(F32)
    steps = apply("round", quotient.to(scale.dtype).to(F32) if scale.dtype.is_float else quotient)
    shifted = steps if zero is None else steps + _per_axis(node, x, zero).to(F32)
    return clamp(shifted, dtype.lowest, dtype.highest).to(dtype)


@imports("DequantizeLinear")
def _dequantize(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    steps = x.to(F32) if zero is None else x.to(F32) - _per_axis(node, x, zero).to(F32)
    dtype = dtype_of(node.get("output_dtype")) if node.get("output_dtype") else scale.dtype
    return (steps * _per_axis(node, x, scale).to(F32)).to(dtype)
