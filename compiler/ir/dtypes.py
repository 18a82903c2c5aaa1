"""Element types, and how a Python number is rounded into each."""

import enum
import math
import struct

Number = bool | int | float


class DType(enum.Enum):
    BOOL = ("bool", 8)
    U8 = ("unsigned", 8)
    U16 = ("unsigned", 16)
    U32 = ("unsigned", 32)
    U64 = ("unsigned", 64)
    I8 = ("signed", 8)
    I16 = ("signed", 16)
    I32 = ("signed", 32)
    I64 = ("signed", 64)
    F16 = ("float", 16)
    BF16 = ("bfloat", 16)
    F32 = ("float", 32)
    F64 = ("float", 64)

    def __init__(self, family: str, bits: int) -> None:
        self.bits = bits
        self.bytes = bits // 8
        self.is_float = family in ("float", "bfloat")
        self.is_integer = family in ("signed", "unsigned")
        self.is_signed = family == "signed"
        self.is_half = self.is_float and bits == 16

    # Enum hashes the member's name in Python code, which shows in compile-time profiles.
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name.lower()

    __str__ = __repr__

    @property
    def compute(self) -> "DType":
        """The type that arithmetic on this type runs in."""
        return F32 if self.is_half else self

    @property
    def lowest(self) -> Number:
        if self.is_float:
            return -math.inf
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def highest(self) -> Number:
        if self.is_float:
            return math.inf
        return 1 if self is BOOL else (1 << self.bits - self.is_signed) - 1


BOOL, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64 = DType

LARGEST_FINITE = {
    F16: 65504.0,
    BF16: float.fromhex("0x1.fep127"),
    F32: float.fromhex("0x1.fffffep127"),
    F64: float.fromhex("0x1.fffffffffffffp1023"),
}
EPSILON = {F16: 2.0**-10, BF16: 2.0**-7, F32: 2.0**-23, F64: 2.0**-52}
SAME_WIDTH_INTEGER = {F16: I16, BF16: I16, F32: I32, F64: I64}


def convert(number: Number, dtype: DType) -> Number:
    """`number` as a cast to `dtype` leaves it: floats round to nearest, integers wrap."""
    if dtype is BOOL:
        return bool(number)
    if dtype.is_integer:
        whole = int(number) if math.isfinite(number) else 0
        lowest = int(dtype.lowest)
        return (whole - lowest) % (1 << dtype.bits) + lowest
    if dtype is F64:
        return float(number)
    single = _round_through("f", _round_to_odd(number) if isinstance(number, int) else number)
    if dtype is F32 or math.isnan(single):
        return single
    if dtype is F16:
        return _round_through("e", single)
    (bits,) = struct.unpack("I", struct.pack("f", single))
    bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return float(struct.unpack("f", struct.pack("I", bits))[0])


def _round_to_odd(number: int) -> float:
    """A float64 that rounds to the same float32 as `number`, which float() alone may not."""
    dropped = max(abs(number).bit_length() - 53, 0)
    kept = abs(number) >> dropped | (abs(number) & (1 << dropped) - 1 != 0)
    return math.copysign(kept << dropped, number)


def _round_through(code: str, number: float) -> float:
    try:
        return float(struct.unpack("<" + code, struct.pack("<" + code, number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
