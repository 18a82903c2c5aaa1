"""The tiled matrix product, which convolutions and attention share.

One task computes one tile in registers, parks it on the stack, and runs the kernel's steps (the
epilogue) over it. Tasks are ordered so that all rows pass over one panel of the right operand while
that panel is in cache.
"""

from dataclasses import replace

from compiler.codegen.addressing import Scope
from compiler.codegen.arithmetic import REGISTER, Arithmetic
from compiler.codegen.nest import Nest
from compiler.codegen.tile import PARAMETERS, TileRoutine
from compiler.ir import sizes
from compiler.ir.dtypes import I64
from compiler.ir.sizes import Size
from compiler.kernels.kernel import Matrix, Product, extent_of


class TiledProduct:
    def __init__(self, nest: Nest, product: Product) -> None:
        self.nest, self.product = nest, product
        self.function, self.memory = nest.function, nest.memory
        self.rows, self.columns = extent_of(product.row), extent_of(product.column)
        self.tile = nest.options.machine.tile(product.dtype, self.rows, self.columns)
        self.row_tiles = (self.rows + self.tile.rows - 1) // self.tile.rows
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
            self._accumulate(scope, parked, row_tile, row, column)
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

    def _accumulate(self, scope: Scope, parked: str, row_tile: str, row: str, column: str) -> None:
        product, memory, tile = self.product, self.memory, self.tile
        left, right = product.left, product.right
        routine = TileRoutine(
            product.dtype,
            tile,
            masked=not product.panel and self.columns % tile.columns != 0,
            prefetches=bool(product.panel) and self.nest.kernel.parallel,
            private=self.nest.kernel.parallel,
        )
        depth = memory.scalar(product.depth, scope)
        skipped = self._math("mul", column, depth) if product.panel else column
        start = self._math("add", memory.scalar(right.start, scope), skipped)
        ahead, ahead_stride = (
            self._prefetching(start, depth, row_tile) if routine.prefetches else (start, 0)
        )
        rows = self._row_starts(scope, row)
        arguments = {
            "result": parked,
            "depth": depth,
            "left_stride": memory.scalar(left.depth_stride, scope),
            "right": memory.pointer(right.buffer, start),
            "right_stride": memory.scalar(right.depth_stride, scope),
            "columns": self._math("sub", memory.scalar(self.columns, scope), column),
            "ahead": memory.pointer(right.buffer, ahead),
            "ahead_stride": str(ahead_stride),
        }
        if memory.checked:
            width = arguments["columns"] if routine.masked else tile.columns
            last = self._math(
                "add", start, self._math("sub", self._math("min", width, tile.columns), 1)
            )
            self._check_ends(left, rows, depth, scope)
            self._check_ends(right, [start, last], depth, scope)
        typed = [(kind, arguments[name]) for name, kind in PARAMETERS.items()]
        pointers = [("ptr", memory.pointer(left.buffer, offset)) for offset in rows]

        def call(routine: TileRoutine) -> None:
            declarations = self.function.declarations
            if routine.name not in declarations:
                declarations[routine.name] = routine.text(declarations)
            self.function.call("void", routine.name, *typed, *pointers[: routine.tile.rows])

        # In a product that is large enough to repay a second routine, the last tile is cut short.
        left_over = self.rows % tile.rows if isinstance(self.rows, int) else 0
        if not left_over or not self.nest.kernel.parallel:
            call(routine)
            return
        last_tile = memory.scalar(self.row_tiles - 1, scope)
        with self.function.when(self._math("ne", row_tile, last_tile)):
            call(routine)
        with self.function.when(self._math("eq", row_tile, last_tile)):
            call(replace(routine, tile=replace(tile, rows=left_over)))

    def _check_ends(self, matrix: Matrix, starts: list[str], depth: str, scope: Scope) -> None:
        """The routine steps evenly, so what lies between its first and last reads is in range."""
        one, stride = self.nest.one, self.memory.scalar(matrix.depth_stride, scope)
        distance = self._math("mul", self._math("sub", depth, 1), stride)
        reads = self._math("lt", 0, depth)
        for start in starts:
            for offset in (start, self._math("add", start, distance)):
                self.memory.check_run(matrix.buffer, offset, one, reads)

    def _prefetching(self, start: str, depth: str, row_tile: str) -> tuple[str, int]:
        """Weights come from main memory. Each tile of this panel fetches a share of the next."""
        tiles = self.row_tiles if isinstance(self.row_tiles, int) else 4
        share = min(-(-self.product.panel // tiles), 64 // self.product.dtype.bytes)
        turn = self.function.emit(f"urem i64 {row_tile}, {tiles}")
        skipped = self._math("add", self._math("mul", turn, share), self.product.panel)
        return self._math("add", start, self._math("mul", skipped, depth)), share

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
