"""`If`, `Loop` and `Scan`. A body is drawn like any other nodes, and then moved into its node."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import onnx
import torch
from onnx import helper

from corpus.onnx import nodes
from corpus.onnx.arrays import CODES
from corpus.program import Ref
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.elementwise import cast_to
from fuzz.generator.onnx.style import least
from fuzz.generator.onnx.table import COMMON, CORE, op

# The oracle sees a body as one op, so it holds nothing that jumps or magnifies rounding.
_STEPS = ("Add", "Neg", "Mul", "Relu", "Abs", "Max", "Min", "Sub", "Identity", "Tanh", "Clip")
_MOVES = ("Transpose", "Slice", "Concat", "Gather", "ReduceMax", "If")
_MILD = Domain(-10, 10)


def _name(ref: Ref) -> str:
    return ref.name if ref.item is None else f"{ref.name}_{ref.item}"


def _declared(value: Value, *, is_sized: bool) -> onnx.ValueInfoProto:
    shape = [size if is_sized and isinstance(size, int) else None for size in value.shape]
    return helper.make_tensor_value_info(_name(value.ref), CODES[value.dtype], shape)


def _body(
    g: Draw, given: Sequence[Sequence[torch.Tensor]], draw: Callable[..., Sequence[Value]]
) -> onnx.GraphProto:
    """`draw` gets the body's inputs, which hold `given` as in a first pass, and gives outputs."""
    graph = g.graph
    first, visible, room = len(graph.calls), len(graph.data), graph.room
    inputs = [graph.define(Ref(graph.name("i")), held) for held in given]
    graph.room = math.inf
    try:
        outputs = draw(*inputs)
    finally:
        graph.room = room
    calls = graph.calls[first:]
    del graph.calls[first:], graph.data[visible:]
    require({each.ref.name for each in outputs} <= {call.name for call in calls})
    return helper.make_graph(
        [nodes.to_node(call, call.name, _name) for call in calls],
        "body",
        [_declared(each, is_sized=True) for each in inputs],
        [_declared(each, is_sized=not g.style.symbols) for each in outputs],
    )


def _add(
    g: Draw, operator: str, operands: Sequence[Value | None], outputs: int, **attributes: object
) -> Value:
    graph, name = g.graph, g.graph.name("v")
    given = [_name(each.ref) if each else "" for each in operands]
    node = helper.make_node(operator, given, [f"{name}_{at}" for at in range(outputs)])
    node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
    inner = {defined for each in nodes.inner_nodes(node) for defined in each.output} | {
        each.name for held in node.attribute for each in held.g.input
    }
    outer = {_name(ref): ref for ref in graph.values if _name(ref) not in inner}
    results = graph.add(nodes.to_call(node, name, outer, {"": g.style.opset}))
    graph.data += results[::-1]
    return results[0]


def _steps(g: Draw, x: Value, names: Sequence[str] = _STEPS) -> Value:
    for _ in range(g.integer(1, 2)):
        x = g.then(x, g.pick(names))
    return x


def _alike(value: Value, other: Value) -> Value:
    require((value.shape, value.dtype) == (other.shape, other.dtype))
    return value


@op("If", CORE, feature="control-flow")
def branch(g: Draw, name: str) -> Value:
    x = g.operand("Identity", kinds="fi", domain=_MILD)
    ends: list[Value] = []

    def arm() -> list[Value]:
        ends.append(_steps(g, x, _STEPS + _MOVES * g.chance(0.3)))
        require((ends[-1].rank, ends[-1].dtype) == (ends[0].rank, ends[0].dtype))
        return ends[-1:]

    arms = {"then_branch": _body(g, (), arm), "else_branch": _body(g, (), arm)}
    if x.rank and g.chance(0.25):  # as exporters write `if x.shape[0] > 3`
        size = g.node("Gather", g.node("Shape", x), g.axis(x.rank))
        condition = g.node("Greater", size, g.constant(g.integer(1, 5)))
    else:
        condition = g.constant(g.chance(0.5), torch.bool, 0.6)
    return _add(g, name, [condition], 1, **arms)


@op("Loop", CORE, feature="control-flow")
def loop(g: Draw, name: str) -> Value:
    x = g.operand("Identity", (1, 2, 3, 0), kinds="fi", domain=_MILD, filled=True)
    require(x.dtype.itemsize > 1)  # later passes are not checked for overflow
    trips = g.pick((2, 3, 1, 0))
    # The evaluator stacks the passes' results rightly only if they are vectors.
    stacks, stops = trips and x.rank == 1 and g.chance(0.7), g.chance(0.3)

    def body(count: Value, going: Value, carried: Value) -> list[Value]:
        result = _steps(g, carried)
        if g.chance(0.35):
            result = g.node("Add", result, cast_to(g, count, x.dtype))
        if stops:
            going = g.node("Less", count, g.constant(g.integer(0, 2)))
        else:
            going = g.node("Identity", going)
        stacked = [g.node(g.pick(("Identity", "Abs")), g.pick((result, carried)))] if stacks else []
        return [going, _alike(result, x), *stacked]

    first = [[torch.tensor(each)] * g.style.bindings for each in (0, True)]
    drawn = _body(g, [*first, x.held], body)
    going = g.constant(bool(stacks) or not g.chance(0.1), torch.bool, 0.3)
    return _add(g, name, [g.constant(trips, fed=0.3), going, x], 2 if stacks else 1, body=drawn)


@op("Scan", COMMON, feature="control-flow")
def scan(g: Draw, name: str) -> Value:
    x = g.operand("Identity", SOME_RANK[:3], kinds="fi", domain=_MILD, filled=True)
    require(x.dtype.itemsize > 1 and least(x.shape[0]) <= 5)
    start = g.other(x.shape[1:], x.dtype, _MILD)

    def body(state: Value, row: Value) -> list[Value]:
        state = g.node(g.pick(("Add", "Max", "Sub")), state, row)
        return [state, _alike(g.then(state, g.pick(_STEPS)), start)]

    drawn = _body(g, [start.held, [each[0] for each in x.held]], body)
    return _add(g, name, [start, x], 2, body=drawn, num_scan_inputs=1)
