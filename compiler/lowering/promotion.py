"""PyTorch's type promotion, and the frame that most elementwise rules share."""

import functools
from collections.abc import Sequence
from typing import Any

from compiler.ir.dtypes import BOOL, F32, I16, I64, U8, DType
from compiler.ir.value import Operand, Value, full
from compiler.lowering.registry import Rule


def _category(dtype: DType) -> int:
    return 2 if dtype.is_float else 1 if dtype.is_integer else 0


def promote_types(a: DType, b: DType) -> DType:
    if _category(a) != _category(b):
        return max(a, b, key=_category)
    if a is not b and a.bits == b.bits:
        return F32 if a.is_float else I16 if a.bits == 8 else I64
    return a if a.bits >= b.bits else b


def result_type(*operands: Operand) -> DType:
    """Tensors with dims outrank 0-dim tensors, which outrank numbers, within a category."""
    tiers: dict[int, DType] = {}
    for x in operands:
        if isinstance(x, Value):
            tier, dtype = (0 if x.rank else 1), x.dtype
        else:
            tier, dtype = 2, BOOL if isinstance(x, bool) else F32 if isinstance(x, float) else I64
        tiers[tier] = promote_types(tiers.get(tier, dtype), dtype)
    return max((tiers[tier] for tier in sorted(tiers)), key=_category)


def float_type(*operands: Operand) -> DType:
    dtype = result_type(*operands)
    return dtype if dtype.is_float else F32


def as_tensor(x: Operand, dtype: DType) -> Value:
    return x.to(dtype) if isinstance(x, Value) else full((), x, dtype)


def for_arithmetic(x: Operand, dtype: DType) -> Value:
    """`x` rounded to `dtype`, in a type that arithmetic accepts."""
    return as_tensor(x, dtype).to(U8 if dtype is BOOL else dtype.compute)


def promoted(operands: Sequence[Operand]) -> list[Value]:
    dtype = result_type(*operands)
    return [as_tensor(x, dtype) for x in operands]


def promoting(rule: Rule, count: int = 1, floating: bool = False) -> Rule:
    """Promotes the first `count` arguments, runs `rule` on them widened, and rounds its result."""

    @functools.wraps(rule)
    def wrapped(*args: Any, **kwargs: Any) -> Value:
        dtype = (float_type if floating else result_type)(*args[:count])
        operands = [for_arithmetic(x, dtype) for x in args[:count]]
        result: Value = rule(*operands, *args[count:], **kwargs)
        return result.to(dtype)

    return wrapped


def floating(rule: Rule) -> Rule:
    """For functions of one tensor that take integers to float32."""
    return promoting(rule, 1, True)


def floating_pair(rule: Rule) -> Rule:
    return promoting(rule, 2, True)


def promoting_pair(rule: Rule) -> Rule:
    return promoting(rule, 2)
