"""Index arithmetic and memory access, at one point of a loop nest."""

from __future__ import annotations

from dataclasses import dataclass, replace

from compiler.codegen.arithmetic import MEMORY, Arithmetic
from compiler.codegen.function import Function
from compiler.ir import sizes
from compiler.ir.dtypes import BOOL, I64, DType
from compiler.ir.sizes import Atom, Size
from compiler.kernels.kernel import Kernel


@dataclass
class Scope:
    """What has been computed so far, and is visible in the block being written."""

    scalars: dict[Size | Atom, str]  # A vectorised variable appears with its first lane's value.
    vectors: dict[Size | Atom, str]  # Offsets, and `bind` variables, that differ between lanes.
    steps: dict[int, str]
    lane: Atom | None = None  # The loop variable that runs across the lanes.
    lanes: int = 1
    mask: str | None = None

    def inside(self, var: Atom | None, counter: str) -> Scope:
        scalars = dict(self.scalars)
        if var is not None:
            scalars[var] = counter
        return replace(self, scalars=scalars, vectors=dict(self.vectors), steps=dict(self.steps))

    def differs_by_lane(self, size: Size) -> bool:
        leaves = sizes.leaves_of(size)
        return self.lane in leaves or not leaves.isdisjoint(self.vectors)

    def lane_stride(self, size: Size) -> Size | None:
        """How far apart neighbouring lanes are, or None if they are not evenly spaced."""
        if self.lane is None:
            return 0
        if not sizes.leaves_of(size).isdisjoint(self.vectors):
            return None
        return sizes.stride_along(size, self.lane)


def first_lanes(a: Arithmetic, count: str) -> str:
    """A mask of the first `count` lanes."""
    if count[0] != "%":
        return "<" + ", ".join(f"i1 {int(lane < int(count))}" for lane in range(a.lanes)) + ">"
    one = Arithmetic(a.function, 1)
    limited = one.change("trunc", one.apply("min", I64, count, str(a.lanes)), "i64", "i32")
    return a.emit(f"icmp sgt {a.wide('i32')} {a.splat(limited, 'i32')}, {a.lane_numbers('i32')}")


def load_vector(a: Arithmetic, dtype: DType, pointer: str, mask: str | None) -> str:
    """Loads neighbouring elements, one for each lane."""
    kind = a.wide(MEMORY[dtype])
    if mask is None:
        return a.from_memory(a.emit(f"load {kind}, ptr {pointer}, align {dtype.bytes}"), dtype)
    name = f"llvm.masked.load.{a.suffix(MEMORY[dtype])}.p0"
    args = ("i32", str(dtype.bytes)), (a.wide("i1"), mask), (kind, "zeroinitializer")
    return a.from_memory(a.function.call(kind, name, ("ptr", pointer), *args), dtype)


class Addressing:
    def __init__(self, function: Function, kernel: Kernel, checked: bool) -> None:
        """Reads the arguments: buffers, then sizes, then a word for reporting a stray access."""
        self.function, self.kernel, self.checked = function, kernel, checked
        self.one = Arithmetic(function, 1)
        count = len(kernel.buffers)
        self.pointers = [function.emit(f"load ptr, ptr {self._argument(i)}") for i in range(count)]
        self.root = Scope({}, {}, {})
        for i, symbol in enumerate(kernel.symbols, count):
            self.root.scalars[symbol] = function.emit(f"load i64, ptr {self._argument(i)}")
        self.fault = self._argument(count + len(kernel.symbols)) if checked else ""

    def _argument(self, number: int) -> str:
        return self.function.emit(f"getelementptr i64, ptr %args, i64 {number}")

    def scalar(self, size: Size, scope: Scope) -> str:
        """The value of `size` in the first lane."""
        if isinstance(size, int):
            return str(size)
        if size not in scope.scalars:
            scope.scalars[size] = self._polynomial(size, scope, self.one)
        return scope.scalars[size]

    def vector(self, size: Size, scope: Scope) -> str:
        """The value of `size` in every lane."""
        a = Arithmetic(self.function, scope.lanes)
        if not scope.differs_by_lane(size):
            return a.splat(self.scalar(size, scope), "i64")
        if size not in scope.vectors:
            stride = scope.lane_stride(size)
            if isinstance(stride, int):
                first = a.splat(self.scalar(size, scope), "i64")
                scope.vectors[size] = a.apply("add", I64, first, a.lane_numbers("i64", stride))
            else:
                scope.vectors[size] = self._polynomial(size, scope, a)
        return scope.vectors[size]

    def _polynomial(self, size: Size, scope: Scope, a: Arithmetic) -> str:
        result = ""
        for monomial, c in sorted(sizes.terms_of(size).items()):
            factors = [self._atom(atom, scope, a) for atom in monomial]
            term = a.const(c, I64) if c != 1 or not factors else factors.pop()
            for factor in factors:
                term = a.apply("mul", I64, factor, term)
            result = a.apply("add", I64, term, result) if result else term
        return result

    def _atom(self, atom: Atom, scope: Scope, a: Arithmetic) -> str:
        if a.lanes > 1:
            if atom in scope.vectors:
                return scope.vectors[atom]
            if atom == scope.lane or not scope.differs_by_lane(sizes.lift(atom)):
                return self.vector(sizes.lift(atom), scope)
            return self._operation(atom, a, *(self.vector(arg, scope) for arg in atom.args))
        if atom not in scope.scalars:
            scope.scalars[atom] = self._operation(
                atom, a, *(self.scalar(arg, scope) for arg in atom.args)
            )
        return scope.scalars[atom]

    def _operation(self, atom: Atom, a: Arithmetic, x: str, y: str) -> str:
        if atom.kind in ("min", "max"):
            return a.apply(atom.kind, I64, x, y)
        if atom.kind in ("ge", "eq"):
            return a.cast(a.apply("le" if atom.kind == "ge" else "eq", I64, y, x), BOOL, I64)
        if not sizes.never_negative(atom.args[1] - 1):
            y = a.apply("max", I64, y, a.const(1, I64))
        kind = a.type(I64)
        if sizes.never_negative(atom.args[0]):
            return a.emit(f"{'udiv' if atom.kind == 'div' else 'urem'} {kind} {x}, {y}")
        # Floor division: for negative x, x // y == ~(~x // y).
        sign = a.emit(f"ashr {kind} {x}, {a.const(63, I64)}")
        quotient = a.emit(f"udiv {kind} {a.apply('xor', I64, x, sign)}, {y}")
        quotient = a.apply("xor", I64, quotient, sign)
        if atom.kind == "div":
            return quotient
        return a.apply("sub", I64, x, a.apply("mul", I64, quotient, y))

    def pointer(self, buffer: int, offset: str) -> str:
        if offset == "0":
            return self.pointers[buffer]
        kind = MEMORY[self.kernel.buffers[buffer].dtype]
        return self.function.emit(
            f"getelementptr {kind}, ptr {self.pointers[buffer]}, i64 {offset}"
        )

    def _check(self, buffer: int, offsets: str, a: Arithmetic, mask: str | None) -> None:
        span = self.scalar(self.kernel.buffers[buffer].span, self.root.inside(None, ""))
        stray = a.emit(f"icmp uge {a.type(I64)} {offsets}, {a.splat(span, 'i64')}")
        if mask:
            stray = a.apply("and", BOOL, stray, mask)
        if a.lanes > 1:
            stray = a.across_lanes("max", BOOL, stray)
        before = a.emit(f"load i64, ptr {self.fault}")
        after = self.one.select(I64, stray, str(buffer + 1), before)
        self.function.do(f"store i64 {after}, ptr {self.fault}")

    def check_run(self, buffer: int, offset: str, a: Arithmetic, mask: str | None) -> None:
        if self.checked:
            if a.lanes > 1:
                offset = a.apply("add", I64, a.splat(offset, "i64"), a.lane_numbers("i64"))
            self._check(buffer, offset, a, mask)

    def _load_run(self, buffer: int, offset: str, a: Arithmetic, mask: str | None) -> str:
        self.check_run(buffer, offset, a, mask)
        return load_vector(a, self.kernel.buffers[buffer].dtype, self.pointer(buffer, offset), mask)

    def load(self, buffer: int, at: Size, scope: Scope) -> str:
        """A vector if `at` differs between lanes, else a scalar."""
        if not scope.differs_by_lane(at):
            return self._load_run(buffer, self.scalar(at, scope), self.one, None)
        a = Arithmetic(self.function, scope.lanes)
        if scope.lane_stride(at) == 1:
            return self._load_run(buffer, self.scalar(at, scope), a, scope.mask)
        dtype, offsets = self.kernel.buffers[buffer].dtype, self.vector(at, scope)
        if self.checked:
            self._check(buffer, offsets, a, scope.mask)
        stored, base = MEMORY[dtype], self.pointers[buffer]
        pointers = a.emit(f"getelementptr {stored}, ptr {base}, {a.type(I64)} {offsets}")
        raw = self.function.call(
            a.wide(stored),
            f"llvm.masked.gather.{a.suffix(stored)}.{a.suffix('ptr')}",
            (a.wide("ptr"), pointers),
            ("i32", str(dtype.bytes)),
            (a.wide("i1"), scope.mask or a.const(1, BOOL)),
            (a.wide(stored), "zeroinitializer"),
        )
        return a.from_memory(raw, dtype)

    def store(self, value: str, at: Size, scope: Scope) -> None:
        """Stores to the output. Lanes, if there are several, are neighbours."""
        dtype, a = self.kernel.buffers[0].dtype, Arithmetic(self.function, scope.lanes)
        offset = self.scalar(at, scope)
        self.check_run(0, offset, a, scope.mask)
        pointer, kind = self.pointer(0, offset), a.wide(MEMORY[dtype])
        raw = a.to_memory(value, dtype)
        if scope.mask is None:
            self.function.do(f"store {kind} {raw}, ptr {pointer}, align {dtype.bytes}")
        else:
            name = f"llvm.masked.store.{a.suffix(MEMORY[dtype])}.p0"
            args = ("ptr", pointer), ("i32", str(dtype.bytes)), (a.wide("i1"), scope.mask)
            self.function.call("void", name, (kind, raw), *args)
