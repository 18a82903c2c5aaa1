"""Works out, while compiling, the elements of the small tensors in which ONNX passes shapes."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.assumptions import example_of
from compiler.ir.dtypes import BOOL, I64, DType, convert
from compiler.ir.layout import replaced
from compiler.ir.primitives import measure
from compiler.ir.size_ops import ON_SIZES, RING, is_small
from compiler.ir.sizes import Expr, Shape, Size
from compiler.ir.value import Value, compose, view

_MOST_ELEMENTS = 256


def _truncated(a: Size, b: Size) -> tuple[Size, Size]:
    if sizes.never_negative(a) and sizes.never_negative(b):
        return sizes.divide(a, b)
    quotient = abs(int(a)) // abs(int(b)) * (-1 if (a < 0) != (b < 0) else 1) if b else 0
    return quotient, a - quotient * b


_ON_SIZES: dict[str, Callable[..., Any]] = {
    **ON_SIZES,
    "abs": lambda a: sizes.maximum(a, -a),
    "div": lambda a, b: _truncated(a, b)[0],
    "rem": lambda a, b: _truncated(a, b)[1],
}
_ON_FLAGS: dict[str, Callable[..., Any]] = {
    **_ON_SIZES,
    "and": sizes.minimum,
    "or": sizes.maximum,
    "xor": _ON_SIZES["ne"],
    "not": lambda a: 1 - a,
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    **RING,
    **{op: getattr(operator, op) for op in ("abs", "eq", "ne", "lt", "le")},
    **{op: getattr(math, op) for op in ("floor", "ceil", "sqrt")},
    "div": operator.truediv,
}


class _Unknown(Exception):
    pass


def _fits(size: Expr, dtype: DType) -> bool:
    """Whether it stays in that dtype's range, under a guard. A formula never wraps round."""
    if not dtype.is_signed or (dtype is I64 and is_small(size)):
        return True
    if example_of(size) is None:
        raise _Unknown
    return int(dtype.lowest) <= size <= int(dtype.highest)


class Known:
    """An element is a number or a symbolic size. One that is read from an input *pins* it."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self.inputs = inputs
        self.pinned: dict[int, Any] = {}
        self._memo: dict[tuple[Value, Shape], Any] = {}

    def elements(self, value: Value) -> list[Any]:
        """Integers that only a run can tell become data-dependent sizes."""
        found = []
        for position in itertools.product(*map(range, value.shape)):
            try:
                found.append(self._element(value, position, may_pin=True))
            except _Unknown:
                if value.dtype.is_float:
                    raise UnsupportedError("a float argument that depends on the data") from None
                found.append(measure(view(value, (), position), None))
        return found

    def single(self, value: Value) -> Any:
        """The only element of `value`, or None if it depends on the inputs' data."""
        try:
            return self._element(value, (0,) * value.rank, may_pin=False)
        except _Unknown:
            return None

    def _element(self, value: Value, position: Shape, may_pin: bool) -> Any:
        if (value, position) not in self._memo:
            element = self._compute(value, position, may_pin)
            if isinstance(element, Expr) and not _fits(element, value.dtype):
                element = int(element)
            if not isinstance(element, Expr):
                element = convert(element, value.dtype)
            self._memo[value, position] = int(element) if type(element) is bool else element
        return self._memo[value, position]

    def _compute(self, value: Value, position: Shape, may_pin: bool) -> Any:
        op, operands = value.op, value.operands

        def at(operand: Value, where: Sequence[Size] = position) -> Any:
            return self._element(operand, tuple(where), may_pin)

        if op in ("full", "index"):
            return value.attr if op == "full" else compose((value.attr,), value.shape, position)[0]
        if op == "view":
            return at(operands[0], compose(value.attr, value.shape, position))
        if not all(isinstance(n, int) for n in (*position, *value.shape)):
            raise _Unknown
        if op == "constant":
            return value.attr.source[position].item()
        if op == "input" and may_pin and value.numel <= _MOST_ELEMENTS:
            example = self.inputs[value.attr.source]
            self.pinned[value.attr.source] = example.tolist()
            return example[position].item()
        if op == "concat":
            index = position[value.attr]
            for piece in operands:
                if index < piece.shape[value.attr]:
                    return at(piece, replaced(position, value.attr, index))
                index -= piece.shape[value.attr]
        if op == "gather":
            tensors = iter(operands[1:])
            return at(
                operands[0],
                [
                    compose((i,), value.shape, position)[0]
                    if i is not None
                    else sizes.minimum(sizes.maximum(at(next(tensors)), 0), size - 1)
                    for i, size in zip(value.attr, operands[0].shape, strict=True)
                ],
            )
        if op == "reduce" and not value.dtype.is_float:
            (combine, dims), shape = value.attr, operands[0].shape
            if isinstance(operands[0].numel, int) and operands[0].numel <= _MOST_ELEMENTS:
                ranges = [range(n) if d in dims else [position[d]] for d, n in enumerate(shape)]
                result, *others = (at(operands[0], p) for p in itertools.product(*ranges))
                for other in others:
                    result = _ON_SIZES[combine](result, other)
                return result
        if op == "where":
            return at(operands[1] if at(operands[0]) else operands[2])
        if op == "cast":
            element = at(operands[0])
            if not isinstance(element, Expr) or (value.dtype.is_signed and value.dtype.bits >= 32):
                return element
            if value.dtype is BOOL:
                return 1 - sizes.equal(element, 0)
            if may_pin:
                return int(element)
        elif operands:
            dtype = operands[0].dtype
            table = _ON_FLOATS if dtype.is_float else _ON_FLAGS if dtype is BOOL else _ON_SIZES
            if op in table:
                try:
                    return table[op](*map(at, operands))
                except (ArithmeticError, ValueError):
                    raise _Unknown from None
        raise _Unknown
