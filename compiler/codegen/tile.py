"""The innermost routine of a matrix product: one tile, accumulated in registers.

It is a function of its own because it needs nearly every vector register. Inlined, it would
compete for them with the constants of the epilogue, and spill.
"""

from dataclasses import dataclass

from compiler.codegen.addressing import first_lanes, load_vector
from compiler.codegen.arithmetic import REGISTER, Arithmetic
from compiler.codegen.function import Function
from compiler.ir.dtypes import I64, DType
from compiler.machine import Tile

# After these comes a pointer to the start of each row of the left operand.
PARAMETERS = {
    "result": "ptr",  # Room for the tile, row by row.
    "depth": "i64",
    "left_stride": "i64",
    "right": "ptr",
    "right_stride": "i64",
    "columns": "i64",  # How many exist, if the routine is masked.
    "ahead": "ptr",  # Where prefetching starts,
    "ahead_stride": "i64",  # and how far it moves with each step along the depth.
}


@dataclass(frozen=True)
class TileRoutine:
    dtype: DType
    tile: Tile
    masked: bool
    prefetches: bool
    private: bool  # to one module, whose strides LLVM may then build into it

    @property
    def name(self) -> str:
        traits = ".masked" * self.masked + ".prefetching" * self.prefetches
        traits += ".private" * self.private
        return f"tile.{self.dtype}.{self.tile.rows}x{self.tile.vectors}x{self.tile.lanes}{traits}"

    def text(self, declarations: dict[str, str]) -> str:
        function, tile, dtype = Function(declarations), self.tile, self.dtype
        one, wide = Arithmetic(function, 1), Arithmetic(function, tile.lanes)

        def moved(pointer: str, offset: str | int) -> str:
            return function.emit(f"getelementptr {REGISTER[dtype]}, ptr {pointer}, i64 {offset}")

        def multiply_add(a: str, b: str, total: str) -> str:
            if dtype.is_float:
                return wide.apply("fma", dtype, a, b, total)
            return wide.apply("add", dtype, wide.apply("mul", dtype, a, b), total)

        starts = range(0, tile.columns, tile.lanes)
        masks = [
            first_lanes(wide, one.apply("sub", I64, "%columns", str(start)))
            if self.masked
            else None
            for start in starts
        ]
        zeros = [(wide.type(dtype), "zeroinitializer")] * (tile.rows * tile.vectors)
        with function.loop("0", "%depth", 1, zeros, may_be_empty=True) as loop:
            k = loop.counter
            right = moved("%right", one.apply("mul", I64, k, "%right_stride"))
            vectors = [
                load_vector(wide, dtype, moved(right, start), mask)
                for start, mask in zip(starts, masks, strict=True)
            ]
            if self.prefetches:
                ahead = moved("%ahead", one.apply("mul", I64, k, "%ahead_stride"))
                # For reading, into the second-level cache. A stray prefetch is harmless.
                hints = ("i32", "0"), ("i32", "2"), ("i32", "1")
                function.call("void", "llvm.prefetch.p0", ("ptr", ahead), *hints)
            along, totals = one.apply("mul", I64, k, "%left_stride"), iter(loop.carried)
            loop.carried = []
            for row in range(tile.rows):
                element = load_vector(one, dtype, moved(f"%row{row}", along), None)
                factor = wide.splat(element, REGISTER[dtype])
                loop.carried += [multiply_add(factor, vector, next(totals)) for vector in vectors]
        for number, total in enumerate(loop.carried):
            place = moved("%result", number * tile.lanes)
            function.do(f"store {wide.type(dtype)} {total}, ptr {place}")
        parameters = [f"{kind} %{name}" for name, kind in PARAMETERS.items()]
        parameters += [f"ptr %row{row}" for row in range(tile.rows)]
        linkage = "internal " * self.private
        return function.text(f"{linkage}void @{self.name}({', '.join(parameters)}) noinline")
