"""The primitives that move data between positions or combine many elements, and the effects."""

from collections.abc import Sequence

from compiler.ir import sizes
from compiler.ir.assumptions import require_equal
from compiler.ir.dtypes import BOOL, F32, F64, I64, DType, Number
from compiler.ir.effects import recorded_effects
from compiler.ir.sizes import Shape, Size
from compiler.ir.value import Value, axes, expand, full, view

# A float32 sum longer than this accumulates in float64. PyTorch sums in a cascade, and a plain
# float32 loop would fall visibly behind it.
LONGEST_FLOAT32_SUM = 1024


def identity_of(combine: str, dtype: DType) -> Number:
    if combine in ("max", "logaddexp"):
        return dtype.lowest
    return {"add": 0, "mul": 1, "min": dtype.highest}[combine]


def reduce(combine: str, x: Value, dims: Sequence[int]) -> Value:
    """Combines along `dims`, which stay with size 1. `combine` is add, mul, max or min."""
    dims = tuple(sorted(dim for dim in dims if x.shape[dim] != 1))
    if not dims:
        return x
    shape = tuple(1 if dim in dims else size for dim, size in enumerate(x.shape))
    if 0 in x.shape:
        return full(shape, identity_of(combine, x.dtype), x.dtype)
    count = sizes.product(x.shape[dim] for dim in dims)
    is_long = not isinstance(count, int) or count > LONGEST_FLOAT32_SUM
    # In float32, one lane of a product could overflow while another holds a zero.
    if x.dtype is F32 and (combine == "mul" or (combine == "add" and is_long)):
        return Value("reduce", (x.to(F64),), shape, F64, (combine, dims)).to(F32)
    return Value("reduce", (x,), shape, x.dtype, (combine, dims))


def scan(combine: str, x: Value, dim: int) -> Value:
    """The running combination along `dim`, each element included."""
    if x.rank == 0 or x.shape[dim] == 1 or 0 in x.shape:
        return x
    return Value("scan", (x,), x.shape, x.dtype, (combine, dim))


def argsort(keys: Value) -> Value:
    """The stable ascending order of int64 keys along the last dim."""
    if keys.shape[-1] == 1 or 0 in keys.shape:
        return full(keys.shape, 0, I64)
    return Value("argsort", (keys,), keys.shape, I64)


def matmul(a: Value, b: Value) -> Value:
    """[*batch, m, k] times [*batch, k, n]."""
    shape = (*a.shape[:-1], b.shape[-1])
    if 0 in shape or a.shape[-1] == 0:
        return full(shape, 0, a.dtype)
    return Value("matmul", (a, b), shape, a.dtype, 0)


def concat(pieces: Sequence[Value], dim: int) -> Value:
    first = pieces[0]
    fitted = [
        conform(piece, (*first.shape[:dim], piece.shape[dim], *first.shape[dim + 1 :]), "cat")
        for piece in pieces
    ]
    kept = [piece for piece in fitted if piece.shape[dim] != 0] or fitted[:1]
    if len(kept) == 1:
        return kept[0]
    length = sizes.total(piece.shape[dim] for piece in kept)
    shape = (*first.shape[:dim], length, *first.shape[dim + 1 :])
    return Value("concat", tuple(kept), shape, first.dtype, dim)


def conform(x: Value, shape: Sequence[Size], what: str) -> Value:
    """`x` under another spelling of its shape."""
    require_equal(x.rank, len(shape), f"the rank in {what}")
    for size, wanted in zip(x.shape, shape, strict=True):
        require_equal(size, wanted, what)
    return view(x, shape, axes(shape))


def _split_index(
    index: Sequence[Size | Value], shape: Shape
) -> tuple[tuple[Size | None, ...], list[Value]]:
    formulas = tuple(None if isinstance(i, Value) else i for i in index)
    return formulas, [expand(i, shape) for i in index if isinstance(i, Value)]


def gather(x: Value, shape: Sequence[Size], index: Sequence[Size | Value]) -> Value:
    """A view in which some dims are indexed by int64 tensors. These are clamped into range."""
    formulas, tensors = _split_index(index, tuple(shape))
    if not tensors:
        return view(x, shape, [i for i in formulas if i is not None])
    if 0 in shape or 0 in x.shape:
        return full(shape, 0, x.dtype)
    return Value("gather", (x, *tensors), tuple(shape), x.dtype, formulas)


def scatter(
    base: Value, source: Value, index: Sequence[Size | Value], combine: str | None = None
) -> Value:
    """`base`, but with `result[index] = source[axes(source.shape)]`, written in order."""
    if 0 in source.shape or 0 in base.shape:
        return base
    formulas, tensors = _split_index(index, source.shape)
    if combine is None and source.shape == base.shape and formulas == axes(base.shape):
        return source
    return Value("scatter", (base, source, *tensors), base.shape, base.dtype, (formulas, combine))


def materialize(x: Value) -> Value:
    """`x`, contiguous in a buffer of its own."""
    return Value("copy", (x,), x.shape, x.dtype)


def fail_if(bad: Value, error: type[Exception], message: str) -> None:
    """Makes the compiled function raise if any element of `bad` is true."""
    anywhere = reduce("max", bad, range(bad.rank))
    flag = view(anywhere, (), (0,) * bad.rank)
    recorded_effects().append(Value("check", (flag,), (), BOOL, (error, message)))


def measure(number: Value, low: int | None = 0) -> Size:
    """A one-element integer tensor as a size."""
    scalar = view(number.to(I64), (), (0,) * number.rank)
    if scalar.op in ("full", "index"):
        size: Size = scalar.attr
        return size
    effects = recorded_effects()
    size = sizes.symbol(f"u{len(effects)}", low)
    effects.append(Value("measure", (scalar,), (), I64, sizes.atom_of(size)))
    return size
