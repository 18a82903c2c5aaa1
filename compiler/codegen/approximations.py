"""float32 `exp`, `log`, `tanh` and `erf` as straight-line code that runs on whole vectors.

The polynomials are minimax fits on the stated ranges. Each function stays within 2 ulps of the
exact result, and handles NaN, infinities, signed zeros and subnormal numbers as libm does.
"""

import math
from collections.abc import Callable, Sequence

from compiler.codegen.arithmetic import Arithmetic
from compiler.ir.dtypes import F32, I32

# ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH

# Highest power first.
# (exp(r) - 1 - r) / r^2 for |r| <= 0.35
_EXP = (0.00139516871, 0.00836958364, 0.0416661873, 0.166665137, 0.5)
# (log(1 + f) - f + f^2 / 2) / f^3 for sqrt(1/2) <= 1 + f <= sqrt(2)
_LOG = (
    *(0.0691557825, -0.117887996, 0.118723094, -0.123844944, 0.142187804),
    *(-0.166692451, 0.200022191, -0.249999866, 0.333333105),
)
# (tanh(x) / x - 1) / x^2 as a function of x^2, for |x| <= 0.625
_TANH = (-0.00572163006, 0.0206552185, -0.0537451431, 0.133315146, -0.333332837)
# erf(x) / x - 1 as a function of x^2, for |x| <= 1
_ERF_NEAR = (
    *(7.8891193e-05, -0.000802084105, 0.00518953521, -0.0268544443),
    *(0.112836003, -0.37612626, 0.128379166),
)
# log(erfc(1 + t)) for 0 <= t <= 3
_ERF_FAR = (
    *(-1.94024906e-05, 0.000277386047, -0.00198831945, 0.0100251473),
    *(-0.0415543094, -0.843108833, -2.63896751, -1.84960556),
)


class _Math:
    """Shorthand in which an operand may be a Python number."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.a = arithmetic

    def __call__(self, op: str, *args: str | float) -> str:
        texts = [x if isinstance(x, str) else self.a.const(x, F32) for x in args]
        return self.a.apply(op, F32, *texts)

    def integer(self, instruction: str, x: str, y: str | int) -> str:
        right = y if isinstance(y, str) else self.a.const(y, I32)
        return self.a.emit(f"{instruction} {self.a.type(I32)} {x}, {right}")

    def bits(self, x: str) -> str:
        return self.a.change("bitcast", x, "float", "i32")

    def from_bits(self, bits: str) -> str:
        return self.a.change("bitcast", bits, "i32", "float")

    def polynomial(self, x: str, coefficients: Sequence[float]) -> str:
        result = self("fma", coefficients[0], x, coefficients[1])
        for coefficient in coefficients[2:]:
            result = self("fma", result, x, coefficient)
        return result

    def at_most(self, x: str, limit: float) -> str:
        return self("where", self("lt", limit, x), limit, x)


def _exp_parts(m: _Math, x: str) -> tuple[str, str]:
    """exp(x) = fraction * 2^exponent, for |x| <= 105."""
    # Adding 1.5 * 2^23 rounds to an integer, and leaves that integer in the low bits.
    shifted = m("fma", x, 1 / math.log(2), 12582912.0)
    n = m("sub", shifted, 12582912.0)
    r = m("fma", n, -_LN2_LOW, m("fma", n, -_LN2_HIGH, x))
    fraction = m("add", m("fma", m.polynomial(r, _EXP), m("mul", r, r), r), 1.0)
    return fraction, m.integer("sub", m.bits(shifted), 0x4B400000)


def _scale(m: _Math, x: str, exponent: str) -> str:
    return m("mul", x, m.from_bits(m.integer("shl", m.integer("add", exponent, 127), 23)))


def _exp(m: _Math, x: str) -> str:
    # Masked attention scores are hugely negative. Steering them clear of subnormal
    # intermediates avoids a slow path on many processors.
    vanishes = m("lt", x, -104.0)
    fraction, exponent = _exp_parts(m, m("where", vanishes, 0.0, m.at_most(x, 89.0)))
    # Two steps, so that results that overflow or are subnormal round as they should.
    half = m.integer("ashr", exponent, 1)
    result = _scale(m, _scale(m, fraction, half), m.integer("sub", exponent, half))
    return m("where", vanishes, 0.0, result)


def _log(m: _Math, x: str) -> str:
    subnormal = m("lt", x, 2.0**-126)
    bits = m.bits(m("where", subnormal, m("mul", x, 2.0**23), x))
    exponent = m.integer("ashr", m.integer("sub", bits, 0x3F3504F3), 23)  # The bits of sqrt(1/2).
    f = m("sub", m.from_bits(m.integer("sub", bits, m.integer("shl", exponent, 23))), 1.0)
    n = m("sub", m.a.cast(exponent, I32, F32), m("where", subnormal, 23.0, 0.0))
    tail = m("mul", m("fma", m.polynomial(f, _LOG), f, -0.5), m("mul", f, f))
    result = m("fma", n, _LN2_HIGH, m("add", m("fma", n, _LN2_LOW, tail), f))
    result = m("where", m("lt", x, math.inf), result, x)
    return m("where", m("le", x, 0.0), m("where", m("eq", x, 0.0), -math.inf, math.nan), result)


def _tanh(m: _Math, x: str) -> str:
    size = m.at_most(m("abs", x), 10.0)
    square = m("mul", size, size)
    near = m("fma", m("mul", m.polynomial(square, _TANH), square), size, size)
    growth = _scale(m, *_exp_parts(m, m("add", size, size)))
    far = m("sub", 1.0, m("div", 2.0, m("add", growth, 1.0)))
    return m("copysign", m("where", m("lt", size, 0.625), near, far), x)


def _erf(m: _Math, x: str) -> str:
    size = m.at_most(m("abs", x), 4.0)
    near = m("fma", m.polynomial(m("mul", size, size), _ERF_NEAR), size, size)
    rest = _scale(m, *_exp_parts(m, m.polynomial(m("sub", size, 1.0), _ERF_FAR)))
    return m("copysign", m("where", m("lt", size, 1.0), near, m("sub", 1.0, rest)), x)


APPROXIMATED: dict[str, Callable[[_Math, str], str]] = {
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "erf": _erf,
}


def approximate(arithmetic: Arithmetic, op: str, x: str) -> str:
    return APPROXIMATED[op](_Math(arithmetic), x)
