"""Decides which values get a buffer, and which are computed inside the kernels that use them.

Values are visited from the outputs back. By the time a value is reached, every place that needs it
is known as a *use*: a kernel, and the position at which that kernel reads the value. If computing
the value at its uses repeats little work, it is fused, and its operands inherit the uses.
Otherwise it gets a buffer and kernels of its own.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from compiler.ir import sizes
from compiler.ir.graph import STORED, Graph, strides_of
from compiler.ir.layout import replaced
from compiler.ir.sizes import Atom, Shape, Size
from compiler.ir.value import ELEMENTWISE, Value, axes, compose
from compiler.options import Options

# A fused chain is built by recursion, and LLVM's time grows faster than a function's length.
_DEEPEST_CHAIN = 120
# A layer norm reads its input in four loops.
_MOST_USES = 4
# Below this many evaluations, a kernel more costs more than the work that it would save.
_NEGLIGIBLE_WORK = 4096
_OWN_KERNELS = frozenset(["copy", "precompute", "concat", "scatter", "scan", "argsort"])
_CHEAP = frozenset(["cast", "bitcast", "not", "neg", "abs", "where", "and", "or", "xor"]) | {
    *("add", "sub", "mul", "max", "min", "eq", "ne", "lt", "le")
}


def atoms(index: Iterable[Size]) -> tuple[Atom, ...]:
    return tuple(atom for i in index if (atom := sizes.atom_of(i)) is not None)


@dataclass(eq=False)
class Draft:
    """A kernel whose contents are being chosen. It stores `source[position]` in `target`."""

    target: Value
    source: Value
    loops: tuple[Atom, ...]
    position: Shape
    destination: Shape
    combine: str | None = None
    scan: str | None = None
    ordered: bool = False  # Two iterations may store to one place.
    product: Value | None = None
    has_reduction: bool = False
    # How often the body of each variable's loop runs, by estimate.
    trips: dict[Atom, int] = field(default_factory=dict)
    # The variables that stand for the elements of index tensors.
    lookups: dict[Atom, tuple[Value, Shape]] = field(default_factory=dict)
    # For each value computed here, by position: the positions of its operands.
    fused: dict[tuple[Value, Shape], list[Shape]] = field(default_factory=dict)

    def evaluations(self, position: Shape) -> int:
        """How often a step that depends on `position` runs."""
        leaves = [leaf for i in position for leaf in sizes.leaves_of(i)]
        return max([self.trips.get(leaf, 1) for leaf in leaves], default=1)

    def with_lookups(
        self, index: Sequence[Size | None], shape: Shape, tensors: Sequence[Value], at: Shape
    ) -> Shape:
        """`index` into `shape`, with a new variable for each entry that a tensor supplies."""
        remaining = iter(tensors)
        filled: list[Size] = []
        for entry, size in zip(index, shape, strict=True):
            if entry is None:
                tensor, entry = next(remaining), sizes.variable(f"d{len(self.trips)}", size)
                for var in atoms([entry]):
                    self.lookups[var] = tensor, at
                    self.trips[var] = self.evaluations(_through_view(tensor, at)[1])
            filled.append(entry)
        return tuple(filled)


def _through_view(value: Value, position: Shape) -> tuple[Value, Shape]:
    if value.op == "view":
        return value.operands[0], compose(value.attr, value.shape, position)
    return value, position


def matrix_in_memory(operand: Value, is_left: bool) -> tuple[Value, Size]:
    """The buffer that a product reads for `operand`, and the offset of `axes(operand.shape)`.

    The tiled kernel steps evenly along the depth and loads the right operand's columns as vectors.
    A view that allows both is read in place. Any other operand is stored first.
    """
    position = axes(operand.shape)
    source, index = _through_view(operand, position)
    offset = sizes.offset_of(index, strides_of(source))
    depth, column = (position[-1], 0) if is_left else position[-2:]
    strides = [sizes.stride_along(offset, var) for var in atoms([depth])]
    if None not in strides and all(sizes.stride_along(offset, v) == 1 for v in atoms([column])):
        return source, offset
    return operand, sizes.offset_of(position, sizes.contiguous_strides(operand.shape))


def _possible_epilogues(values: Sequence[Value]) -> set[Value]:
    """The values that follow elementwise from a matrix product, and from no reduction."""
    found = {value for value in values if value.op == "matmul"}
    reduced: set[Value] = set()
    for value in values if found else ():
        follows = value.op in ELEMENTWISE or value.op == "view"
        if value.op == "reduce" or (follows and not reduced.isdisjoint(value.operands)):
            reduced.add(value)
        elif follows and not found.isdisjoint(value.operands):
            found.add(value)
    return found


class Fusion:
    def __init__(self, graph: Graph, options: Options, given: Collection[Value]) -> None:
        """`given` holds the computed values that are in memory already."""
        self.graph, self.options, self.given = graph, options, given
        self.uses: dict[Value, dict[tuple[Draft, Shape], int]] = {}
        self.needs_buffer: set[Value] = set()
        self.drafts: dict[Value, list[Draft]] = {}
        self.epilogues: set[Value] = set()

    def run(self, values: Sequence[Value], results: Iterable[Value]) -> None:
        self.needs_buffer.update(results)
        self.epilogues = _possible_epilogues(values)
        for value in reversed(values):
            if value.op in STORED or value in self.given:
                continue
            uses = self.uses.pop(value, {})
            if value.op in ("check", "measure"):
                self.needs_buffer.add(value.operands[0])
            elif value in self.needs_buffer or (uses and not self._fuses(value, uses)):
                self.drafts[value] = self._kernels_for(value)
            else:
                for (draft, position), depth in uses.items():
                    self._place(value, draft, position, depth)

    def _fuses(self, value: Value, uses: dict[tuple[Draft, Shape], int]) -> bool:
        if value.op in ("view", "full", "index"):
            return True
        if value.op in _OWN_KERNELS or max(uses.values()) > _DEEPEST_CHAIN:
            return False
        draft, position = next(iter(uses))
        if value.op == "matmul":
            return len(uses) == 1 and self._is_epilogue(draft, value, position)
        work = max(d.evaluations(p) for d, p in uses)
        repeats = work > self.graph.estimate(value.numel)
        if value.op == "reduce":
            fits = len(uses) == 1 and not repeats and draft.product is None
            return fits and self.options.runs("fuse_reductions")
        if not self.options.runs("fuse_elementwise") or len(uses) > _MOST_USES:
            return False
        if len(uses) > 1 and value in self.epilogues:
            return False
        if any(other is not draft for other, _ in uses):
            return value.op == "cast" and value.operands[0].op in (*STORED, "index")
        return not repeats or value.op in _CHEAP or work <= _NEGLIGIBLE_WORK

    def _is_epilogue(self, draft: Draft, product: Value, position: Shape) -> bool:
        """Whether `draft` reads each element of `product` once, in the order of memory."""
        if draft.product is not None or draft.has_reduction or draft.scan or draft.ordered:
            return False
        source = draft.source
        return (
            self.options.runs("fuse_epilogues")
            and source.numel == product.numel
            and sizes.offset_of(position, strides_of(product))
            == sizes.offset_of(draft.position, sizes.contiguous_strides(source.shape))
        )

    def _use(self, value: Value, draft: Draft, position: Shape, depth: int) -> None:
        uses = self.uses.setdefault(value, {})
        uses[draft, position] = max(depth, uses.get((draft, position), 0))

    def _place(self, value: Value, draft: Draft, position: Shape, depth: int) -> None:
        """Computes `value[position]` inside `draft`."""
        op, operands = value.op, value.operands
        if op in ELEMENTWISE:
            positions = [position] * len(operands)
        elif op == "view":
            positions = [compose(value.attr, value.shape, position)]
        elif op == "gather":
            index = [
                i if i is None else compose((i,), value.shape, position)[0] for i in value.attr
            ]
            at = draft.with_lookups(index, operands[0].shape, operands[1:], position)
            positions = [at] + [position] * (len(operands) - 1)
        elif op == "reduce":
            positions = [self._reduction_position(value, draft, position)]
        else:
            positions = []
            if op == "matmul":
                self._place_product(value, draft)
        draft.fused[value, position] = positions
        for operand, at in zip(operands, positions, strict=False):
            self._use(operand, draft, at, depth + 1)

    def _reduction_position(self, value: Value, draft: Draft, position: Shape) -> Shape:
        draft.has_reduction = True
        trips = draft.evaluations(position)
        for dim in value.attr[1]:
            extent = value.operands[0].shape[dim]
            var = sizes.variable(f"r{len(draft.trips)}", extent)
            trips *= self.graph.estimate(extent)
            draft.trips[atoms([var])[0]] = trips
            position = replaced(position, dim, var)
        return position

    def _place_product(self, value: Value, draft: Draft) -> None:
        draft.product = value
        for operand, is_left in zip(value.operands, (True, False), strict=True):
            self.needs_buffer.add(matrix_in_memory(operand, is_left)[0])

    def _draft(self, target: Value, source: Value, order: Sequence[int] | None = None) -> Draft:
        position = axes(source.shape)
        loops = atoms(position if order is None else [position[dim] for dim in order])
        draft = Draft(target, source, loops, position, position)
        trips = 1
        for var in loops:
            draft.trips[var] = trips = trips * self.graph.estimate(var.extent)
        if source is target:
            self._place(source, draft, position, 0)
        else:
            self._use(source, draft, position, 0)
        return draft

    def _kernels_for(self, value: Value) -> list[Draft]:
        if 0 in value.shape:
            return []
        if value.op == "argsort":
            self.needs_buffer.add(value.operands[0])
            return []
        if value.op in ("copy", "precompute"):
            return [self._draft(value, value.operands[0])]
        if value.op == "scan":
            combine, dim = value.attr
            order = [d for d in range(value.rank) if d != dim] + [dim]
            draft = self._draft(value, value.operands[0], order)
            draft.scan = combine
            return [draft]
        if value.op == "concat":
            drafts = [self._draft(value, piece) for piece in value.operands]
            start: Size = 0
            for draft in drafts:
                at = draft.position
                draft.destination = replaced(at, value.attr, at[value.attr] + start)
                start = start + draft.source.shape[value.attr]
            return drafts
        if value.op == "scatter":
            base, source, *tensors = value.operands
            fill, write = self._draft(value, base), self._draft(value, source)
            index, write.combine = value.attr
            write.ordered = True
            write.destination = write.with_lookups(index, value.shape, tensors, write.position)
            for tensor in tensors:
                self._use(tensor, write, write.position, 0)
            return [fill, write]
        return [self._draft(value, value)]
