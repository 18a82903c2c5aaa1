"""The elementwise primitives as LLVM instructions, on scalars or on vectors.

In registers a bool is an `i1`, and a float16 or bfloat16 is the `float` of the same value. LLVM's
own `bfloat` is never used: its conversions call routines that most processes lack.
No primitive yields poison or traps, whatever its operands: masked lanes hold arbitrary data.
"""

import operator
import struct
from collections.abc import Callable

from compiler.codegen.function import Function
from compiler.ir.dtypes import BF16, BOOL, F16, F32, F64, I32, I64, DType, Number, convert

REGISTER = {t: "float" if t.is_float else f"i{t.bits}" for t in DType} | {BOOL: "i1", F64: "double"}
MEMORY = REGISTER | {BOOL: "i8", F16: "half", BF16: "i16"}
_SUFFIX = {"float": "f32", "double": "f64", "half": "f16", "ptr": "p0"}

# op: (on floats, on signed integers, on unsigned integers and bools)
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "", ""),
    # Not a call of `fmod`: LLVM may turn that into `frem nnan`, which is poison for a NaN.
    "rem": ("frem", "", ""),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
}
# op: (what it computes, the operand that changes nothing)
_FOLDS: dict[str, tuple[Callable[[int, int], int], str | None]] = {
    "add": (operator.add, "0"),
    "sub": (operator.sub, "0"),
    "mul": (operator.mul, "1"),
    "min": (min, None),
}
_FLOAT_INTRINSICS = {
    **{op: op for op in ("sqrt", "floor", "ceil", "trunc", "copysign")},
    "abs": "fabs",
    "round": "nearbyint",
    "fma": "fmuladd",
}
_LIBRARY = frozenset(
    [
        *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "hypot"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "erf", "erfc", "lgamma"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "nextafter"),
    ]
)


def is_scalar_only(op: str, dtype: DType) -> bool:
    """Whether the primitive is a call or a division that takes one element at a time."""
    return (
        op in _LIBRARY or op in ("rem", "gcd", "logaddexp") or (op == "div" and not dtype.is_float)
    )


def _folded(op: str, x: str, y: str = "%", *rest: str) -> str | None:
    """Index arithmetic that needs no instruction. LLVM takes far longer to see that."""
    if op not in _FOLDS:
        return None
    function, neutral = _FOLDS[op]
    if x.isdigit() and y.isdigit():
        return str(convert(function(int(x), int(y)), I64))
    return x if y == neutral else y if x == neutral and op != "sub" else None


class Arithmetic:
    def __init__(self, function: Function, lanes: int) -> None:
        self.function, self.lanes, self.emit = function, lanes, function.emit

    def wide(self, scalar: str) -> str:
        return scalar if self.lanes == 1 else f"<{self.lanes} x {scalar}>"

    def type(self, dtype: DType) -> str:
        return self.wide(REGISTER[dtype])

    def suffix(self, scalar: str) -> str:
        """The part of an intrinsic's name that spells its type."""
        return ("" if self.lanes == 1 else f"v{self.lanes}") + _SUFFIX.get(scalar, scalar)

    def const(self, number: Number, dtype: DType) -> str:
        if dtype.is_float:
            text = "0x" + struct.pack(">d", convert(number, dtype)).hex()
        else:
            text = str(int(number))
        return text if self.lanes == 1 else f"splat ({REGISTER[dtype]} {text})"

    def splat(self, scalar: str, kind: str) -> str:
        if self.lanes == 1:
            return scalar
        if scalar[0] != "%":
            return f"splat ({kind} {scalar})"
        vector = self.wide(kind)
        first = self.emit(f"insertelement {vector} poison, {kind} {scalar}, i32 0")
        zeros = f"{self.wide('i32')} zeroinitializer"
        return self.emit(f"shufflevector {vector} {first}, {vector} poison, {zeros}")

    def lane_numbers(self, kind: str, stride: int = 1) -> str:
        return "<" + ", ".join(f"{kind} {lane * stride}" for lane in range(self.lanes)) + ">"

    def intrinsic(self, name: str, dtype: DType, *args: str) -> str:
        kind = self.type(dtype)
        full_name = f"llvm.{name}.{self.suffix(REGISTER[dtype])}"
        return self.function.call(kind, full_name, *[(kind, arg) for arg in args])

    def select(self, dtype: DType, condition: str, a: str, b: str) -> str:
        kind = self.type(dtype)
        return self.emit(f"select {self.wide('i1')} {condition}, {kind} {a}, {kind} {b}")

    def change(self, instruction: str, value: str, source: str, target: str) -> str:
        return self.emit(f"{instruction} {self.wide(source)} {value} to {self.wide(target)}")

    def apply(self, op: str, dtype: DType, *args: str) -> str:
        """`dtype` is that of the operands."""
        if dtype is I64 and self.lanes == 1 and (folded := _folded(op, *args)) is not None:
            return folded
        family = 0 if dtype.is_float else 1 if dtype.is_signed else 2
        if op in _INSTRUCTIONS and (instruction := _INSTRUCTIONS[op][family]):
            return self.emit(f"{instruction} {self.type(dtype)} {args[0]}, {args[1]}")
        if dtype.is_float and op in _FLOAT_INTRINSICS:
            return self.intrinsic(_FLOAT_INTRINSICS[op], dtype, *args)
        if dtype.is_float and op in _LIBRARY:
            name = op + ("" if dtype is F64 else "f")
            return self.function.call(REGISTER[dtype], name, *[(REGISTER[dtype], a) for a in args])
        return _SEQUENCES[op](self, op, dtype, *args)

    def cast(self, x: str, source: DType, target: DType) -> str:
        if target is BOOL:
            return self.apply("ne", source, x, self.const(0, source))
        if target.is_half:
            return self.from_memory(self._narrow(self.cast(x, source, F32), target), target)
        before, after = REGISTER[source], REGISTER[target]
        if before == after:
            return x
        if source.is_float and target.is_float:
            if target is F64:
                return self.change("fpext", x, before, after)
            # LLVM would merge this with a later step to float16, into a call that is not there.
            return self.intrinsic("arithmetic.fence", F32, self.change("fptrunc", x, before, after))
        if target.is_float:
            return self.change("sitofp" if source.is_signed else "uitofp", x, before, after)
        if source.is_float:
            through = I32 if target.bits < 32 or target is I32 else I64
            instruction = "fptoui" if target is DType.U64 else "fptosi"
            whole = self.change(instruction, x, before, REGISTER[through])
            return self.cast(self.emit(f"freeze {self.type(through)} {whole}"), through, target)
        if source is not BOOL and target.bits < source.bits:
            return self.change("trunc", x, before, after)
        return self.change("sext" if source.is_signed else "zext", x, before, after)

    def bitcast(self, x: str, source: DType, target: DType) -> str:
        raw = self.change("bitcast", self.to_memory(x, source), MEMORY[source], MEMORY[target])
        return self.from_memory(raw, target)

    def _narrow(self, x: str, half: DType) -> str:
        """Rounds any float to the stored form of a half type, to nearest and ties to even."""
        if half is F16:
            return self.change("fptrunc", x, "float", "half")
        kind = self.type(I32)
        bits = self.change("bitcast", x, "float", "i32")
        high = self.emit(f"lshr {kind} {bits}, {self.const(16, I32)}")
        odd = self.apply("and", I32, high, self.const(1, I32))
        nudged = self.apply("add", I32, bits, self.apply("add", I32, odd, self.const(0x7FFF, I32)))
        rounded = self.emit(f"lshr {kind} {nudged}, {self.const(16, I32)}")
        kept = self.select(I32, self.apply("ne", F32, x, x), self.const(0x7FC0, I32), rounded)
        return self.change("trunc", kept, "i32", "i16")

    def to_memory(self, x: str, dtype: DType) -> str:
        if dtype is BOOL:
            return self.change("zext", x, "i1", "i8")
        if dtype is BF16:
            bits = self.change("bitcast", x, "float", "i32")
            high = self.emit(f"lshr {self.type(I32)} {bits}, {self.const(16, I32)}")
            return self.change("trunc", high, "i32", "i16")
        return self._narrow(x, F16) if dtype is F16 else x

    def from_memory(self, raw: str, dtype: DType) -> str:
        if dtype is BOOL:
            return self.emit(f"icmp ne {self.wide('i8')} {raw}, zeroinitializer")
        if dtype is BF16:
            low = self.change("zext", raw, "i16", "i32")
            bits = self.emit(f"shl {self.type(I32)} {low}, {self.const(16, I32)}")
            return self.change("bitcast", bits, "i32", "float")
        return self.change("fpext", raw, "half", "float") if dtype is F16 else raw

    def across_lanes(self, combine: str, dtype: DType, vector: str) -> str:
        scalar, operand = REGISTER[dtype], (self.type(dtype), vector)
        if dtype.is_float:
            # A tree of shuffles: LLVM's own float reductions are ordered, or slow with NaN.
            half, kind = Arithmetic(self.function, self.lanes // 2), operand[0]
            parts = []
            for first in (0, half.lanes):
                lanes = ", ".join(f"i32 {first + lane}" for lane in range(half.lanes))
                shuffle = (
                    f"shufflevector {kind} {vector}, {kind} poison, {half.wide('i32')} <{lanes}>"
                )
                single = f"extractelement {kind} {vector}, i32 {first}"
                parts.append(self.emit(single if half.lanes == 1 else shuffle))
            joined = half.apply(combine, dtype, *parts)
            return joined if half.lanes == 1 else half.across_lanes(combine, dtype, joined)
        if dtype is BOOL:
            combine = "or" if combine == "max" else "and"
        elif combine in ("max", "min"):
            combine = ("s" if dtype.is_signed else "u") + combine
        name = f"llvm.vector.reduce.{combine}.{self.suffix(scalar)}"
        return self.function.call(scalar, name, operand)


def _extreme(a: Arithmetic, op: str, dtype: DType, x: str, y: str) -> str:
    if dtype is BOOL:
        return a.apply("or" if op == "max" else "and", dtype, x, y)
    if not dtype.is_float:
        return a.intrinsic(("s" if dtype.is_signed else "u") + op, dtype, x, y)
    # The first select is one instruction, and keeps a NaN in x. The second keeps a NaN in y.
    y_wins = a.apply("lt", dtype, *((x, y) if op == "max" else (y, x)))
    return a.select(dtype, a.apply("ne", dtype, y, y), y, a.select(dtype, y_wins, y, x))


def _negate(a: Arithmetic, op: str, dtype: DType, x: str) -> str:
    if dtype.is_float:
        return a.emit(f"fneg {a.type(dtype)} {x}")
    return a.apply("sub", dtype, a.const(0, dtype), x)


def _integer_abs(a: Arithmetic, op: str, dtype: DType, x: str) -> str:
    return a.apply("max", dtype, x, a.apply("neg", dtype, x)) if dtype.is_signed else x


def _integer_division(a: Arithmetic, op: str, dtype: DType, x: str, y: str) -> str:
    """Divides by 1 in place of 0, and of -1, which traps on the lowest number."""
    traps = a.apply("eq", dtype, y, a.const(0, dtype))
    if not dtype.is_signed:
        return a.emit(f"u{op} {a.type(dtype)} {x}, {a.select(dtype, traps, a.const(1, dtype), y)}")
    negates = a.apply("eq", dtype, y, a.const(-1, dtype))
    safe = a.select(dtype, a.apply("or", BOOL, traps, negates), a.const(1, dtype), y)
    dividend = a.select(dtype, negates, a.apply("neg", dtype, x), x)
    return a.emit(f"s{op} {a.type(dtype)} {dividend}, {safe}")


def _shift(a: Arithmetic, op: str, dtype: DType, x: str, count: str) -> str:
    """A count that is negative or too large shifts every bit out."""
    kind, last = a.type(dtype), a.const(dtype.bits - 1, dtype)
    limited = a.intrinsic("umin", dtype, count, last)
    if op == "shr" and dtype.is_signed:
        return a.emit(f"ashr {kind} {x}, {limited}")
    shifted = a.emit(f"{'shl' if op == 'shl' else 'lshr'} {kind} {x}, {limited}")
    return a.select(dtype, a.apply("eq", dtype, count, limited), shifted, a.const(0, dtype))


def _support_call(a: Arithmetic, op: str, dtype: DType, *args: str) -> str:
    wide = F64 if dtype.is_float else I64
    widened = [(REGISTER[wide], a.cast(arg, dtype, wide)) for arg in args]
    return a.cast(a.function.call(REGISTER[wide], f"opsift_{op}", *widened), wide, dtype)


_SEQUENCES: dict[str, Callable[..., str]] = {
    "max": _extreme,
    "min": _extreme,
    "neg": _negate,
    "abs": _integer_abs,
    "not": lambda a, op, dtype, x: a.apply("xor", dtype, x, a.const(-1, dtype)),
    "where": lambda a, op, dtype, *args: a.select(dtype, *args),
    "div": _integer_division,
    "rem": _integer_division,
    "shl": _shift,
    "shr": _shift,
    "pow": _support_call,
    "gcd": _support_call,
    "logaddexp": _support_call,
}
