"""The tiled matrix product, which convolutions and attention share.

One task computes one tile in registers, parks it on the stack, and runs the kernel's steps (the
epilogue) over it. Tasks are ordered so that all rows pass over one panel of the right operand while
that panel is in cache.
"""

from compiler.codegen.addressing import Scope
from compiler.codegen.arithmetic import REGISTER, Arithmetic
from compiler.codegen.nest import Nest
from compiler.ir import sizes
from compiler.ir.dtypes import I64
from compiler.ir.sizes import Size
from compiler.kernels.kernel import Product, extent_of


class TiledProduct:
    def __init__(self, nest: Nest, product: Product) -> None:
        self.nest, self.product = nest, product
        self.function, self.memory = nest.function, nest.memory
        self.rows, self.columns = extent_of(product.row), extent_of(product.column)
        self.tile = nest.options.machine.tile(product.dtype, self.rows, self.columns)
        self.row_tiles = (self.rows + self.tile.rows - 1) // self.tile.rows
        self.wide = Arithmetic(self.function, self.tile.lanes)
        self.element = REGISTER[product.dtype]

    def _math(self, op: str, a: str | int, b: str | int) -> str:
        return self.nest.one.apply(op, I64, str(a), str(b))

    def write(self) -> None:
        tile, product, root = self.tile, self.product, self.memory.root
        parked = self.function.emit(
            f"alloca [{tile.rows * tile.columns} x {self.element}], align 64"
        )
        panels = (self.columns + tile.columns - 1) // tile.columns
        counts = [self.row_tiles, panels, *(var.extent for var in reversed(product.batch))]
        start, end = "%start", "%end"
        if not self.nest.kernel.parallel:
            start, end = "0", self.memory.scalar(sizes.product(counts), root)
        with self.function.loop(start, end) as tasks:
            scope = root.inside(None, "")
            row_tile, panel, *batch = self._digits(tasks.counter, counts, scope)
            scope.scalars.update(zip(reversed(product.batch), batch, strict=True))
            row = self._math("mul", row_tile, tile.rows)
            column = self._math("mul", panel, tile.columns)
            for number, total in enumerate(self._accumulate(scope, row_tile, row, column)):
                place = self._parked_at(parked, str(number * tile.lanes))
                self.function.do(f"store {self.wide.type(product.dtype)} {total}, ptr {place}")
            self._epilogue(scope, parked, row, column)

    def _digits(self, task: str, counts: list[Size], scope: Scope) -> list[str]:
        digits = []
        for count in counts:
            if count == 1:
                digits.append("0")
                continue
            base = self.memory.scalar(count, scope)
            digits.append(self.function.emit(f"urem i64 {task}, {base}"))
            task = self.function.emit(f"udiv i64 {task}, {base}")
        return digits

    def _parked_at(self, parked: str, offset: str) -> str:
        return self.function.emit(f"getelementptr {self.element}, ptr {parked}, i64 {offset}")

    def _row_starts(self, scope: Scope, first_row: str) -> list[str]:
        """Rows past the end repeat the last row. Their results are never stored."""
        starts = []
        for number in range(self.tile.rows):
            row = self._math("add", first_row, number)
            if self.rows % self.tile.rows != 0:
                row = self._math("min", row, self.memory.scalar(self.rows - 1, scope))
            here = scope.inside(self.product.row, row)
            starts.append(self.memory.scalar(self.product.left.start, here))
        return starts

    def _column_masks(self, scope: Scope, column: str) -> list[str | None]:
        tile = self.tile
        if self.product.panel or self.columns % tile.columns == 0:
            return [None] * tile.vectors
        left = self._math("sub", self.memory.scalar(self.columns, scope), column)
        return [
            self.memory.first_lanes(self._math("sub", left, vector * tile.lanes), tile.lanes)
            for vector in range(tile.vectors)
        ]

    def _accumulate(self, scope: Scope, row_tile: str, row: str, column: str) -> list[str]:
        product, memory, wide, dtype = self.product, self.memory, self.wide, self.product.dtype
        left, right = product.left, product.right
        depth = memory.scalar(product.depth, scope)
        row_starts, masks = self._row_starts(scope, row), self._column_masks(scope, column)
        skipped = self._math("mul", column, depth) if product.panel else column
        right_start = self._math("add", memory.scalar(right.start, scope), skipped)
        left_stride, right_stride = (memory.scalar(m.depth_stride, scope) for m in (left, right))
        zeros = [(wide.type(dtype), "zeroinitializer")] * (len(row_starts) * len(masks))
        may_be_empty = not sizes.never_negative(product.depth - 1)
        with self.function.loop("0", depth, 1, zeros, may_be_empty) as loop:
            along_left = self._math("mul", loop.counter, left_stride)
            at = self._math("add", right_start, self._math("mul", loop.counter, right_stride))
            vectors = [
                memory.load_run(right.buffer, self._math("add", at, i * wide.lanes), wide, mask)
                for i, mask in enumerate(masks)
            ]
            if product.panel and self.nest.kernel.parallel:
                self._prefetch_next_panel(right_start, depth, row_tile, loop.counter)
            totals = iter(loop.carried)
            loop.carried = []
            for start in row_starts:
                offset = self._math("add", start, along_left)
                scalar = memory.load_run(left.buffer, offset, self.nest.one, None)
                factor = wide.splat(scalar, self.element)
                loop.carried += [self._multiply_add(factor, v, next(totals)) for v in vectors]
        return loop.carried

    def _multiply_add(self, a: str, b: str, total: str) -> str:
        dtype = self.product.dtype
        if dtype.is_float:
            return self.wide.apply("fma", dtype, a, b, total)
        return self.wide.apply("add", dtype, self.wide.apply("mul", dtype, a, b), total)

    def _prefetch_next_panel(self, start: str, depth: str, row_tile: str, k: str) -> None:
        """Weights come from main memory. Each tile of this panel fetches a share of the next."""
        tiles = self.row_tiles if isinstance(self.row_tiles, int) else 4
        share = min(-(-self.product.panel // tiles), 64 // self.product.dtype.bytes)
        following = self._math("add", start, self._math("mul", depth, self.product.panel))
        turn = self.function.emit(f"urem i64 {row_tile}, {tiles}")
        step = self._math("add", self._math("mul", turn, depth), k)
        offset = self._math("add", following, self._math("mul", step, share))
        pointer = self.memory.pointer(self.product.right.buffer, offset)
        # A read, into the second-level cache. Prefetching past the end of a buffer is harmless.
        hints = ("i32", "0"), ("i32", "2"), ("i32", "1")
        self.function.call("void", "llvm.prefetch.p0", ("ptr", pointer), *hints)

    def _epilogue(self, scope: Scope, parked: str, first_row: str, first_column: str) -> None:
        nest, product, tile = self.nest, self.product, self.tile
        everything = range(len(nest.kernel.steps))

        def read_product(here: Scope) -> str:
            row = self._math("sub", here.scalars[product.row], first_row) if product.row else "0"
            offset = self._math("mul", row, tile.columns)
            if product.column:
                column = self._math("sub", here.scalars[product.column], first_column)
                offset = self._math("add", offset, column)
            kind = Arithmetic(self.function, here.lanes).type(product.dtype)
            return self.function.emit(f"load {kind}, ptr {self._parked_at(parked, offset)}")

        def end_of(first: str, count: int, extent: Size) -> str:
            limit = self.memory.scalar(extent, scope)
            return self._math("min", self._math("add", first, count), limit)

        def finish(here: Scope, carried: list[str]) -> list[str]:
            nest.run_ready(everything, here)
            return carried

        def one_row(here: Scope, carried: list[str]) -> list[str]:
            nest.run_ready(everything, here)
            if product.column:
                lanes = min(nest.lanes_for(product.column, here), tile.lanes)
                nest.loop(product.column, first_column, last_column, lanes, here, finish)
            return carried

        nest.read_product = read_product
        last_column = end_of(first_column, tile.columns, self.columns)
        if product.row:
            last_row = end_of(first_row, tile.rows, self.rows)
            nest.loop(product.row, first_row, last_row, 1, scope, one_row)
        else:
            one_row(scope, [])
