"""Graph nodes, and the primitives that compute one element from one position.

A `Value` is a whole tensor with no layout and no identity: nothing aliases and nothing mutates.
Elementwise primitives take operands of one shape and one dtype. The constructors here insert the
broadcasts and turn Python numbers into constants, but never promote: that is the frontend's job.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from compiler.errors import InternalError, ShapeError
from compiler.ir import sizes
from compiler.ir.assumptions import example_of, is_equal, require, require_equal
from compiler.ir.dtypes import BOOL, I64, DType, Number, convert
from compiler.ir.sizes import Atom, Expr, Shape, Size

# Each elementwise primitive, with the families that it takes: Float (32 or 64 bits), Half,
# Integer, Bool. Half types are for storage only: arithmetic on them is spelled out in float32.
ELEMENTWISE: dict[str, str] = {
    **dict.fromkeys(["add", "sub", "mul", "div", "rem", "neg", "abs", "pow"], "FI"),
    **dict.fromkeys(["max", "min", "eq", "ne", "lt", "le"], "FHIB"),
    **dict.fromkeys(["where", "cast", "bitcast"], "FHIB"),
    **dict.fromkeys(["and", "or", "xor", "not"], "IB"),
    **dict.fromkeys(["shl", "shr", "gcd"], "I"),
    **dict.fromkeys(["sqrt", "floor", "ceil", "trunc", "round", "copysign", "fma"], "F"),
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp"], "F"),
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "atan2", "hypot"], "F"),
    **dict.fromkeys(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], "F"),
    **dict.fromkeys(["erf", "erfc", "lgamma", "nextafter"], "F"),
}
COMPARISONS = frozenset(["eq", "ne", "lt", "le"])


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Value:
    op: str
    operands: tuple[Value, ...]
    shape: Shape
    dtype: DType
    attr: Any = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> Size:
        return sizes.product(self.shape)

    def with_operands(self, operands: tuple[Value, ...]) -> Value:
        return Value(self.op, operands, self.shape, self.dtype, self.attr)

    def to(self, dtype: DType) -> Value:
        if dtype is self.dtype:
            return self
        if self.op == "full":
            return full(self.shape, self.attr, dtype)
        return Value("cast", (self,), self.shape, dtype)

    def widened(self) -> Value:
        """This value in the type that arithmetic on it runs in."""
        return self.to(self.dtype.compute)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    def __bool__(self) -> bool:
        raise InternalError("the data of a tensor is not known while compiling")

    def __add__(self, other: Operand) -> Value:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Value:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Value:
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Value:
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> Value:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Value:
        """On integers this truncates, and gives the dividend for a divisor of zero."""
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return apply("div", other, self)

    def __and__(self, other: Operand) -> Value:
        return apply("and", self, other)

    def __or__(self, other: Operand) -> Value:
        return apply("or", self, other)

    def __xor__(self, other: Operand) -> Value:
        return apply("xor", self, other)

    def __lt__(self, other: Operand) -> Value:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Value:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Value:
        return apply("lt", other, self)

    def __ge__(self, other: Operand) -> Value:
        return apply("le", other, self)

    def eq(self, other: Operand) -> Value:
        return apply("eq", self, other)

    def ne(self, other: Operand) -> Value:
        return apply("ne", self, other)

    def __neg__(self) -> Value:
        return apply("neg", self)

    def __abs__(self) -> Value:
        return apply("abs", self)

    def __invert__(self) -> Value:
        return apply("not", self)


Scalar: TypeAlias = Number | Expr
Operand: TypeAlias = Value | Scalar


@lru_cache(maxsize=4096)
def _axes(shape: Shape) -> Shape:
    return tuple(sizes.variable(f"i{dim}", size) for dim, size in enumerate(shape))


def axes(shape: Sequence[Size]) -> Shape:
    """The position of an element in a tensor of `shape`, as one variable for each dim."""
    return _axes(tuple(shape))


@lru_cache(maxsize=16384)
def compose(index: Shape, shape: Shape, position: Shape) -> Shape:
    """`index`, which is written over `axes(shape)`, at `position`."""
    values: dict[Atom, Size] = {}
    for axis, at in zip(axes(shape), position, strict=True):
        if axis != at and (atom := sizes.atom_of(axis)) is not None:
            values[atom] = at
    return tuple(sizes.substitute(i, values) for i in index)


def full(shape: Sequence[Size], number: Scalar, dtype: DType) -> Value:
    if isinstance(number, Expr):
        return indices(shape, number).to(dtype)
    return Value("full", (), tuple(shape), dtype, convert(number, dtype))


def indices(shape: Sequence[Size], formula: Size) -> Value:
    """The int64 tensor whose elements are `formula`, written over `axes(shape)`."""
    if isinstance(formula, int) or 0 in shape:
        return full(shape, formula if isinstance(formula, int) else 0, I64)
    return Value("index", (), tuple(shape), I64, formula)


def iota(shape: Sequence[Size], dim: int) -> Value:
    return indices(shape, axes(shape)[dim])


def view(x: Value, shape: Sequence[Size], index: Sequence[Size]) -> Value:
    """`result[axes(shape)] = x[index]`. The caller guarantees that `index` is in range."""
    shape, index = tuple(shape), tuple(index)
    if x.op == "full":
        return Value("full", (), shape, x.dtype, x.attr)
    if 0 in shape or 0 in x.shape:
        return full(shape, 0, x.dtype)
    if x.op == "index":
        return indices(shape, compose((x.attr,), x.shape, index)[0])
    if x.op == "view":
        x, index = x.operands[0], compose(x.attr, x.shape, index)
    if shape == x.shape and index == axes(shape):
        return x
    return Value("view", (x,), shape, x.dtype, index)


def expand(x: Value, shape: Sequence[Size]) -> Value:
    """Broadcasts `x` to `shape`."""
    shape = tuple(shape)
    if x.shape == shape:
        return x
    if x.rank > len(shape):
        raise ShapeError(f"cannot broadcast shape {list(x.shape)} to {list(shape)}")
    index: list[Size] = []
    extra = len(shape) - x.rank
    for size, target, axis in zip(x.shape, shape[extra:], axes(shape)[extra:], strict=True):
        if size == target:
            index.append(axis)
        elif size == 1:
            index.append(0)
        elif example_of(size) is None:
            fits = sizes.maximum(sizes.equal(size, 1), sizes.equal(size, target))
            require(fits, "a data-dependent size does not broadcast")
            index.append(sizes.minimum(axis, size - 1))
        elif example_of(size) != example_of(target) and is_equal(size, 1):
            index.append(0)
        else:
            require_equal(size, target, "broadcasting")
            index.append(axis)
    return view(x, shape, index)


def broadcast_shape(*shapes: Sequence[Size]) -> Shape:
    result: list[Size] = [1] * max(map(len, shapes))
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            result[dim] = _broadcast_size(result[dim], size)
    return tuple(result)


def _broadcast_size(a: Size, b: Size) -> Size:
    """Picks the result's size. `expand` then guards that both operands fit it."""
    if b in (a, 1):
        return a
    if a == 1:
        return b
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    first, second = example_of(a), example_of(b)
    if first is None or second is None:
        return a + sizes.equal(a, 1) * (b - a)
    return b if first == 1 and second != 1 else a


def _unify(operands: Sequence[Operand], shape: Shape) -> tuple[Value, ...]:
    dtype = next(x.dtype for x in operands if isinstance(x, Value))
    return tuple(
        [expand(x, shape) if isinstance(x, Value) else full(shape, x, dtype) for x in operands]
    )


def _joint_shape(operands: Sequence[Operand]) -> Shape:
    shapes = {x.shape: None for x in operands if isinstance(x, Value)}
    return next(iter(shapes)) if len(shapes) == 1 else broadcast_shape(*shapes)


def apply(op: str, *operands: Operand) -> Value:
    """An elementwise primitive. Numbers take the dtype of the tensors."""
    shape = _joint_shape(operands)
    values = _unify(operands, shape)
    return Value(op, values, shape, BOOL if op in COMPARISONS else values[0].dtype)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    shape = _joint_shape((condition, if_true, if_false))
    branches = _unify((if_true, if_false), shape)
    return Value("where", (expand(condition, shape), *branches), shape, branches[0].dtype)


def bitcast(x: Value, dtype: DType) -> Value:
    return x if dtype is x.dtype else Value("bitcast", (x,), x.shape, dtype)


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return apply("min", apply("max", x, low), high)


def is_nan(x: Value) -> Value:
    return x.ne(x) if x.dtype.is_float else full(x.shape, False, BOOL)
