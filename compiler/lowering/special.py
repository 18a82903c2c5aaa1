"""Special functions that have a closed form in the elementary ones."""

import math

from compiler.ir.value import Value, apply, full, is_nan, where
from compiler.lowering.logic import is_infinite
from compiler.lowering.promotion import floating, floating_pair
from compiler.lowering.registry import register


def _logit(x: Value, eps: float | None = None) -> Value:
    if eps is not None and eps >= 0:
        high = 1 - full((), eps, x.dtype)
        x = where(x < eps, eps, where(x > high, high, x))
    return apply("log", x / (1 - x))


def _sinc(x: Value) -> Value:
    angle = x * math.pi
    return where(x.eq(0), 1, apply("sin", angle) / angle)


def _entropy(x: Value) -> Value:
    return where(x < 0, -math.inf, where(x.eq(0), 0, -x * apply("log", x)))


def _multivariate_lgamma(x: Value, order: int) -> Value:
    terms = [apply("lgamma", x - step / 2) for step in range(order)]
    return sum(terms[1:], terms[0]) + order * (order - 1) / 4 * math.log(math.pi)


def times_log(x: Value, y: Value, log: str = "log") -> Value:
    """x * log(y), but 0 where x is 0."""
    return where(x.eq(0) & ~is_nan(y), 0, x * apply(log, y))


def _log_add_exp(a: Value, b: Value, exp: str, per_nat: float) -> Value:
    extra = apply("log1p", apply(exp, -abs(a - b))) * per_nat
    return where(is_infinite(a) & a.eq(b), a, apply("max", a, b) + extra)


register(
    {
        "logit special_logit": _logit,
        "sinc special_sinc": _sinc,
        "special_entr": _entropy,
        "special_ndtr": lambda x: (1 + apply("erf", x * math.sqrt(0.5))) * 0.5,
        "mvlgamma special_multigammaln": _multivariate_lgamma,
    },
    floating,
)
register(
    {
        "xlogy special_xlogy": times_log,
        "special_xlog1py": lambda x, y: times_log(x, y, "log1p"),
        "logaddexp": lambda a, b: _log_add_exp(a, b, "exp", 1),
        "logaddexp2": lambda a, b: _log_add_exp(a, b, "exp2", 1 / math.log(2)),
    },
    floating_pair,
)
