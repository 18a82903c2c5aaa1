"""Matrix products and contractions."""

import functools
import string
from collections.abc import Sequence

from compiler.errors import ShapeError, UnsupportedError
from compiler.ir import layout, primitives, sizes
from compiler.ir.assumptions import require_equal
from compiler.ir.dtypes import DType
from compiler.ir.layout import drop_dims, reshape, transpose_last, unsqueeze, wrap_dim
from compiler.ir.primitives import conform, reduce
from compiler.ir.sizes import Size
from compiler.ir.value import Scalar, Value, axes, broadcast_shape, expand, full, view
from compiler.lowering import autocast
from compiler.lowering.arithmetic import mul, sub
from compiler.lowering.factories import eye
from compiler.lowering.movement import roll
from compiler.lowering.promotion import for_arithmetic, result_type
from compiler.lowering.reductions import sum_
from compiler.lowering.registry import lowers, register
from compiler.lowering.views import broadcast_tensors, wrap_dims


def _same_dtype(a: Value, b: Value) -> DType:
    if a.dtype is not b.dtype:
        raise ShapeError(f"a matrix product of {a.dtype} and {b.dtype}")
    return a.dtype


def wide_matmul(a: Value, b: Value) -> Value:
    """`a @ b` with PyTorch's broadcasting, before it is rounded to a half type."""
    if b.rank == 1:
        result = wide_matmul(a, unsqueeze(b, 1))
        return drop_dims(result, [result.rank - 1])
    if a.rank == 1:
        result = wide_matmul(unsqueeze(a, 0), b)
        return drop_dims(result, [result.rank - 2])
    dtype, depth, columns = _same_dtype(a, b), a.shape[-1], b.shape[-1]
    b = conform(b, (*b.shape[:-2], depth, columns), "the inner dims of a matrix product")
    a, b = for_arithmetic(a, dtype), for_arithmetic(b, dtype)
    if columns == 1:
        return reduce("add", a * transpose_last(b), [max(a.rank, b.rank) - 1])
    if b.rank == 2:
        rows = reshape(a, (sizes.product(a.shape[:-1]), depth))
        return reshape(primitives.matmul(rows, b), (*a.shape[:-1], columns))
    batch = broadcast_shape(a.shape[:-2], b.shape[:-2])
    return primitives.matmul(expand(a, batch + a.shape[-2:]), expand(b, batch + b.shape[-2:]))


@lowers("matmul mm.default bmm.default mv dot vdot")
def matmul(a: Value, b: Value) -> Value:
    return wide_matmul(a, b).to(a.dtype)


def inner_matmul(a: Value, b: Value) -> Value:
    """A product inside another operator, which autocast reaches all the same."""
    return matmul(autocast.inner("mm", a), autocast.inner("mm", b))


def _plus(product: Value, x: Value, dtype: DType, beta: Scalar, alpha: Scalar) -> Value:
    """As in BLAS, a factor of 0 ignores what it scales, NaN and all."""
    product = full(product.shape, 0, product.dtype) if alpha == 0 else product * alpha
    if beta == 0:
        return product.to(dtype)
    return (product + expand(for_arithmetic(x, dtype), product.shape) * beta).to(dtype)


@lowers("addmm.default addmv baddbmm.default")
def addmm(x: Value, a: Value, b: Value, beta: Scalar = 1, alpha: Scalar = 1) -> Value:
    return _plus(wide_matmul(a, b), x, a.dtype, beta, alpha)


@lowers("addbmm")
def addbmm(x: Value, a: Value, b: Value, beta: Scalar = 1, alpha: Scalar = 1) -> Value:
    return _plus(drop_dims(reduce("add", wide_matmul(a, b), [0]), [0]), x, a.dtype, beta, alpha)


@lowers("addr")
def addr(x: Value, a: Value, b: Value, beta: Scalar = 1, alpha: Scalar = 1) -> Value:
    dtype = result_type(x, a, b)
    product = unsqueeze(for_arithmetic(a, dtype), 1) * alpha * for_arithmetic(b, dtype)
    return _plus(product, x, dtype, beta, 1)


@lowers("linear")
def linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    product = wide_matmul(x, transpose_last(weight) if weight.rank == 2 else weight)
    return (product if bias is None else product + bias.to(product.dtype)).to(x.dtype)


@lowers("bilinear")
def bilinear(a: Value, b: Value, weight: Value, bias: Value | None = None) -> Value:
    wide = einsum("...i,oij,...j->...o", [a.widened(), weight.widened(), b.widened()], plain=True)
    return (wide if bias is None else wide + bias.to(wide.dtype)).to(a.dtype)


@lowers("tensordot")
def tensordot(a: Value, b: Value, left: Sequence[int], right: Sequence[int]) -> Value:
    first = list(string.ascii_lowercase[: a.rank])
    second = list(string.ascii_uppercase[: b.rank])
    for i, j in zip(wrap_dims(left, a.rank), wrap_dims(right, b.rank), strict=True):
        second[j] = first[i]
    kept = [label for label in first + second if (label in first) != (label in second)]
    # Eager takes a dot product, which autocast leaves alone, when one element results.
    if any(
        n != 1
        for x, ls in ((a, first), (b, second))
        for n, label in zip(x.shape, ls, strict=True)
        if label in kept
    ):
        a, b = autocast.inner("mm", a), autocast.inner("mm", b)
    equation = f"{''.join(first)},{''.join(second)}->{''.join(kept)}"
    return einsum(equation, [a, b], plain=True).to(a.dtype)


def _labels(term: str, rank: int) -> list[str]:
    """An ellipsis stands for dims that are numbered from the right."""
    before, dots, after = term.partition("...")
    hidden = rank - len(before) - len(after) if dots else 0
    return [*before, *(f".{n:02}" for n in range(hidden, 0, -1)), *after]


def _parse(equation: str, operands: Sequence[Value]) -> tuple[list[list[str]], list[str]]:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = [_labels(term, x.rank) for term, x in zip(inputs.split(","), operands, strict=True)]
    seen = [label for term in terms for label in term]
    hidden = sorted({label for label in seen if label[0] == "."}, reverse=True)
    if not arrow:
        return terms, hidden + sorted(x for x in seen if seen.count(x) == 1 and x not in hidden)
    return terms, _labels(output, len(output.replace("...", "")) + len(hidden))


def _aligned(x: Value, labels: Sequence[str], order: Sequence[str]) -> Value:
    """`x` with one dim for each label in `order`. A repeated label takes the diagonal."""
    size_of: dict[str, Size] = {}
    for label, size in zip(labels, x.shape, strict=True):
        require_equal(size_of.setdefault(label, size), size, f"the label {label} of einsum")
    shape = [size_of.get(label, 1) for label in order]
    return view(x, shape, [axes(shape)[order.index(label)] for label in labels])


def _contract(a: Value, b: Value, summed: Sequence[int]) -> Value:
    """Multiplies two aligned tensors and sums over dims that both have, as one batched product."""
    rest = [dim for dim in range(a.rank) if dim not in summed]
    rows = [dim for dim in rest if b.shape[dim] == 1]
    columns = [dim for dim in rest if a.shape[dim] == 1 and dim not in rows]
    batch = [dim for dim in rest if dim not in rows + columns]
    shape = broadcast_shape(a.shape, b.shape)

    def matrix(x: Value, first: Sequence[int], second: Sequence[int], absent: list[int]) -> Value:
        x = expand(x, [1 if dim in absent else size for dim, size in enumerate(shape)])
        groups = [*([dim] for dim in batch), first, second]
        merged = [sizes.product(shape[dim] for dim in group) for group in groups]
        return reshape(layout.permute(x, [*batch, *first, *second, *absent]), merged)

    product = matmul(matrix(a, rows, summed, columns), matrix(b, summed, columns, rows))
    order = [*batch, *rows, *columns, *summed]
    product = reshape(product, [1 if dim in summed else shape[dim] for dim in order])
    return layout.permute(product, [order.index(dim) for dim in range(a.rank)])


@lowers("einsum", aliases=True)
def einsum(
    equation: str, operands: Sequence[Value], path: object = None, plain: bool = False
) -> Value:
    """Contracts from left to right. `plain` keeps autocast away from the products."""
    terms, output = _parse(equation, operands)
    order = output + sorted({label for term in terms for label in term} - set(output))
    result, *others = (_aligned(x, term, order) for x, term in zip(operands, terms, strict=True))
    extra = range(len(output), len(order))
    if not others and extra:
        result = sum_(result, list(extra), True)
    for number, other in enumerate(others):
        done = [d for d in extra if all(x.shape[d] == 1 for x in others[number + 1 :])]
        shared = [d for d in done if result.shape[d] != 1 and other.shape[d] != 1]
        owns = [[d for d in done if d not in shared and x.shape[d] != 1] for x in (result, other)]
        # A sum widens integers, but a batched product needs one dtype on both sides.
        widens = not shared or all(owns)
        result, other = (
            sum_(x, own, True, dtype=None if widens else x.dtype) if own else x
            for x, own in zip((result, other), owns, strict=True)
        )
        if shared and not plain:
            result, other = autocast.inner("bmm", result), autocast.inner("bmm", other)
        result = _contract(result, other, shared) if shared else mul(result, other)
    return drop_dims(result, extra)


@lowers("kron")
def kron(a: Value, b: Value) -> Value:
    rank = max(a.rank, b.rank)
    left, right = ((1,) * (rank - x.rank) + x.shape for x in (a, b))
    product = mul(
        reshape(a, [n for size in left for n in (size, 1)]),
        reshape(b, [n for size in right for n in (1, size)]),
    )
    return reshape(product, [m * n for m, n in zip(left, right, strict=True)])


@lowers("linalg_cross cross")
def cross(a: Value, b: Value, dim: int | None = -1) -> Value:
    a, b = broadcast_tensors([a, b])
    dim = next(d for d, size in enumerate(a.shape) if int(size) == 3) if dim is None else dim
    return sub(mul(roll(a, -1, dim), roll(b, -2, dim)), mul(roll(a, -2, dim), roll(b, -1, dim)))


@lowers("linalg_matrix_power matrix_power")
def matrix_power(x: Value, n: int) -> Value:
    if n < 0:
        raise UnsupportedError("an inverse")
    if n < 2:
        return x if n else expand(eye(x.shape[-1], x.shape[-1], x.dtype), x.shape)
    half = matrix_power(x, n // 2)
    return inner_matmul(inner_matmul(half, half), x) if n % 2 else inner_matmul(half, half)


@lowers("linalg_vecdot")
def vecdot(a: Value, b: Value, dim: int = -1) -> Value:
    product = for_arithmetic(a, a.dtype) * for_arithmetic(b, _same_dtype(a, b))
    dim = 0 if a.rank == b.rank == 1 else dim  # eager does not read it then
    return sum_(product, wrap_dim(dim, product.rank)).to(a.dtype)


register(
    {
        "linalg_matmul": inner_matmul,
        "linalg_multi_dot chain_matmul": lambda xs: functools.reduce(inner_matmul, xs),
        "outer ger": lambda a, b: mul(unsqueeze(a, 1), b),
        "inner": lambda a, b: tensordot(a, b, [-1], [-1]) if a.rank and b.rank else mul(a, b),
    }
)
