"""Writes out a draft's fused values as the steps of a kernel."""

from compiler.ir import sizes
from compiler.ir.dtypes import I64
from compiler.ir.graph import strides_of
from compiler.ir.layout import reshape_index
from compiler.ir.sizes import Atom, Shape, Size
from compiler.ir.value import Value, axes, compose
from compiler.kernels.fusion import Draft, atoms, matrix_in_memory
from compiler.kernels.kernel import Buffer, Kernel, Matrix, Product, Step


def span_of(value: Value) -> Size:
    strides = strides_of(value)
    if strides == sizes.contiguous_strides(value.shape):
        return value.numel
    return 1 + sizes.total((n - 1) * s for n, s in zip(value.shape, strides, strict=True))


class _Builder:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.buffers = {draft.target: 0}
        self.steps: dict[Step, int] = {}
        self.built: dict[tuple[Value, Shape], int] = {}

    def add(self, step: Step) -> int:
        return self.steps.setdefault(step, len(self.steps))

    def buffer(self, value: Value) -> int:
        return self.buffers.setdefault(value, len(self.buffers))

    def binds(self, at: Size) -> tuple[int, ...]:
        lookups = self.draft.lookups
        needed = sorted(sizes.leaves_of(at).intersection(lookups))
        return tuple(self.add(Step("bind", I64, (self.element(*lookups[v]),), v)) for v in needed)

    def element(self, value: Value, position: Shape) -> int:
        key = value, position
        if key not in self.built:
            self.built[key] = self._compute(value, position)
        return self.built[key]

    def _compute(self, value: Value, position: Shape) -> int:
        op, dtype = value.op, value.dtype
        if op == "full":
            number = value.attr if dtype.is_float else int(value.attr)
            return self.add(Step("const", dtype, attr=repr(number)))
        if op == "index":
            (at,) = compose((value.attr,), value.shape, position)
            return self.add(Step("index", dtype, self.binds(at), at=at))
        positions = self.draft.fused.get((value, position))
        if positions is None:
            at = sizes.offset_of(position, strides_of(value))
            return self.add(Step("load", dtype, self.binds(at), self.buffer(value), at))
        if op in ("view", "gather"):
            return self.element(value.operands[0], positions[0])
        if op == "matmul":
            return self.add(Step("product", dtype))
        args = tuple([self.element(x, at) for x, at in zip(value.operands, positions, strict=True)])
        if op == "reduce":
            combine, dims = value.attr
            return self.add(Step(op, dtype, args, (combine, atoms(positions[0][d] for d in dims))))
        return self.add(Step(op, dtype, args))

    def matrix(self, operand: Value, is_left: bool, position: Shape) -> Matrix:
        """`position` is where the product starts to read `operand`."""
        buffer, offset = matrix_in_memory(operand, is_left)
        depth = atoms([axes(operand.shape)[-1 if is_left else -2]])
        stride = sizes.stride_along(offset, depth[0]) if depth else 0
        assert stride is not None
        return Matrix(self.buffer(buffer), compose((offset,), operand.shape, position)[0], stride)

    def product(self, value: Value) -> Product:
        left, right = value.operands
        *batch, row, column = axes(value.shape)
        return Product(
            dtype=value.dtype,
            batch=atoms(batch),
            row=sizes.atom_of(row),
            column=sizes.atom_of(column),
            depth=left.shape[-1],
            left=self.matrix(left, True, (*batch, row, 0)),
            right=self.matrix(right, False, (*batch, *[0] * (right.rank - len(batch)))),
            panel=value.attr,
        )


def build_kernel(draft: Draft) -> tuple[Kernel, tuple[Value, ...]]:
    """The kernel, and the value that each of its buffers holds."""
    builder = _Builder(draft)
    dtype = draft.target.dtype
    result = builder.element(draft.source, draft.position)
    if draft.scan:
        result = builder.add(Step("scan", dtype, (result,), draft.scan))
    at = sizes.offset_of(draft.destination, strides_of(draft.target))
    builder.add(Step("store", dtype, (result, *builder.binds(at)), draft.combine, at))
    steps, loops, product = tuple(builder.steps), draft.loops, None
    if draft.product is not None:
        # The loops become those of the product, whatever shape the epilogue gave its result.
        shape = draft.product.shape
        product, loops = builder.product(draft.product), atoms(axes(shape))
        index = reshape_index(draft.source.shape, shape)
        pairs = zip(draft.position, index, strict=True)
        steps = substituted(steps, {var: new for old, new in pairs for var in atoms([old])})
    values = tuple(builder.buffers)
    buffers = tuple(Buffer(value.dtype, span_of(value)) for value in values)
    return Kernel(buffers, loops, steps, product), values


def substituted(steps: tuple[Step, ...], values: dict[Atom, Size]) -> tuple[Step, ...]:
    return tuple(
        step
        if sizes.leaves_of(step.at).isdisjoint(values)
        else step._replace(at=sizes.offset_of([sizes.substitute(step.at, values)], [1]))
        for step in steps
    )
