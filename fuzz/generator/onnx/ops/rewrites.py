"""Neighbours that optimisers merge, cancel, reorder or drop, and those that they must not."""

from __future__ import annotations

from dataclasses import replace

from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.onnx.draw import ANY_RANK, SOME_RANK, Draw, all_of
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.elementwise import cast_to, condition
from fuzz.generator.onnx.ops.fusions import either, number
from fuzz.generator.onnx.ops.shapes import sizes, split_up
from fuzz.generator.onnx.style import least
from fuzz.generator.onnx.table import CORE, TABLE, pattern

_CHAINS = """Relu Clip, Clip Relu, Max Min, Min Max, Neg Relu, Abs Relu, Relu Abs, Exp Log, Log Exp,
    Sqrt Pow, Pow Sqrt, Sqrt Reciprocal, Softmax Log, Softmax ArgMax, Squeeze Unsqueeze,
    Unsqueeze Squeeze, Reshape Transpose Reshape, Flatten Gemm, Reshape MatMul Reshape,
    Concat Slice, Concat Gather, Concat Split, Pad Slice, Slice Pad, Expand Add, Expand ReduceSum,
    Tile Slice, Shape Gather, Shape Slice, Shape ReduceProd, Reshape Shape, Transpose Shape,
    Mul Add, Add Mul, Add Sub, Mul Div, Div Mul, Neg Add, Add Relu, Add Softmax, Mul Softmax,
    Mul ReduceSum, Neg ReduceMax, Mul ReduceMax, Relu MaxPool, Mul MaxPool, Less Not, Greater Not,
    Equal Not, Greater Cast, Cast Add Cast, Cast MatMul Cast, Cast Greater, Floor Cast,
    ReduceSum Div, ReduceMean Squeeze, ReduceSum Unsqueeze, Identity Relu, Dropout Add,
    BatchNormalization Relu, BatchNormalization Mul, BatchNormalization Conv, Unsqueeze Gather,
    Unsqueeze Concat"""
_REPEATED = """Transpose Reshape Slice Cast Clip Transpose Reshape Slice Cast Pad Add Mul Sub Div
    Neg Not Relu LeakyRelu Concat Squeeze Unsqueeze Expand Tile Gather ReduceSum ReduceMean
    ReduceMax Softmax Pow Reciprocal Abs Max Min Flatten MatMul Conv"""
_WITH_AXES = """Add Relu Softmax ReduceSum ReduceMean ReduceMax Concat Slice Pad Split Squeeze
    Unsqueeze Gather ArgMax Tile Mul Where Reshape Flatten Shape Cast Clip CumSum TopK Resize Expand
    MatMul Gemm MaxPool Conv PRelu LogSoftmax QuantizeLinear LayerNormalization"""
_NEUTRAL = {"Add": 0, "Mul": 1, "Sub": 0, "Div": 1, "Pow": 1}


def _chain(g: Draw, names: list[str]) -> Value:
    x: Value = TABLE[names[0]].draw(g)
    for name in names[1:]:
        x = g.then(x, name)
    return x


@pattern(3 * CORE)
def neighbours(g: Draw) -> Value:
    return _chain(g, g.pick(_CHAINS.split(",")).split())


@pattern(2 * CORE)
def twice(g: Draw) -> Value:
    return _chain(g, [g.pick(_REPEATED.split())] * g.pick((2, 2, 2, 3)))


@pattern(CORE)
def between_transposes(g: Draw) -> Value:
    """The second undoes the first, or merely has the same order, or any."""
    x = g.operand("Transpose", (3, 4, 2))
    order = g.choices.sample(range(x.rank)[::-1], x.rank)
    y = g.node("Transpose", x, perm=order)
    for _ in range(g.pick((1, 1, 0, 2))):
        y = g.then(y, g.pick(_WITH_AXES.split()))
    if y.rank != x.rank or g.chance(0.2):
        return g.then(y, "Transpose") if y.rank else y
    back = [order.index(axis) for axis in range(x.rank)]
    return g.node("Transpose", y, perm=order if g.chance(0.25) else back)


@pattern(CORE // 2)
def there_and_back(g: Draw) -> Value:
    x = g.operand("Cast")
    y = cast_to(g, x, g.pick(g.style.dtypes))
    return cast_to(g, g.then(y, g.pick(("Abs", "Transpose"))) if g.chance(0.2) else y, x.dtype)


def _amid(g: Draw, x: Value) -> Value:
    """Optimisers leave a node alone that reads an input or gives an output."""
    return g.then(x, g.pick(("Abs", "Neg", "Relu", "Identity"))) if g.chance(0.6) else x


@pattern(CORE)
def neutral_element(g: Draw) -> Value:
    name = g.pick([*_NEUTRAL])
    x = _amid(g, g.operand(name, kinds="f" if name == "Pow" else "fi"))
    neutral = number(g, 0 if name == "Mul" and g.chance(0.2) else _NEUTRAL[name], x)
    is_first = name != "Pow" and g.chance(0.35)
    return _amid(g, g.node(name, *((neutral, x) if is_first else (x, neutral))))


@pattern(CORE // 2)
def does_nothing(g: Draw) -> Value:
    """A node that keeps its operand's shape, and mostly its values too."""
    x, way = _amid(g, g.operand("Slice", SOME_RANK)), g.integer(0, 5)
    if way == 0:
        step = g.pick((1, -1, 2))
        start, end = (0, 2**63 - 1) if step > 0 else (-1, -(2**63))
        y = g.node("Slice", x, [start], [end], [g.axis(x.rank)], [step])
    elif way == 1:
        y = g.node(g.pick(("Reshape", "Expand")), x, sizes(g, x.shape, x))
    elif way == 2:
        y = g.node("Expand", x, [1] * (x.rank + g.integer(-1, 1)))
    elif way == 3:
        alike = [axis for axis, size in enumerate(x.shape) if size == x.shape[-1]]
        order, other = list(range(x.rank)), g.pick(alike)
        order[other], order[-1] = order[-1], order[other]
        y = g.node("Transpose", x, perm=order)
    elif way == 4:
        axis = g.axis(x.rank)
        require(x.size(axis) <= 8)
        places = list(range(x.size(axis)))
        y = g.node("Gather", x, places[:: -1 if g.chance(0.3) else 1], axis=axis)
    else:
        ones = [axis for axis, size in enumerate(x.shape) if size == 1]
        name = g.pick(("ReduceSum", "ReduceMax", "ReduceL1", "ReduceSumSquare"))
        y = g.op(name, x, axes=g.axes(x.rank, ones))
    return _amid(g, y)


@pattern()
def with_itself(g: Draw) -> Value:
    name = g.pick(("Sub", "Div", "Mul", "Add", "Max", "Equal", "Less", "And", "Xor"))
    x = g.operand(name)
    return _amid(g, g.node(name, x, x))


@pattern()
def times_a_reciprocal(g: Draw) -> Value:
    x = g.operand("Div", domain=data.NONZERO)
    inverse = g.node("Div", number(g, 1, x), x)
    return either(g, "Mul", inverse, g.tensor(g.broadcast_with(x.shape), x.dtype))


@pattern()
def negated_choice(g: Draw) -> Value:
    x = g.operand("Where", at=1)
    chosen = g.node("Not", condition(g, x))
    y = g.node("Where", chosen, x, g.other(g.broadcast_to(x.shape), x.dtype))
    return g.node("Where", chosen, x, y) if g.chance(0.3) else y


@pattern(CORE)
def twins(g: Draw) -> Value:
    """Two nodes of one op on one operand: the same, or different in a single attribute."""
    name = g.pick([n for n, entry in TABLE.items() if not entry.is_recipe and not entry.feature])
    if g.chance(0.6):
        name = g.pick([*_WITH_AXES.split(), "LeakyRelu", "Elu", "HardSigmoid", "Transpose"])
    first = TABLE[name].draw(g)
    call = g.graph.calls[-1]
    require(call.name == first.ref.name and call.args and call.args[0])
    if free := g.signature(call.operator).free:
        key = g.pick([*free])
        twin = replace(call, name=g.graph.name("v"), kwargs={**call.kwargs, key: g.pick(free[key])})
        second = g.graph.add(twin)[0]
    elif g.chance(0.7):
        second = g.then(g.graph.values[call.args[0]], call.operator)
    else:
        second = g.graph.add(replace(call, name=g.graph.name("v"), args=call.args[::-1]))[0]
    with g.graph.attempt():
        return g.node(g.pick(("Sub", "Add")), first, second)
    return g.then(second, "Identity")


@pattern(CORE // 2)
def apart_and_together(g: Draw) -> Value:
    """The parts of a tensor, taken in one of three ways, and joined in their order or another."""
    x = g.operand("Split", SOME_RANK, filled=True)
    axis, way = g.axis(x.rank), g.integer(0, 2)
    if way == 0:
        parts = split_up(g, x, axis)
    elif way == 1:
        middle = g.integer(1, least(x.shape[axis]) - 1)
        bounds = ((0, middle), (middle - g.chance(0.15), 2**63 - 1))
        parts = [g.node("Slice", x, [start], [end], [axis]) for start, end in bounds]
    else:
        require(x.size(axis) <= 4)
        places = [g.spelled(at, x.size(axis)) for at in range(x.size(axis))]
        is_flat = g.chance(0.5)
        parts = [g.node("Gather", x, at if is_flat else [at], axis=axis) for at in places]
    parts = g.choices.sample(parts, len(parts)) if g.chance(0.4) else parts
    return g.node("Concat", *parts, axis=g.axis(parts[0].rank) if g.chance(0.3) else axis)


@pattern(CORE // 2)
def folded(g: Draw) -> Value:
    """Ops on constants alone, which a compiler works out with code of its own."""
    shape = g.shape(g.pick(ANY_RANK[:5]), range(4), 48)
    x = g.tensor(shape, g.dtype(), constant=1)
    for _ in range(g.integer(1, 2)):
        x = g.then(x, g.pick([*_REPEATED.split(), "Div", "Mod", "Cast", "Round", "Where"]))
    return either(g, g.pick(("Add", "Mul", "Max")), x, g.tensor(g.broadcast_to(x.shape), x.dtype))


@pattern()
def arithmetic_on_sizes(g: Draw) -> Value:
    x = g.operand("Shape", SOME_RANK)
    size = g.node("Gather", g.node("Shape", x), [g.axis(x.rank)])
    name, way = g.pick(("Div", "Sub", "Add", "Mul", "Mod")), g.integer(0, 2)
    size = g.node(name, size, g.filled(all_of(g.pick((2, 1, 3, -2))), (), size.dtype, 1))
    if way == 0:
        return g.node("Slice", x, [0], size, [g.axis(x.rank)])
    if way == 1:
        return either(g, "Mul", x, cast_to(g, size, x.dtype))
    return g.node("Reshape", x, g.node("Concat", size, g.constant([-1]), axis=0))
