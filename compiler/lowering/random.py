"""Random operators, for training.

The numbers are drawn from PyTorch's generator, by the same calls and in the same order as in eager,
so one seed gives one dropout mask in both. What is done with them is compiled.
"""

from collections.abc import Sequence

from compiler.errors import UnsupportedError
from compiler.ir.dtypes import BOOL, F32, F64, I32, I64, DType
from compiler.ir.effects import recorded_effects
from compiler.ir.graph import Draw, Storage
from compiler.ir.sizes import Expr, Size, contiguous_strides
from compiler.ir.value import Scalar, Value, expand, full
from compiler.lowering.registry import Rule, lowers


def draw(shape: Sequence[Size], dtype: DType, method: str, *arguments: Scalar) -> Value:
    if any(isinstance(x, Value) for x in arguments):
        raise UnsupportedError("a distribution whose parameters are tensors")
    effects = recorded_effects()
    source = Draw(method, tuple(int(x) if isinstance(x, Expr) else x for x in arguments))
    storage = Storage(f"random{len(effects)}", contiguous_strides(shape), source)
    effects.append(Value("random", (), tuple(shape), dtype, storage))
    return effects[-1]


def _coin(shape: Sequence[Size], p: float | Value) -> Value:
    if isinstance(p, Value):
        dtype = F64 if p.dtype is F64 else F32
        return draw(shape, dtype, "uniform_") < expand(p.to(dtype), shape)
    # The generator's own type: it converts to any other in a pass of its own.
    return draw(shape, I32, "bernoulli_", p).to(BOOL)


def scale_kept(x: Value, kept: Value, scale: float) -> Value:
    """A product, as in eager, so that a NaN that is dropped stays a NaN."""
    return (x.widened() * (kept.to(x.dtype.compute) * full((), scale, x.dtype).attr)).to(x.dtype)


@lowers("native_dropout", training=True)
def dropout(x: Value, p: float, train: bool | None) -> tuple[Value, Value]:
    if train is False or p == 0:
        return x, full(x.shape, True, BOOL)
    kept = full(x.shape, False, BOOL) if p == 1 else _coin(x.shape, 1 - p)
    return scale_kept(x, kept, 0 if p == 1 else 1 / (1 - p)), kept


def _like(method: str) -> Rule:
    return lambda x, *arguments, dtype=None: draw(x.shape, dtype or x.dtype, method, *arguments)


_SHORT: dict[str, Rule] = {
    "bernoulli": lambda x, p=None: _coin(x.shape, x if p is None else p).to(x.dtype),
    "rand": lambda shape, dtype=None: draw(shape, dtype or F32, "uniform_"),
    "randn": lambda shape, dtype=None: draw(shape, dtype or F32, "normal_"),
    "randint.default": lambda high, shape, dtype=None: draw(shape, dtype or I64, "random_", high),
    "randint.low": lambda low, high, shape, dtype=None: draw(
        shape, dtype or I64, "random_", low, high
    ),
    "rand_like uniform": _like("uniform_"),
    "randn_like normal_functional": _like("normal_"),
    "randint_like": _like("random_"),
    "exponential": _like("exponential_"),
}
for _names, _rule in _SHORT.items():
    lowers(_names, training=True)(_rule)
