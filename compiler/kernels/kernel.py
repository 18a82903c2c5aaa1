"""The kernel IR: a nest of loops around a list of scalar steps that ends in one store.

A step does not say which loop it belongs to. It runs in the outermost loop that binds all the
variables it depends on, which is what lets a row's maximum and sum sit inside a softmax kernel.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from compiler.ir import sizes
from compiler.ir.dtypes import DType
from compiler.ir.sizes import Atom, Size


class Step(NamedTuple):
    """One of the elementwise primitives, or:

    const    attr: the number's text
    index    the value of `at`
    load     attr: a buffer, read at offset `at`
    bind     attr: a variable, which later offsets use; it is args[0], clamped into its extent
    reduce   attr: (combine, variables); args[0] over all values of the variables
    scan     attr: combine; the running combination of args[0] along the innermost loop
    product  the element of the kernel's matrix product
    store    attr: combine or None; args[0] goes to buffer 0 at offset `at`

    Steps with an offset list the `bind` steps that it needs as their last args.
    """

    op: str
    dtype: DType
    args: tuple[int, ...] = ()
    attr: Any = None
    at: Size = 0


class Buffer(NamedTuple):
    dtype: DType
    span: Size  # One more than the largest valid offset.


class Matrix(NamedTuple):
    """An operand of a product. The right one has its columns side by side in memory."""

    buffer: int
    start: Size  # Of a row on the left, of the whole matrix on the right.
    depth_stride: Size


class Product(NamedTuple):
    dtype: DType
    batch: tuple[Atom, ...]
    row: Atom | None  # None stands for an extent of 1.
    column: Atom | None
    depth: Size
    left: Matrix
    right: Matrix
    panel: int  # The width of the right operand's panels, or 0 if it is not packed.


def extent_of(var: Atom | None) -> Size:
    return 1 if var is None else var.extent


@dataclass(frozen=True)
class Kernel:
    buffers: tuple[Buffer, ...]
    loops: tuple[Atom, ...]
    steps: tuple[Step, ...]
    product: Product | None = None
    parallel: bool = False  # Whether the caller chooses the range of the outermost loop.

    @cached_property
    def variables(self) -> list[frozenset[Atom]]:
        """For each step, the loop variables that it depends on."""
        found: list[frozenset[Atom]] = []
        bound = {step.attr for step in self.steps if step.op == "bind"}
        for step in self.steps:
            own = frozenset(v for v in sizes.leaves_of(step.at) if v.varies and v not in bound)
            own = own.union(*[found[arg] for arg in step.args])
            if step.op == "reduce":
                own = own.difference(step.attr[1])
            elif step.op in ("store", "scan", "product"):
                own = own.union(self.loops)
            found.append(own)
        return found

    @cached_property
    def symbols(self) -> tuple[Atom, ...]:
        """The sizes that the kernel takes as arguments, after its buffers."""
        used = [buffer.span for buffer in self.buffers] + [var.extent for var in self.loops]
        for step in self.steps:
            used.append(step.at)
            if step.op in ("reduce", "bind"):
                used += [v.extent for v in (step.attr[1] if step.op == "reduce" else [step.attr])]
        if self.product:
            used += [self.product.depth, *self.product.left[1:], *self.product.right[1:]]
        return tuple(sorted({x for size in used for x in sizes.leaves_of(size) if not x.varies}))

    @cached_property
    def points(self) -> Size:
        return sizes.product(var.extent for var in self.loops)

    @cached_property
    def work(self) -> Size:
        """A rough count of scalar operations, to decide whether threads pay."""
        extents = {var: var.extent for var in self.loops}
        for step in self.steps:
            if step.op == "reduce":
                extents.update({var: var.extent for var in step.attr[1]})
        counts: dict[frozenset[Atom], int] = {}
        for variables in self.variables:
            counts[variables] = counts.get(variables, 0) + 1
        work = sizes.total(
            count * sizes.product(extents[var] for var in variables)
            for variables, count in counts.items()
        )
        return work + self.points * (self.product.depth // 2) if self.product else work


def _ranges(variables: tuple[Atom, ...]) -> str:
    return ", ".join(f"{var.name} < {var.extent}" for var in variables)


def format_kernel(kernel: Kernel) -> list[str]:
    loops = f"for {_ranges(kernel.loops)}" if kernel.loops else "once"
    lines = [("parallel " if kernel.parallel else "") + loops + ":"]
    for number, step in enumerate(kernel.steps):
        args = ", ".join(f"v{arg}" for arg in step.args)
        if step.op == "store":
            lines.append(f"  b0[{step.at}] {step.attr or ''}= v{step.args[0]}")
            continue
        if step.op in ("const", "index"):
            text = step.attr or repr(step.at)
        elif step.op == "load":
            text = f"b{step.attr}[{step.at}]"
        elif step.op == "bind":
            text = f"{args} as {_ranges((step.attr,))}"
        elif step.op == "reduce":
            text = f"reduce.{step.attr[0]} {args} for {_ranges(step.attr[1])}"
        elif step.op == "product" and (product := kernel.product):
            left, right = (
                f"b{m.buffer}[{m.start} + k * {m.depth_stride}"
                for m in (product.left, product.right)
            )
            column = product.column.name if product.column else "0"
            where = f"{column} in panels of {product.panel}" if product.panel else column
            text = f"tiled sum of {left}] * {right} + {where}] for k < {product.depth}"
        else:
            text = f"{step.op}{'.' + step.attr if step.attr else ''} {args}"
        lines.append(f"  v{number}: {step.dtype} = {text}")
    return lines
