"""Ops that treat each element on its own."""

from __future__ import annotations

import torch

from corpus.onnx.arrays import CODES
from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import Draw, all_of
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.table import COMMON, CORE, op

_ANGLE = Domain(-100, 100)
_BOUNDS = (0, 6, 1, -1, 2, -2, 0.5, -0.5, 3)


@op("Relu", CORE)
@op("Neg Abs Identity Not", COMMON)
@op("Sign BitwiseNot IsNaN IsInf")
@op("Sigmoid Tanh", CORE // 2, kinds="f")
@op("Erf LeakyRelu HardSigmoid HardSwish Gelu Floor Round", COMMON, kinds="f")
@op("Ceil Elu Selu Celu Softsign ThresholdedRelu Shrink Atan Asinh Swish", kinds="f")
@op("Exp Softplus", COMMON, domain=data.MODERATE)
@op("Sinh Cosh Mish Expm1", domain=data.MODERATE)
@op("Sqrt", COMMON, domain=data.NON_NEGATIVE)
@op("Log Log1p", domain=data.POSITIVE)
@op("Reciprocal", domain=data.NONZERO)
@op("Sin Cos Tan", domain=_ANGLE)
@op("Asin Acos Atanh", domain=data.UNIT)
@op("Acosh", domain=data.ABOVE_ONE)
def unary(g: Draw, name: str, kinds: str = "fib", domain: Domain | None = None) -> Value:
    return g.op(name, g.operand(name, kinds=kinds, domain=None if g.on("nonfinite") else domain))


@op("Add Mul", CORE)
@op("Sub", CORE // 2)
@op("Equal Less Greater", COMMON)
@op("LessOrEqual GreaterOrEqual And Or Xor BitwiseAnd BitwiseOr BitwiseXor")
def binary(g: Draw, name: str) -> Value:
    x = g.operand(name)
    y = g.other(g.broadcast_with(x.shape), x.dtype)
    return g.op(name, *((y, x) if g.chance(0.3) else (x, y)))


@op("SwiGLU GeGLU")
def gated(g: Draw, name: str) -> Value:
    x = g.operand(name)
    return g.op(name, x, g.other(x.shape, x.dtype))


@op("Max Min", COMMON)
@op("Sum Mean")
def variadic(g: Draw, name: str) -> Value:
    x = g.operand(name)
    count = g.pick((1, 1, 2, 0, 3))
    others = [g.other(g.broadcast_with(x.shape), x.dtype) for _ in range(count)]
    others.insert(g.integer(0, count), x)
    return g.node(name, *others)


@op("Div", CORE // 2)
@op("Mod", COMMON)
def divide(g: Draw, name: str) -> Value:
    x = g.operand(name)
    y = g.other(g.broadcast_with(x.shape), x.dtype, data.NONZERO)
    if name == "Div":
        return g.node(name, x, y)
    return g.node(name, x, y, fmod=1 if x.dtype.is_floating_point else g.maybe(lambda: 1))


@op("Pow", COMMON)
def power(g: Draw, name: str) -> Value:
    x = g.operand(name, domain=Domain(-30, 30))
    is_float, allowed = x.dtype.is_floating_point, g.signature(name).operand(1).dtypes
    dtype = g.dtype(allowed) if g.on("mixed", 0.4) else x.dtype
    exponents: list[float] = [2, 3, 1, 0]
    if is_float and dtype.is_signed and data.NONZERO.holds(x.held):
        exponents += [-1, -2]
    if is_float and dtype.is_floating_point and data.POSITIVE.holds(x.held):
        if g.chance(0.4):
            return g.node(name, x, g.other(g.broadcast_with(x.shape), dtype, Domain(-2, 2)))
        exponents += [0.5, -0.5, 1.5]
    shape = g.broadcast_with(x.shape) if g.chance(0.3) else ()
    exponent = g.pick(exponents)
    return g.node(name, x, g.filled(all_of(exponent), shape, dtype, 0.8))


@op("BitShift")
def shift(g: Draw, name: str) -> Value:
    x = g.operand(name, domain=Domain(0, 255))
    by = g.other(g.broadcast_with(x.shape), x.dtype, Domain(0, 7))
    return g.node(name, x, by, direction=g.pick(("RIGHT", "LEFT")))


@op("PRelu", COMMON)
def prelu(g: Draw, name: str) -> Value:
    x = g.operand(name)
    return g.node(name, x, g.weight(g.broadcast_to(x.shape), x.dtype))


@op("Clip", CORE // 2)
def clip(g: Draw, name: str) -> Value:
    x = g.operand(name)
    usable = [n for n in _BOUNDS if x.dtype.is_floating_point or n == int(n)]
    bounds = sorted(g.pick([n for n in usable if x.dtype.is_signed or n >= 0]) for _ in range(2))
    if g.style.opset >= 13 and g.on("special", 0.15):  # which defines what crossed bounds give
        bounds.reverse()
    low, high = (None if g.on("options", 0.25) else g.constant(n, x.dtype, 0.12) for n in bounds)
    return g.node(name, x, low, high)


@op("Where", CORE // 2)
def where(g: Draw, name: str) -> Value:
    x = g.operand(name, at=1)
    y = g.other(g.broadcast_with(x.shape), x.dtype)
    return g.node(name, condition(g, x), *((y, x) if g.chance(0.4) else (x, y)))


def condition(g: Draw, x: Value) -> Value:
    """Bools that broadcast with `x`."""
    if x.dtype != torch.bool and g.chance(0.3):
        return g.then(x, g.pick(("Greater", "Less", "Equal")))
    return g.other(g.broadcast_with(x.shape), torch.bool)


@op("Cast", CORE)
@op("CastLike")
def cast(g: Draw, name: str) -> Value:
    x = g.operand(name)
    return cast_to(g, x, g.pick(g.style.dtypes), name)


def cast_to(g: Draw, x: Value, dtype: torch.dtype, name: str = "Cast") -> Value:
    require(dtype in g.signature(name).operand(0).dtypes)
    if x.dtype.is_floating_point and not dtype.is_floating_point and dtype != torch.bool:
        limits = torch.iinfo(dtype)  # beyond them the result is undefined
        require(Domain(limits.min, limits.max).holds(x.held))
    if name == "CastLike":
        return g.node(name, x, g.other((), dtype))
    return g.node(name, x, to=CODES[dtype])


@op("Dropout", COMMON)
def dropout(g: Draw, name: str) -> Value:
    """Outside training, where it does nothing."""
    x = g.operand(name)
    if g.style.opset < 12:  # which leaves open what the mask holds then
        return g.node(name, x, ratio=g.maybe(lambda: 0.5))
    training = g.maybe(lambda: g.constant(False, torch.bool), 0.3)
    outputs = 2 if g.on("options", 0.25) else 1
    return g.nodes(name, outputs, x, ratio=g.maybe(lambda: 0.5), training_mode=training)[0]
