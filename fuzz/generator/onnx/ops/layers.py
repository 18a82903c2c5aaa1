"""Products, norms, attention and recurrent layers."""

from __future__ import annotations

from fuzz.generator import data
from fuzz.generator.choices import require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.ops.windows import groups, image
from fuzz.generator.onnx.style import Shape, least
from fuzz.generator.onnx.table import COMMON, CORE, op

SMALL = Domain(-2, 2)
_VARIANCE = Domain(0.2, 4)
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_EQUATIONS = """ij,jk->ik ij->ji bij,bjk->bik ij,ij->i ij->i ij,kj->ik i,j->ij ij,j->i ijk->kij
    ...ij,...jk->...ik ij,jk ii->i bij,jk->bki ijk,ik->j i,i-> bhid,bhjd->bhij ji ij,jk,kl->il"""


def columns(g: Draw, x: Value) -> Shape:
    """The shape of something that `x` can be multiplied by."""
    if g.chance(0.1):
        return x.shape[-1:]
    batch = g.broadcast_with(x.shape[:-2]) if g.chance(0.4) else ()
    return (*batch, x.shape[-1], x.shape[-1] if g.chance(0.3) else g.size())


@op("MatMul", CORE)
def matmul(g: Draw, name: str) -> Value:
    x = g.operand(name, (2, 3, 4, 1))
    if g.chance(0.2):
        rows = x.shape[-2:][:1]
        return g.node(name, g.other(rows if g.chance(0.3) else (g.size(), *rows), x.dtype), x)
    return g.node(name, x, g.other(columns(g, x), x.dtype))


@op("Gemm", CORE)
def gemm(g: Draw, name: str) -> Value:
    x = g.operand(name, (2,), kinds="f")
    flip_a, flip_b = (g.maybe(lambda: g.pick((1, 1, 0))) for _ in range(2))
    rows, inner = x.shape[:: -1 if flip_a else 1]
    width = inner if g.chance(0.3) else g.size()
    weight = g.weight((width, inner) if flip_b else (inner, width), x.dtype)
    bias = g.weight(g.broadcast_to((rows, width)), x.dtype) if g.chance(0.65) else None
    return g.op(name, x, weight, bias, transA=flip_a, transB=flip_b)


@op("Einsum", COMMON)
def einsum(g: Draw, name: str) -> Value:
    equation = g.pick(_EQUATIONS.split())
    first, *others = equation.partition("->")[0].replace("...", "z").split(",")
    x = g.operand(name, (len(first),), filled=True)
    sizes = dict(zip(first, x.shape, strict=True))
    require(tuple(sizes[letter] for letter in first) == x.shape)
    shapes = [tuple(sizes.setdefault(n, g.integer(1, 4)) for n in term) for term in others]
    return g.node(name, x, *(g.other(shape, x.dtype) for shape in shapes), equation=equation)


@op("Det")
def det(g: Draw, name: str) -> Value:
    """Of matrices with a heavy diagonal, since the error of any other's can be anything."""
    size = g.integer(1, 3)
    rows = [[g.integer(-4, 4) / 4 + 4 * (i == j) for j in range(size)] for i in range(size)]
    dtype = g.dtype(g.signature(name).operand(0).dtypes)
    return g.node(name, g.constant([rows] * 2 if g.chance(0.4) else rows, dtype, 0.8))


@op("BatchNormalization", CORE // 2)
def batch_norm(g: Draw, name: str) -> Value:
    x = g.operand(name, (4, 2, 3, 5), fixed=[1], filled=True)
    channels = x.shape[1:2]
    weights = [g.weight(channels, x.dtype) for _ in range(3)]
    return g.op(name, x, *weights, g.weight(channels, x.dtype, _VARIANCE))


def varied(x: Value, first_axis: int) -> Value:
    """A norm of nearly equal values magnifies its own rounding by as much as it likes."""
    for tensor in x.held:
        rows = tensor.double().flatten(first_axis)
        require((rows.std(-1, correction=0) > 0.05 * rows.abs().amax(-1)).all())
    return x


@op("InstanceNormalization", COMMON)
@op("GroupNormalization")
def channel_norm(g: Draw, name: str) -> Value:
    x = varied(image(g, name), 2)
    count = groups(g, x) if name == "GroupNormalization" else None
    scale, bias = (g.weight(x.shape[1:2], x.dtype) for _ in range(2))
    return g.op(name, x, scale, bias, num_groups=count)


@op("LayerNormalization", CORE // 2)
@op("RMSNormalization", COMMON)
def layer_norm(g: Draw, name: str) -> Value:
    x = g.operand(name, SOME_RANK, filled=True, domain=Domain(-100, 100))
    axis = g.maybe(lambda: g.axis(x.rank))
    shape = x.shape[-1 if axis is None else axis :]
    varied(x, -len(shape))
    bias = g.weight(shape, x.dtype) if g.has(name, "B") and g.chance(0.6) else None
    return g.op(name, x, g.weight(shape, x.dtype), bias, axis=axis)


@op("MeanVarianceNormalization")
def mean_variance_norm(g: Draw, name: str) -> Value:
    return g.node(name, varied(image(g, name, (4,)), 2), axes=g.pick(([0, 2, 3], [2, 3])))


@op("Attention", COMMON)
def attention(g: Draw, name: str) -> Value:
    query = g.operand(name, (4,), fixed=[1, 3], filled=True, domain=Domain(-5, 5))
    batch, _, length, width = query.shape
    heads, keys = query.size(1) // groups(g, query), g.integer(1, 4)
    key, value = (g.other((batch, heads, keys, width), query.dtype, SMALL) for _ in range(2))
    mask = g.maybe(lambda: g.other((length, keys), query.dtype, SMALL))
    return g.op(name, query, key, value, mask)


@op("RotaryEmbedding")
def rotary_embedding(g: Draw, name: str) -> Value:
    x = g.operand(name, (4,), fixed=[3], filled=True)
    require(x.size(3) % 2 == 0)
    shape = (x.shape[0], x.shape[2], x.size(3) // 2)
    return g.op(name, x, *(g.other(shape, x.dtype, data.UNIT) for _ in range(2)))


@op("RNN GRU LSTM")
def recurrent(g: Draw, name: str) -> Value:
    x = g.operand(name, (3,), fixed=[2], filled=True, domain=Domain(-5, 5))
    require(least(x.shape[0]) <= 4)
    hidden = g.integer(1, 3)
    rows, bound = _GATES[name] * hidden, Domain(-0.6, 0.6)
    weights = [g.weight((1, rows, width), x.dtype, bound) for width in (x.size(2), hidden)]
    bias = g.maybe(lambda: g.weight((1, 2 * rows), x.dtype, bound))
    start = g.maybe(lambda: g.other((1, x.shape[1], hidden), x.dtype, data.UNIT))
    named = {"hidden_size": hidden, "initial_h": start, **g.options(name)}
    return g.nodes(name, g.integer(1, 2), x, *weights, bias, **named)[0]
