"""Special functions that libm lacks, from series and Newton steps in float64."""

import math
from collections.abc import Sequence
from fractions import Fraction

from compiler.ir.dtypes import F32, F64
from compiler.ir.layout import positions, unsqueeze
from compiler.ir.value import Value, apply, clamp, full, where
from compiler.lowering.arithmetic import power
from compiler.lowering.promotion import float_type
from compiler.lowering.reductions import sum_
from compiler.lowering.registry import Rule, lowers, register

# B2, B4, ... B16
_BERNOULLI = [
    *map(Fraction, ["1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510"])
]
# From here on, the asymptotic series of the polygamma functions reach full precision.
_GAMMA_SHIFT = 12
# The same for the Bessel functions.
_BESSEL_LIMIT = 20
_ROOT_PI = math.sqrt(math.pi)


def _in_float64(function: Rule) -> Rule:
    return lambda x: function(x.to(float_type(x)).to(F64)).to(float_type(x))


def _polynomial(x: Value, lowest_first: Sequence[float | Fraction]) -> Value:
    result = full(x.shape, float(lowest_first[-1]), x.dtype)
    for coefficient in lowest_first[-2::-1]:
        result = result * x + float(coefficient)
    return result


def _polygamma_of_positive(n: int, x: Value) -> Value:
    """Moves `x` up with the recurrence, and then sums the asymptotic series."""
    shift, sign = _GAMMA_SHIFT + n, (-1) ** (n + 1)
    steps = unsqueeze(x, x.rank) + positions(shift, x.rank, x.rank + 1).to(F64)
    passed = sum_(power(1 / steps, n + 1), x.rank) * math.factorial(n)
    inverse = 1 / (x + shift)
    terms = [
        b * Fraction(math.factorial(2 * k + n - 1), math.factorial(2 * k))
        for k, b in enumerate(_BERNOULLI, 1)
    ]
    tail = _polynomial(inverse * inverse, terms) * inverse + math.factorial(n) / 2
    lead = power(inverse, n) * math.factorial(n - 1) if n else apply("log", inverse)
    return (lead + tail * power(inverse, n + 1) + passed) * sign


def _polygamma(n: int, x: Value) -> Value:
    # The nth derivative of the cotangent is a polynomial in the cotangent.
    slope = [0, 1]
    for _ in range(n):
        derivative = [k * c for k, c in enumerate(slope)][1:]
        slope = [-a - b for a, b in zip([*derivative, 0, 0], [0, 0, *derivative], strict=True)]
    fraction = x - apply("round", x)
    reflection = _polynomial(1 / apply("tan", fraction * math.pi), slope) * math.pi ** (n + 1)
    value = _polygamma_of_positive(n, where(x < 0, 1 - x, x))
    value = where(x < 0, value * (-1) ** n - reflection, value)
    at_pole = (-1) ** (n + 1) * math.inf if n else math.nan
    return where(
        (x < 0) & fraction.eq(0), at_pole, where(x.eq(0), -1 / x, value) if n == 0 else value
    )


@lowers("polygamma special_polygamma")
def polygamma(n: int, x: Value) -> Value:
    result: Value = _in_float64(lambda wide: _polygamma(n, wide))(x)
    return result


def _inverse_erf(y: Value, rest: Value) -> Value:
    """The z with erf(z) = y >= 0. `rest` is 1 - y, which the caller may know more exactly."""
    t = apply("sqrt", -2 * apply("log", rest * 0.5))
    in_tail = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))
    z = where(y < 0.5, y * (_ROOT_PI / 2), in_tail * math.sqrt(0.5))
    for _ in range(3):  # Halley's method triples the correct digits with each step.
        error = where(y < 0.5, apply("erf", z) - y, rest - apply("erfc", z))
        newton = error * (_ROOT_PI / 2) / apply("exp", -z * z)
        z = z - newton / (1 + z * newton)
    return where(rest.eq(0), math.inf, z)


def _normal_quantile(p: Value) -> Value:
    z = _inverse_erf(abs(2 * p - 1), 2 * apply("min", p, 1 - p)) * math.sqrt(2)
    return where(p < 0.5, -z, z)


def _scaled_erfc(x: Value) -> Value:
    # The square of a float32 is exact in float64, and exp would magnify any error in it.
    high = clamp(x, -30, 30).to(F32).to(F64)
    direct = apply("exp", high * high) * apply("erfc", x) * apply("exp", (x - high) * (x + high))
    terms = [math.prod(Fraction(-2 * j - 1, 2) for j in range(k)) for k in range(9)]
    return where(x > 25, _polynomial(1 / (x * x), terms) / (x * _ROOT_PI), direct)


def _log_normal_cdf(x: Value) -> Value:
    t = x * math.sqrt(0.5)
    in_tail = apply("log", _scaled_erfc(-t) / 2) - t * t
    return where(x < -1, in_tail, apply("log1p", -apply("erfc", t) / 2))


def _bessel(order: int, scaled: bool) -> Rule:
    """The modified Bessel function of the first kind; if `scaled`, times exp(-|x|)."""
    near = [Fraction(1, math.factorial(k) * math.factorial(k + order)) for k in range(36)]
    factors = [Fraction((2 * j - 1) ** 2 - 4 * order**2, 8 * j) for j in range(1, 24)]
    far = [math.prod(factors[:k]) for k in range(24)]

    def function(x: Value) -> Value:
        size = abs(x)
        small = _polynomial(x * x / 4, near) * (size / 2 if order else 1)
        large = _polynomial(1 / size, far) / apply("sqrt", 2 * math.pi * size)
        growth = apply("exp", size)
        parts = (small / growth, large) if scaled else (small, large * growth)
        result = where(size <= _BESSEL_LIMIT, *parts)
        return apply("copysign", result, x) if order else result

    return function


register(
    {
        "digamma special_digamma special_psi": lambda x: _polygamma(0, x),
        "erfinv special_erfinv": lambda x: apply("copysign", _inverse_erf(abs(x), 1 - abs(x)), x),
        "special_ndtri": _normal_quantile,
        "special_erfcx": _scaled_erfc,
        "special_log_ndtr": _log_normal_cdf,
        "i0 special_i0 special_modified_bessel_i0": _bessel(0, scaled=False),
        "special_i1 special_modified_bessel_i1": _bessel(1, scaled=False),
        "special_i0e": _bessel(0, scaled=True),
        "special_i1e": _bessel(1, scaled=True),
    },
    _in_float64,
)
