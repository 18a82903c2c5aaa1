"""Orders the kernels of a graph, and lets buffers that are never live together share memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from compiler.ir import sizes
from compiler.ir.dtypes import I64
from compiler.ir.graph import STORED, Graph, ordered, rewrite, strides_of
from compiler.ir.primitives import materialize
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Value, axes
from compiler.kernels.build import build_kernel
from compiler.kernels.fusion import Draft, Fusion, atoms, matrix_in_memory
from compiler.kernels.kernel import Kernel, extent_of, format_kernel
from compiler.kernels.loops import reshape_loops
from compiler.options import Options

# Waking a second thread costs about as much as this many vectorised scalar operations.
WORK_PER_THREAD = 100_000


@dataclass(frozen=True)
class Launch:
    kernel: Kernel | str  # A name stands for a routine of the support library.
    buffers: tuple[Value, ...]  # The first is written.
    sizes: Shape
    points: Size  # Nothing is to be done where this is 0.
    tasks: Size  # The length of the range that threads share.
    work: Size  # 0 for a kernel that must run on one thread.


@dataclass(frozen=True)
class Schedule:
    steps: tuple[Launch | Value, ...]  # A value here is an effect.
    results: tuple[Value, ...]
    slots: dict[Value, int]  # Which piece of the workspace holds each temporary.


@dataclass(frozen=True)
class Plan:
    setup: Schedule  # Runs once, and its results are given to `main`.
    main: Schedule

    @property
    def kernels(self) -> list[Kernel]:
        """Each distinct kernel once. The layers of a model share theirs."""
        launches = [s for s in (*self.setup.steps, *self.main.steps) if isinstance(s, Launch)]
        return list(dict.fromkeys(s.kernel for s in launches if isinstance(s.kernel, Kernel)))


def make_plan(graph: Graph, options: Options) -> Plan:
    graph = _with_own_buffers(graph)
    once = [value for value in graph.values if value.op == "precompute"]
    main = _schedule(graph, graph.values, graph.outputs, graph.updates, set(once), options)
    read = {value for step in main.steps for value in _buffers(step)}
    needed = tuple(value for value in once if value in read)
    return Plan(_schedule(graph, ordered(needed), needed, (), (), options), main)


def _with_own_buffers(graph: Graph) -> Graph:
    """Copies what must not be used where it lies: results, and awkwardly strided operands."""

    def contiguous_operands(value: Value, original: Value) -> Value:
        if value.op not in ("matmul", "argsort") or value.operands[-1].op not in STORED:
            return value
        last = value.operands[-1]
        own = sizes.offset_of(axes(last.shape), strides_of(last))
        wanted = sizes.offset_of(axes(last.shape), sizes.contiguous_strides(last.shape))
        if own == (matrix_in_memory(last, False)[1] if value.op == "matmul" else wanted):
            return value
        return value.with_operands((*value.operands[:-1], materialize(last)))

    taken: set[Value] = set()

    def fresh(value: Value) -> Value:
        if value.op in (*STORED, "precompute") or value in taken:
            return materialize(value)
        taken.add(value)
        return value

    graph = rewrite(graph, contiguous_operands)
    outputs = tuple(map(fresh, graph.outputs))
    updates = tuple((target, v if v in taken else fresh(v)) for target, v in graph.updates)
    if (outputs, updates) == (graph.outputs, graph.updates):
        return graph
    return replace(graph, outputs=outputs, updates=updates)


def _schedule(
    graph: Graph,
    values: Sequence[Value],
    results: tuple[Value, ...],
    updates: tuple[tuple[Value, Value], ...],
    given: Collection[Value],
    options: Options,
) -> Schedule:
    fusion = Fusion(graph, options, given)
    fusion.run(values, (*results, *(value for _, value in updates)))
    steps: list[Launch | Value] = []
    for value in values:
        if value.op in ("check", "measure", "random"):
            steps.append(value)
        elif value.op == "argsort" and value in fusion.drafts:
            steps.append(_sort(value))
        else:
            steps += [_launch(draft, options) for draft in fusion.drafts.get(value, ())]
    # Inputs are written last, when nothing needs their old contents any more.
    for target, value in updates:
        if 0 not in value.shape:
            position = axes(value.shape)
            steps.append(
                _launch(Draft(target, value, atoms(position), position, position), options)
            )
    kept = {*results, *given}
    return Schedule(tuple(steps), results, _assign_slots(graph, steps, kept, options))


def _sort(value: Value) -> Launch:
    scratch = Value("scratch", (), value.shape, I64)
    rows, length = sizes.product(value.shape[:-1]), value.shape[-1]
    buffers = (value, value.operands[0], scratch)
    return Launch("argsort", buffers, (length,), value.numel, rows, value.numel * 200)


def _launch(draft: Draft, options: Options) -> Launch:
    kernel, buffers = build_kernel(draft)
    if options.runs("reshape_loops"):
        kernel = reshape_loops(kernel)
    tasks: Size = kernel.loops[0].extent if kernel.loops else 1
    if product := kernel.product:
        rows, columns = extent_of(product.row), extent_of(product.column)
        tile = options.machine.tile(product.dtype, rows, columns)
        tiles = ((rows + tile.rows - 1) // tile.rows, (columns + tile.columns - 1) // tile.columns)
        tasks = sizes.product((*(var.extent for var in product.batch), *tiles))
    independent = not draft.ordered or (not draft.lookups and draft.combine is None)
    is_small = isinstance(kernel.work, int) and kernel.work < 2 * WORK_PER_THREAD
    work: Size = 0
    if independent and len(kernel.loops) > bool(draft.scan) and not is_small:
        work, kernel = kernel.work, replace(kernel, parallel=True)
    symbols = tuple(map(sizes.lift, kernel.symbols))
    return Launch(kernel, buffers, symbols, kernel.points, tasks, work)


def _buffers(step: Launch | Value) -> tuple[Value, ...]:
    return step.buffers if isinstance(step, Launch) else step.operands


def _assign_slots(
    graph: Graph, steps: Sequence[Launch | Value], kept: set[Value], options: Options
) -> dict[Value, int]:
    last_use = {value: number for number, step in enumerate(steps) for value in _buffers(step)}
    slots: dict[Value, int] = {}
    capacities: list[int] = []
    free: list[int] = []
    for number, step in enumerate(steps):
        temporaries = [v for v in _buffers(step) if v.op not in STORED and v not in kept]
        for value in temporaries:
            if value in slots:
                continue
            needed = graph.estimate(value.numel) * value.dtype.bytes
            if not free:
                free.append(len(capacities))
                capacities.append(0)
            slot = min(free, key=lambda s: (capacities[s] < needed, abs(capacities[s] - needed)))
            free.remove(slot)
            slots[value], capacities[slot] = slot, max(capacities[slot], needed)
        if options.runs("reuse_buffers"):
            free += [slots[value] for value in temporaries if last_use[value] == number]
    return slots


def format_plan(plan: Plan) -> str:
    numbers = {kernel: number for number, kernel in enumerate(plan.kernels)}
    lines = []
    for kernel, number in numbers.items():
        buffers = ", ".join(f"b{i}: {b.dtype}[{b.span}]" for i, b in enumerate(kernel.buffers))
        lines += [f"kernel{number}({buffers})", *("  " + s for s in format_kernel(kernel)), ""]
    for title, schedule in (("while compiling:", plan.setup), ("on each call:", plan.main)):
        names = {value: f"temporary{slot}" for value, slot in schedule.slots.items()}
        names |= {value: f"folded{i}" for i, value in enumerate(plan.setup.results)}
        names |= {value: f"output{i}" for i, value in enumerate(plan.main.results)}
        lines += [title] if schedule.steps else []
        for step in schedule.steps:
            args = ", ".join(names.get(v) or v.attr.name for v in _buffers(step))
            if isinstance(step, Value):
                lines.append(f"  {step.op}({args})")
            elif isinstance(step.kernel, str):
                lines.append(f"  {step.kernel}({args})")
            else:
                lines.append(f"  kernel{numbers[step.kernel]}({args})")
    return "\n".join(lines)
