"""Graph nodes that compute Python numbers: size arithmetic, and assertions about sizes."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.assumptions import example_of, require, specialize
from compiler.ir.dtypes import BOOL
from compiler.ir.layout import wrap_dim
from compiler.ir.primitives import fail_if, measure
from compiler.ir.sizes import Expr, Size, at_least, equal
from compiler.ir.value import Value
from compiler.lowering.registry import lowers, register


def _divide(a: Size, b: Size) -> tuple[Size, Size]:
    require(1 - equal(b, 0), "a size is divided by zero")
    if sizes.never_negative(b) or b > 0:
        return sizes.divide(a, b)
    quotient, rest = sizes.divide(-a, -b)
    return quotient, -rest


_ARITHMETIC: dict[Any, Callable[..., Size]] = {
    **{op: op for op in (operator.add, operator.sub, operator.mul, operator.neg)},
    **dict.fromkeys([operator.pos, torch.sym_int, math.floor, math.ceil, math.trunc], lambda a: a),
    operator.floordiv: lambda a, b: _divide(a, b)[0],
    operator.mod: lambda a, b: _divide(a, b)[1],
    operator.abs: lambda a: sizes.maximum(a, -a),
    torch.sym_max: sizes.maximum,
    torch.sym_min: sizes.minimum,
    max: sizes.maximum,
    min: sizes.minimum,
    torch.sym_ite: lambda flag, a, b: b + flag * (a - b),
}
_PREDICATES: dict[Any, Callable[..., Size]] = {
    operator.eq: equal,
    operator.ne: lambda a, b: 1 - equal(a, b),
    operator.ge: at_least,
    operator.le: lambda a, b: at_least(b, a),
    operator.gt: lambda a, b: at_least(a, b + 1),
    operator.lt: lambda a, b: at_least(b, a + 1),
    operator.not_: lambda a: equal(a, 0),
    torch.sym_not: lambda a: equal(a, 0),
}
_LOGIC: dict[Any, Callable[..., Size]] = {operator.and_: sizes.minimum, operator.or_: sizes.maximum}


def is_number_function(target: Any) -> bool:
    name, module = getattr(target, "__name__", ""), getattr(target, "__module__", "")
    is_symbolic = module == "torch" and name.lstrip("_").startswith("sym_")
    return is_symbolic or module in ("_operator", "math") or target in (min, max, round)


def compute(function: Any, args: Sequence[Any]) -> Any:
    """Keeps integer arithmetic symbolic. Anything else fixes the sizes that it uses."""
    if function is torch.sym_sum:
        return sizes.total(args[0] if isinstance(args[0], Sequence) else args)
    if not all(isinstance(x, int | float | Expr) for x in args):
        raise UnsupportedError(f"{function.__name__} on something that is not a number")
    if any(isinstance(x, Expr) for x in args) and not any(isinstance(x, float) for x in args):
        if function in _ARITHMETIC:
            return _ARITHMETIC[function](*args)
        if function is operator.pow and isinstance(args[1], int) and 0 <= args[1] < 8:
            return sizes.product([args[0]] * args[1])
        if function in _PREDICATES:
            flag = _PREDICATES[function](*args)
            return flag if example_of(flag) is None else bool(flag)
        if function in _LOGIC and all(sizes.never_negative(1 - x) for x in args):
            return _LOGIC[function](*args)
    return function(*(specialize(x) if isinstance(x, Expr) else x for x in args))


@lowers("item _local_scalar_dense")
def item(x: Value) -> Size:
    if x.dtype.is_float:
        raise UnsupportedError("a Python float that depends on a tensor's data")
    return measure(x, 0 if x.dtype is BOOL else None)


@lowers("sym_constrain_range sym_constrain_range_for_size")
def constrain(size: Size, min: int | None = None, max: int | None = None) -> None:
    require(1 if min is None else at_least(size, min), f"a size is below {min}")
    require(1 if max is None else at_least(max, size), f"a size is above {max}")


register(
    {
        "sym_size.int size.int": lambda x, dim: x.shape[wrap_dim(dim, x.rank)],
        "sym_size.default size.default": lambda x: list(x.shape),
        "sym_numel numel": lambda x: x.numel,
        "dim": lambda x: x.rank,
        "_assert_scalar": lambda flag, message: require(flag + 0, message),
        "_assert_async": lambda x, message="an assertion failed": fail_if(
            ~x.to(BOOL), RuntimeError, message
        ),
        # Types are inferred afresh, so what the tracer noted about them adds nothing.
        "_assert_tensor_metadata": lambda x, size, stride, dtype: None,
    }
)
