"""The processor that code is generated for."""

from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

from compiler.ir.dtypes import DType
from compiler.ir.sizes import Size


@dataclass(frozen=True)
class Tile:
    """The block of a matrix product that stays in registers."""

    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


@dataclass(frozen=True)
class Machine:
    cpu: str
    features: str
    vector_bits: int
    registers: int
    triple: str = ""  # of a system that is not this one

    @property
    def has_cheap_masks(self) -> bool:
        return self.vector_bits == 512

    def lanes(self, bits: int, extent: Size) -> int:
        """How many elements of `bits` to take at a time from a loop of `extent`."""
        most = self.vector_bits // max(bits, 32)
        return min(most, 1 << (extent - 1).bit_length()) if isinstance(extent, int) else most

    def tile(self, dtype: DType, rows: Size, columns: Size) -> Tile:
        """The tile that wastes least. Its width depends on `columns` alone, as packing needs."""
        lanes = self.lanes(dtype.bits, columns)
        vectors = 2
        if isinstance(columns, int):
            needed = -(-columns // lanes)
            widths = (3, 4, 2) if self.registers > 16 else (2,)
            vectors = min(needed, min(widths, key=lambda width: -needed % width))
        # Beside the accumulators: one row of the right operand, and one broadcast element.
        most = min((self.registers - vectors - 1) // vectors, 8)
        if not isinstance(rows, int):
            return Tile(most, vectors, lanes)
        return Tile(-(-rows // -(-rows // most)), vectors, lanes)


@cache
def host(widest: int = 512) -> Machine:
    """This processor, using no vectors wider than `widest` bits."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    if widest < 512:
        features.update({name: False for name in features if name.startswith(("avx512", "avx10"))})
    if all(features.get(f"avx512{part}") for part in ("f", "bw", "dq", "vl")):
        bits, registers = 512, 32
    elif features.get("avx2") and widest >= 256:
        bits, registers = 256, 16
    else:
        bits, registers = 128, 32 if features.get("neon") else 16
    return Machine(llvm.get_host_cpu_name(), features.flatten(), bits, registers)


# By how a triple starts: the features, and the vector registers, that every such processor has.
_BASELINES = {
    ("aarch64", "arm64"): ("+neon", 32),
    ("arm", "thumb"): ("+neon", 16),
    ("riscv64",): ("+m,+a,+f,+d,+c,+v", 32),
}


@cache
def foreign(triple: str) -> Machine:
    """The plainest processor of another system that has vectors."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        llvm.Target.from_triple(triple)
    except RuntimeError:
        raise ValueError(f"LLVM knows no triple {triple!r}; one is aarch64-linux-gnu") from None
    known = (each for starts, each in _BASELINES.items() if triple.startswith(starts))
    features, registers = next(known, ("", 16))
    return Machine("", features, 128, registers, triple)
