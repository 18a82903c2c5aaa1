"""Elementwise arithmetic and elementary functions."""

import math
from functools import partial

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import (
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    LARGEST_FINITE,
    DType,
)
from compiler.ir.primitives import fail_if
from compiler.ir.sizes import Expr
from compiler.ir.value import Operand, Scalar, Value, apply, full, is_nan, where
from compiler.lowering.promotion import (
    as_tensor,
    float_type,
    floating,
    floating_pair,
    for_arithmetic,
    promoted,
    promoting,
    promoting_pair,
    result_type,
)
from compiler.lowering.registry import lowers, register

_ELEMENTARY = {
    **{op: op for op in ("exp", "log", "log2", "log10", "sqrt", "sin", "cos", "tan", "lgamma")},
    **{op: op for op in ("sinh", "cosh", "tanh")},
    **{op: f"{op} special_{op}" for op in ("exp2", "expm1", "log1p", "erf", "erfc")},
    **{f"a{op}": f"a{op} arc{op}" for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
register({names: partial(apply, op) for op, names in _ELEMENTARY.items()}, floating)
register(
    {
        "reciprocal": lambda x: 1 / x,
        "rsqrt": lambda x: 1 / apply("sqrt", x),
        "deg2rad": lambda x: x * (math.pi / 180),
        "rad2deg": lambda x: x * (180 / math.pi),
        "special_gammaln": partial(apply, "lgamma"),
        "angle": lambda x: where(is_nan(x), x, (x < 0).to(x.dtype) * math.pi),
    },
    floating,
)
register(
    {
        "atan2 arctan2": partial(apply, "atan2"),
        "hypot": partial(apply, "hypot"),
        "copysign": partial(apply, "copysign"),
    },
    floating_pair,
)


def rounded(op: str, x: Value) -> Value:
    return apply(op, x) if x.dtype.is_float else x


def sign(x: Value) -> Value:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def _round(x: Value, decimals: int = 0) -> Value:
    if decimals == 0:
        return rounded("round", x)
    scale = 10.0 ** abs(decimals)
    return apply("round", x * scale) / scale if decimals > 0 else apply("round", x / scale) * scale


register(
    {
        "neg negative": lambda x: -x,
        "abs absolute": abs,
        "sign sgn": sign,
        "floor": partial(rounded, "floor"),
        "ceil": partial(rounded, "ceil"),
        "trunc fix": partial(rounded, "trunc"),
        "round special_round": _round,
        "frac": lambda x: x - apply("trunc", x),
    },
    promoting,
)


@lowers("add")
def add(a: Operand, b: Operand, alpha: Scalar = 1) -> Value:
    dtype = result_type(a, b)
    x, y = for_arithmetic(a, dtype), for_arithmetic(b, dtype)
    if alpha in (1, -1):
        return (x + y if alpha == 1 else x - y).to(dtype)
    factor = for_arithmetic(alpha, dtype)
    return (apply("fma", factor, y, x) if dtype.is_float else x + factor * y).to(dtype)


@lowers("sub subtract")
def sub(a: Operand, b: Operand, alpha: Scalar = 1) -> Value:
    return add(a, b, -alpha)


@lowers("rsub")
def rsub(a: Operand, b: Operand, alpha: Scalar = 1) -> Value:
    return sub(b, a, alpha)


def _is_one_number(x: Operand) -> bool:
    return not isinstance(x, Value) or x.numel == 1


def _second_operand(b: Operand, dtype: DType) -> Value:
    """Eager multiplies and divides half types by a lone number without rounding it first."""
    return as_tensor(b, F32) if dtype.is_half and _is_one_number(b) else for_arithmetic(b, dtype)


@lowers("mul multiply")
def mul(a: Operand, b: Operand) -> Value:
    dtype = result_type(a, b)
    return (for_arithmetic(a, dtype) * _second_operand(b, dtype)).to(dtype)


def _check_divisor(a: Value, b: Value) -> None:
    if not b.dtype.is_float:
        zero = b.eq(0) if b.shape == a.shape else b.eq(full(a.shape, 0, b.dtype))
        fail_if(zero, ZeroDivisionError, "integer division by zero")


def _signs_differ(rest: Value, divisor: Value) -> Value:
    return rest.ne(0) & ((rest < 0) ^ (divisor < 0))


def _floor_quotient(a: Value, b: Value) -> Value:
    rest = apply("rem", a, b)
    borrow = _signs_differ(rest, b).to(a.dtype)
    if not a.dtype.is_float:
        return a / b - borrow
    # floor(a / b) is one too high when the quotient rounds up to an integer.
    exact = (a - rest) / b - borrow
    whole = apply("floor", exact)
    whole = whole + (exact - whole > 0.5).to(a.dtype)
    return where(b.eq(0), a / b, where(exact.eq(0), apply("copysign", 0, a / b), whole))


@lowers("div divide true_divide")
def div(a: Operand, b: Operand, rounding_mode: str | None = None) -> Value:
    dtype = result_type(a, b) if rounding_mode else float_type(a, b)
    x, y = for_arithmetic(a, dtype), _second_operand(b, dtype)
    _check_divisor(x, y)
    if rounding_mode == "floor":
        return _floor_quotient(x, y).to(dtype)
    if rounding_mode is None:
        return (x / y).to(dtype)
    quotient = x / y if _is_one_number(b) else (x / y).to(dtype).widened()
    return rounded("trunc", quotient).to(dtype)


@lowers("floor_divide")
def floor_divide(a: Operand, b: Operand) -> Value:
    return div(a, b, "floor")


@lowers("fmod")
@promoting_pair
def fmod(a: Value, b: Value) -> Value:
    _check_divisor(a, b)
    return apply("rem", a, b)


@lowers("remainder")
@promoting_pair
def remainder(a: Value, b: Value) -> Value:
    _check_divisor(a, b)
    rest = apply("rem", a, b)
    return where(_signs_differ(rest, b), rest + b, rest)


def power(x: Value, exponent: Operand) -> Value:
    """`x` is of a type that arithmetic accepts."""
    if not isinstance(exponent, Value | Expr):
        if exponent in (0, 1, 2, 3):
            return full(x.shape, 1, x.dtype) if exponent == 0 else _repeated(x, int(exponent))
        if exponent in (-1, -2) and x.dtype.is_float:
            return 1 / _repeated(x, -int(exponent))
    return apply("pow", x, exponent)


def _repeated(x: Value, times: int) -> Value:
    return x if times == 1 else _repeated(x, times - 1) * x


@lowers("pow")
def pow_(base: Operand, exponent: Operand) -> Value:
    dtype = result_type(base, exponent)
    x = for_arithmetic(base, dtype)
    if isinstance(exponent, Value | Expr):
        return apply("pow", x, for_arithmetic(exponent, dtype)).to(dtype)
    # Eager takes square roots for these, which differs from pow at -0.0 and -inf.
    if exponent in (0.5, -0.5) and dtype is not F16:
        return (apply("sqrt", x) if exponent > 0 else 1 / apply("sqrt", x)).to(dtype)
    return power(x, full((), exponent, dtype).attr if dtype.is_half else exponent).to(dtype)


@lowers("float_power")
def float_power(base: Operand, exponent: Operand) -> Value:
    return pow_(*(x.to(F64) if isinstance(x, Value) else x for x in (base, exponent)))


@lowers("square")
def square(x: Value) -> Value:
    return pow_(x, 2)


@lowers("ldexp")
def ldexp(x: Value, exponent: Value) -> Value:
    if x.dtype.is_float and not exponent.dtype.is_float:
        # In halves, so that the factor overflows only where the result does.
        count = exponent.to(F64)
        half = apply("floor", apply("max", apply("min", count, 2046), -2148) * 0.5)
        rest = apply("max", apply("min", count - half, 1023), -1074)
        return (x.to(F64) * apply("exp2", half) * apply("exp2", rest)).to(x.dtype)
    return mul(x, pow_(2.0, exponent))


@lowers("nextafter")
def nextafter(a: Value, b: Value) -> Value:
    a, b = promoted([a, b])
    if a.dtype in (F16, BF16):
        raise UnsupportedError(f"nextafter on {a.dtype}")
    return apply("nextafter", a, b)


def _lcm(a: Value, b: Value) -> Value:
    divisor = apply("gcd", a, b)
    return where(divisor.eq(0), 0, abs(a / divisor * b))


register(
    {
        "gcd": partial(apply, "gcd"),
        "lcm": _lcm,
        "fmax": lambda a, b: where(is_nan(b) | (a >= b), a, b),
        "fmin": lambda a, b: where(is_nan(b) | (a <= b), a, b),
        "heaviside": lambda x, at_zero: where(x.eq(0), at_zero, (x > 0).to(x.dtype)),
    },
    promoting_pair,
)
register(
    {
        "maximum max.other": lambda a, b: apply("max", *promoted([a, b])),
        "minimum min.other": lambda a, b: apply("min", *promoted([a, b])),
    }
)


@lowers("clamp clip")
def clamp(x: Value, low: Operand | None = None, high: Operand | None = None) -> Value:
    dtype = result_type(x, *(bound for bound in (low, high) if bound is not None))
    x = x.to(dtype)
    for op, bound in (("max", low), ("min", high)):
        if bound is not None:
            x = apply(op, x, as_tensor(bound, dtype))
    return x


register({"clamp_min": clamp, "clamp_max": lambda x, high: clamp(x, None, high)})


@lowers("addcmul")
def addcmul(x: Value, a: Value, b: Value, value: Scalar = 1) -> Value:
    dtype = result_type(x, a, b)
    x, a, b = (for_arithmetic(each, dtype) for each in (x, a, b))
    return (x + a * value * b).to(dtype)


@lowers("addcdiv")
def addcdiv(x: Value, a: Value, b: Value, value: Scalar = 1) -> Value:
    dtype = float_type(x, a, b)
    x, a, b = (for_arithmetic(each, dtype) for each in (x, a, b))
    return (x + a * value / b).to(dtype)


@lowers("lerp")
def lerp(start: Value, end: Value, weight: Operand) -> Value:
    dtype = result_type(start, end, weight)
    a, b = for_arithmetic(start, dtype), for_arithmetic(end, dtype)
    w = for_arithmetic(weight, dtype if isinstance(weight, Value) else dtype.compute)
    # Measuring from the nearer end makes the weights 0 and 1 exact.
    near = abs(w) < 0.5
    return apply("fma", where(near, w, w - 1), b - a, where(near, a, b)).to(dtype)


@lowers("fake_quantize_per_tensor_affine.default")
def fake_quantize(x: Value, scale: float, zero: int, low: int, high: int) -> Value:
    step = full((), scale, F32)
    level = apply("round", x.widened() * (1 / step).to(x.dtype.compute)).to(F32) + zero
    level = where(is_nan(level), low, apply("min", apply("max", level, low), high))
    return ((level - zero) * step).to(x.dtype)


@lowers("nan_to_num")
def nan_to_num(x: Value, nan: float | None, posinf: float | None, neginf: float | None) -> Value:
    if not x.dtype.is_float:
        return x
    largest = LARGEST_FINITE[x.dtype]
    result = where(x.eq(math.inf), largest if posinf is None else posinf, x)
    result = where(x.eq(-math.inf), -largest if neginf is None else neginf, result)
    return where(is_nan(x), 0.0 if nan is None else nan, result)


@lowers("where.self where.ScalarSelf where.ScalarOther where.Scalar")
def where_(condition: Value, a: Operand, b: Operand) -> Value:
    return where(condition.to(BOOL), *promoted([a, b]))
