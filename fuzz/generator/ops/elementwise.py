"""Ops on each element: arithmetic, activations, comparisons, bits and casts."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import (
    ABOVE_ONE,
    BOUNDED,
    MODERATE,
    NON_NEGATIVE,
    NONZERO,
    POSITIVE,
    PROBABILITY,
    UNIT,
    Domain,
)
from fuzz.generator.draw import ANY, FLOAT, INTEGER, INTEGRAL, NUMBER, Draw
from fuzz.generator.sizes import Dynamic
from fuzz.generator.table import COMMON, CORE, op

_PROMOTED = "promoted"  # a float function that takes integers too
_EXPONENTS = (2, 3, 0.5, 2.0, -1, 1, 0, -0.5, -2, 1.5, 4)


@op("sqrt", CORE, kinds=_PROMOTED, domain=NON_NEGATIVE)
@op("log rsqrt", CORE, kinds=_PROMOTED, domain=POSITIVE)
@op("log2 log10 log1p", COMMON, kinds=_PROMOTED, domain=POSITIVE)
@op("lgamma digamma special_entr", kinds=_PROMOTED, domain=POSITIVE)
@op("reciprocal", COMMON, kinds=_PROMOTED, domain=NONZERO)
@op("exp", CORE, kinds=_PROMOTED, domain=MODERATE)
@op("expm1 exp2 sinh cosh", COMMON, kinds=_PROMOTED, domain=MODERATE)
@op("i0 special_i1", kinds=_PROMOTED, domain=MODERATE)
@op("asin acos atanh erfinv tan", kinds=_PROMOTED, domain=UNIT)
@op("acosh", kinds=_PROMOTED, domain=ABOVE_ONE)
@op("special_ndtri", kinds=FLOAT, domain=PROBABILITY)
@op("special_erfcx", kinds=FLOAT, domain=POSITIVE)
@op("sin cos erf atan", COMMON, kinds=_PROMOTED)
@op("asinh erfc sinc deg2rad rad2deg special_expit special_ndtr", kinds=_PROMOTED)
@op("special_log_ndtr special_i0e special_i1e", kinds=_PROMOTED)
@op("sigmoid tanh", CORE, kinds=_PROMOTED)
@op("silu hardswish hardsigmoid mish selu log_sigmoid", COMMON, kinds=FLOAT)
@op("frac", kinds=FLOAT)
@op("floor ceil trunc relu6 square", COMMON, kinds=NUMBER)
@op("sign isnan isinf logical_not", COMMON, kinds=ANY)
@op("sgn signbit isfinite isposinf isneginf", kinds=ANY)
@op("bitwise_not", COMMON, kinds=INTEGRAL)
@op("relu neg abs", CORE, kinds=NUMBER)
def unary(g: Draw, name: str, kinds: str, domain: Domain | None = None) -> Any:
    if kinds == _PROMOTED:
        kinds = ANY if g.has("mixed") else FLOAT
    return g.call(name, g.tensor(kinds, domain=domain))


@op("gelu", CORE, options={"approximate": ("none", "tanh")})
@op("leaky_relu", COMMON, options={"negative_slope": (0.01, 0.2, 0.0, -0.5, 2.0)})
@op(
    "elu",
    COMMON,
    options={"alpha": (1, 0.5, 2.0), "scale": (1, 1, 1.5), "input_scale": (1, 1, 0.5)},
)
@op("softplus", COMMON, options={"beta": (1, 2.0, 0.5), "threshold": (20, 1.0, 5)})
@op("hardtanh", COMMON, options={"min_val": (-1, -2.0, 0.0), "max_val": (1, 0.5, 6.0)})
@op("celu", options={"alpha": (1.0, 0.5, 2.0)})
@op("hardshrink softshrink", options={"lambd": (0.5, 0.0, 1.0, 0.25)})
@op("logit", options={"eps": (None, 1e-3, 0.25)}, domain=PROBABILITY)
@op("nan_to_num", options={"nan": (None, 1.5), "posinf": (None, 9.0), "neginf": (None, -9.0)})
def activation(g: Draw, name: str, options: dict[str, Any], domain: Domain | None = None) -> Any:
    """`options` gives each optional argument's default, and then its other values."""
    x = g.tensor(FLOAT, domain=domain)
    return g.call(name, x, **{key: g.option(*values) for key, values in options.items()})


@op("round", COMMON)
def round_(g: Draw, name: str) -> Any:
    x, decimals = g.tensor(NUMBER), g.option(None, 1, 0, 2, -1)
    return g.call(name, x) if decimals is None else g.call("round.decimals", x, decimals=decimals)


@op("threshold")
def threshold(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    return g.call(name, x, g.number(x), g.number(x))


@op("prelu")
def prelu(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (2, 4))
    return g.call(name, x, g.weight((g.pick((1, x.shape[1])),), x.dtype))


@op("glu")
def glu(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 5))
    return g.call(name, x, g.dim(x, lambda size: isinstance(size, int) and size % 2 == 0))


@op("dropout")
def dropout(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(FLOAT), g.pick((0.1, 0.5, 0.0)), False, twin=False)


@op("polygamma")
def polygamma(g: Draw, name: str) -> Any:
    return g.call(name, g.integer(1, 2), g.tensor(FLOAT, domain=ABOVE_ONE))


@op("fake_quantize_per_tensor_affine")
def fake_quantize(g: Draw, name: str) -> Any:
    low, high = g.pick(((0, 255), (-128, 127), (0, 15)))
    x = g.tensor(FLOAT, domain=BOUNDED)
    return g.call(name, x, g.pick((0.125, 0.1, 1.0)), g.integer(0, 8), low, high)


def _scalar(g: Draw, x: Value, domain: Domain | None = None) -> Any:
    sizes = [size for size in x.shape if isinstance(size, Dynamic)]
    if sizes and g.chance(0.3):
        return g.pick(sizes)
    number = g.number(x, promotes=True)
    require(domain is None or g.has("nonfinite") or domain.holds([torch.tensor(number)]))
    return number


def _other(g: Draw, x: Value, kinds: str, domain: Domain | None = None) -> Any:
    return _scalar(g, x, domain) if g.chance(0.4) else g.partner(x, kinds, domain)


def _either_way(g: Draw, x: Value, y: Any) -> tuple[Any, Any]:
    return (y, x) if isinstance(y, Value) and g.chance(0.3) else (x, y)


@op("add mul", 3 * CORE, kinds=ANY)
@op("sub", 2 * CORE, kinds=NUMBER)
def arithmetic(g: Draw, name: str, kinds: str) -> Any:
    x = g.tensor(kinds)
    operands = _either_way(g, x, _other(g, x, kinds))
    if name != "mul" and g.has("options", 0.2):
        return g.call(f"{name}.Tensor", *operands, alpha=g.number(x))
    return g.call(f"{name}.Tensor", *operands)


@op("rsub", CORE)
def subtract_from(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    if g.has("options", 0.15):
        return g.call("rsub.Tensor", x, g.partner(x, NUMBER), alpha=g.number(x))
    return g.call(
        "rsub.Scalar", x, g.number(x, promotes=True), g.number(x) if g.has("options", 0.1) else 1
    )


@op("div", 2 * CORE)
def divide(g: Draw, name: str) -> Any:
    x = g.tensor()
    y = _other(g, x, NUMBER, None if x.kind == "f" and g.has("nonfinite") else NONZERO)
    if mode := g.option(None, "floor", "trunc", None):
        return g.call("div.Tensor_mode", x, y, rounding_mode=mode)
    return g.call("div.Tensor", x, y)


@op("floor_divide remainder", 2 * COMMON)
@op("fmod", COMMON)
def integer_divide(g: Draw, name: str) -> Any:
    if name == "remainder" and g.chance(0.1):
        x = g.tensor(NUMBER, domain=NONZERO)
        return g.call("remainder.Scalar_Tensor", g.number(x, promotes=True), x)
    x = g.tensor(NUMBER)
    y = _other(g, x, NUMBER, NONZERO)
    return g.call(name if name == "floor_divide" else _overload(name, y), x, y)


def _overload(name: str, operand: Any) -> str:
    return f"{name}.{'Tensor' if isinstance(operand, Value) else 'Scalar'}"


@op("pow", CORE)
@op("float_power")
def power(g: Draw, name: str) -> Any:
    if g.chance(0.2):
        x = g.tensor(NUMBER, domain=POSITIVE)
        exponents = g.partner(x, NUMBER, Domain(-2 if x.kind == "f" else 0, 3))
        return g.call(f"{name}.Tensor_Tensor", x, exponents)
    if g.chance(0.15):
        x = g.tensor(NUMBER, domain=Domain(0, 8) if g.chance(0.5) else MODERATE)
        g.defined(x.kind == "f" or NON_NEGATIVE.holds(x.tensors))
        return g.call(f"{name}.Scalar", g.pick((2, 0.5, 3.0, 1, 10)), x)
    exponent = g.pick(_EXPONENTS)
    x = g.tensor(NUMBER, domain=POSITIVE if exponent < 0 or exponent % 1 else None)
    return g.call(f"{name}.Tensor_Scalar", x, exponent)


@op("maximum minimum", CORE, kinds=ANY)
@op("logical_and logical_or logical_xor", COMMON, kinds=ANY)
@op("fmax fmin", kinds=ANY)
@op("atan2 copysign", kinds=NUMBER)
@op("hypot logaddexp logaddexp2", kinds=FLOAT)
@op("heaviside", kinds=NUMBER)
@op("gcd lcm", kinds=INTEGER, domain=BOUNDED)
def binary(g: Draw, name: str, kinds: str, domain: Domain | None = None) -> Any:
    x = g.tensor(kinds, domain=domain)
    operands = _either_way(g, x, g.partner(x, kinds, domain))
    return g.call("copysign.Tensor" if name == "copysign" else name, *operands)


@op("xlogy", overload="xlogy.Tensor")
@op("special_xlog1py", overload="special_xlog1py")
def times_log(g: Draw, name: str, overload: str) -> Any:
    x = g.tensor(FLOAT)
    return g.call(overload, x, g.partner(x, FLOAT, POSITIVE))


@op("ldexp")
def ldexp(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT)
    return g.call("ldexp.Tensor", x, g.partner(x, INTEGER, Domain(-4, 4), grow=False))


@op("eq ne lt le gt ge", 2 * COMMON)
def compare(g: Draw, name: str) -> Any:
    x = g.tensor()
    y = _other(g, x, ANY)
    return g.call(_overload(name, y), *_either_way(g, x, y))


@op("isclose")
def isclose(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    return g.call(name, x, g.partner(x), g.option(1e-5, 0.25), g.option(1e-8, 0.5), g.flag())


@op("bitwise_and", COMMON, symbol="__and__")
@op("bitwise_or", COMMON, symbol="__or__")
@op("bitwise_xor", COMMON, symbol="__xor__")
def bitwise(g: Draw, name: str, symbol: str) -> Any:
    x = g.tensor(INTEGRAL)
    y = g.number(x) if g.chance(0.3) else g.partner(x, INTEGRAL)
    return g.call(_overload(g.pick((symbol, name)), y), x, y)


@op("bitwise_left_shift", COMMON, symbol="__lshift__")
@op("bitwise_right_shift", COMMON, symbol="__rshift__")
def shift(g: Draw, name: str, symbol: str) -> Any:
    x = g.tensor(INTEGER)
    bits = x.dtype.itemsize * 8
    if g.chance(0.4):
        amount = g.partner(x, domain=Domain(0, 7, soft=False))
        return g.call(f"{g.pick((symbol, name))}.Tensor", x, amount)
    widest = bits + 2 if g.has("undefined") else bits - 1
    overload = g.pick((f"{symbol}.Scalar", f"{name}.Tensor_Scalar"))
    return g.call(overload, x, g.integer(0, widest if g.has("special") else 4))


@op("clamp", CORE)
def clamp(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    tensors = g.chance(0.2)
    bounds = [
        g.partner(x, NUMBER) if tensors else g.number(x, promotes=True)
        for _ in range(g.integer(1, 2))
    ]
    if not tensors and not g.has("special", 0.3):
        bounds.sort()
    if len(bounds) == 1:
        bounds.insert(g.integer(0, 1), None)
    return g.call("clamp.Tensor" if tensors else name, x, *bounds)


@op("clamp_min clamp_max", COMMON)
def clamp_one_side(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER)
    if g.chance(0.25):
        return g.call(f"{name}.Tensor", x, g.partner(x, NUMBER))
    return g.call(name, x, g.number(x, promotes=True))


@op("where", 2 * CORE)
def where(g: Draw, name: str) -> Any:
    x = g.tensor()
    condition = x if x.kind == "b" and g.chance(0.7) else g.mask(x)
    if condition is x:
        dtype = g.dtype()
        if g.chance(0.3):
            return g.call("where.Scalar", x, g.number(dtype), g.number(dtype, promotes=True))
        x = g.like(x.shape, dtype)
    if not g.chance(0.35):
        return g.call("where.self", condition, *_either_way(g, x, g.partner(x, ANY)))
    if g.chance(0.5):
        return g.call("where.ScalarSelf", condition, g.number(x, promotes=True), x)
    return g.call("where.ScalarOther", condition, x, g.number(x, promotes=True))


@op("masked_fill", CORE)
def masked_fill(g: Draw, name: str) -> Any:
    x = g.tensor()
    value = g.new((), x.dtype) if g.chance(0.15) else g.number(x)
    return g.call(_overload(name, value), x, g.mask(x), value)


@op("addcmul", COMMON, domain=None)
@op("addcdiv", domain=NONZERO)
def add_product(g: Draw, name: str, domain: Domain | None) -> Any:
    x = g.tensor(FLOAT if domain else NUMBER)
    factors = g.partner(x, grow=False), g.partner(x, domain=domain, grow=False)
    return g.call(name, x, *factors, value=g.option(1, g.number(x)))


@op("lerp", COMMON)
def lerp(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT)
    weight = g.partner(x, grow=False) if g.chance(0.5) else g.number(x)
    return g.call(_overload(name, weight), x, g.partner(x, grow=False), weight)


@op("to", 2 * CORE)
def cast(g: Draw, name: str) -> Any:
    x = g.tensor()
    return g.cast(x, g.any_dtype(ANY if g.has("mixed") or g.chance(0.4) else x.kind))


@op("type_as")
def type_as(g: Draw, name: str) -> Any:
    x, other = g.tensor(), g.new((1,), g.any_dtype())
    require(x.dtype != other.dtype)
    g.castable(x, other.dtype)
    return g.call(name, x, other)
