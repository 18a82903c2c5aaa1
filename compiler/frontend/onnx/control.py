"""ONNX's control flow and sequences. Both are resolved while compiling, under guards and pins."""

import itertools
from typing import Any

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.node import RULES, Node, imports
from compiler.ir.dtypes import BOOL, I64
from compiler.ir.value import Value, full
from compiler.lowering import movement, views

_MOST_ITERATIONS = 256


@imports("If")
def _if(node: Node, condition: Value) -> tuple[Any, ...]:
    branch = node.get("then_branch" if node.number(condition) else "else_branch")
    return tuple(node.run_graph(branch, []))


def _stacked(rows: list[list[Value]], dims: list[int] | None = None) -> list[Value]:
    if not rows:
        raise UnsupportedError("a loop that never runs")
    columns = zip(*rows, strict=True)
    return list(map(movement.stack, columns, dims or itertools.repeat(0)))


def _limit(iterations: int) -> None:
    if iterations > _MOST_ITERATIONS:
        raise UnsupportedError(f"a loop of more than {_MOST_ITERATIONS} iterations")


@imports("Loop")
def _loop(node: Node, trips: Value | None, going: Value | None, *first: Any) -> tuple[Any, ...]:
    """Unrolls the loop."""
    most, state = node.number(trips), list(first)
    rows: list[list[Value]] = []
    while (most is None or len(rows) < most) and node.number(going, True):
        _limit(len(rows) + 1)
        given = [full((), len(rows), I64), full((), True, BOOL), *state]
        again, *results = node.run_graph(node.get("body"), given)
        going = None if going is None else again
        state = results[: len(state)]
        rows.append(results[len(state) :])
    return *state, *(_stacked(rows) if node.output_count > len(state) else ())


@imports("Scan")
def _scan(node: Node, *inputs: Value) -> tuple[Value, ...]:
    if node.opset < 9:
        raise UnsupportedError("the batches of opset 8")
    count = node.get("num_scan_inputs")
    state, slices = list(inputs[:-count]), []
    dims, backwards = (node.get(f"scan_input_{k}") or [0] * count for k in ("axes", "directions"))
    for x, dim, reverse in zip(inputs[-count:], dims, backwards, strict=True):
        _limit(int(x.shape[dim]))
        slices.append(views.unbind(movement.flip(x, [dim] * reverse), dim))
    rows = []
    for step in zip(*slices, strict=True):
        results = node.run_graph(node.get("body"), [*state, *step])
        state = results[: len(state)]
        rows.append(results[len(state) :])
    gathered = _stacked(rows, node.get("scan_output_axes"))
    dims, backwards = (
        node.get(f"scan_output_{k}") or [0] * len(gathered) for k in ("axes", "directions")
    )
    flips = zip(gathered, dims, backwards, strict=True)
    return *state, *(movement.flip(x, [dim] * reverse) for x, dim, reverse in flips)


@imports("SequenceMap")
def _sequence_map(node: Node, *inputs: list[Value] | Value) -> tuple[list[Value], ...]:
    columns = [x if isinstance(x, list) else itertools.repeat(x) for x in inputs]
    rows = [node.run_graph(node.get("body"), step) for step in zip(*columns, strict=False)]
    return tuple([row[output] for row in rows] for output in range(node.output_count))


@imports("SplitToSequence")
def _split_to_sequence(node: Node, x: Value, lengths: Value | None = None) -> list[Value]:
    dim = node.axis(x, 0)
    if lengths is None:
        return views.split(x, 1, dim) if node.get("keepdims", 1) else views.unbind(x, dim)
    return views.split(x, node.listed(lengths) if lengths.rank else node.number(lengths), dim)


@imports("SequenceInsert")
def _insert(node: Node, items: list[Value], x: Value, at: Value | None = None) -> list[Value]:
    position = node.number(at, len(items))
    return [*items[:position], x, *items[position:]]


@imports("ConcatFromSequence")
def _concat_from_sequence(node: Node, items: list[Value]) -> Value:
    return (movement.stack if node.get("new_axis") else movement.cat)(items, node.get("axis"))


RULES.update(
    SequenceEmpty=lambda node: [],
    SequenceConstruct=lambda node, *xs: list(xs),
    SequenceAt=lambda node, items, at: items[node.number(at)],
    SequenceLength=lambda node, items: full((), len(items), I64),
)
