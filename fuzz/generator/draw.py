"""`Draw`, the `g` of every op's declaration: it finds operands and arguments, and adds the call."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

from corpus.errors import InputError
from corpus.program import Role, schema
from fuzz.generator import data
from fuzz.generator.builder import Builder, Value
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.data import Domain, Filler
from fuzz.generator.sizes import Shape, Size, at, is_static, least, most, product
from fuzz.generator.style import kind

# Sets of dtypes, by the letters of `style.kind`.
FLOAT, INTEGER, BOOL, NUMBER, INTEGRAL, ANY = "f", "i", "b", "fi", "ib", "fib"

_SMALL_SIZES = (2, 3, 4, 1, 2, 3, 4, 5, 6, 8)
_EDGE_SIZES = (7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 129)
_LONG_SIZES = (255, 256, 257, 513, 1000, 1024, 1025, 2049, 4097, 8195)
_RANK_WEIGHTS = (2, 6, 12, 8, 5, 1)
_INTEGERS = (2, 1, 3, -1, 0, -2, 4, 5, 7, -3, 8, 10)
_FLOATS = (0.5, 2.0, 1.5, -0.5, 1.0, 0.1, 2.5, -1.25, 0.0, 3.0, 0.3, -1.0, 0.75)
_SPECIAL_INTEGERS = (0, 1, -1, 127, 128, 255, 256, -128, 1000, 2**31 - 1, 2**31, 2**24 + 1)
_SPECIAL_FLOATS = (0.0, -0.0, 1.0, -1.0, 1e-6, 1e3, 0.2, 1 / 3, 1 + 2**-12)
_NONFINITE = (math.nan, math.inf, -math.inf)
_MAX_OUTPUTS = 3


class Draw:
    def __init__(self, choices: Choices, builder: Builder) -> None:
        self.choices, self.builder, self.style = choices, builder, builder.style
        self.pick, self.chance, self.integer = choices.pick, choices.chance, choices.integer
        self.sample = choices.sample

    def has(self, feature: str, odds: float = 1) -> bool:
        return feature in self.style.features and self.chance(odds)

    def call(self, op: str, *args: Any, twin: bool = True, **kwargs: Any) -> Any:
        """Add a call such as `add.Tensor` or `relu`. Now and then its in-place twin stands in."""
        op = _qualified(op)
        in_place = _twin(op) if twin and self.has("inplace", 0.25) else None
        if in_place and isinstance(args[0], Value):
            with self.builder.attempt():
                return self.builder.emit(in_place, args, kwargs)
        return self.builder.emit(op, args, kwargs)

    def call_opaque(self, op: str, *args: Any, **kwargs: Any) -> Any:
        """Add a call whose result's size depends on the data."""
        require(self.has("data-dependent"))
        return self.builder.emit(_qualified(op), args, kwargs, opaque=True)

    def keep(self, results: Sequence[Value], count: int = 2) -> None:
        """Leave at most `count` of a call's results for later calls to read."""
        for value in self.sample(results, len(results) - self.integer(1, min(count, len(results)))):
            self.builder.forget(value)

    def defined(self, condition: object) -> None:
        """Insist on a single right answer, except in the few programs that test the masking."""
        require(condition or self.has("undefined"))

    def fits(self, *sizes: Size) -> None:
        """Refuse a result that is too large before eager spends time and memory on it."""
        require(most(product(sizes)) <= self.style.max_elements)

    # Arguments

    def option(self, default: Any, *others: Any) -> Any:
        return self.pick(others) if self.has("options", 0.5) else default

    def flag(self, default: bool = False) -> bool:
        return self.option(default, not default)

    def dtype(self, kinds: str = ANY) -> torch.dtype:
        fitting = [each for each in self.style.dtypes if kind(each) in kinds]
        require(fitting)
        return self.pick(fitting[:4]) if self.has("mixed", 0.5) else fitting[0]

    def any_dtype(self, kinds: str = ANY) -> torch.dtype:
        return self.pick([each for each in self.style.dtypes if kind(each) in kinds])

    def size(self, dynamic: bool = True) -> Size:
        if dynamic and self.style.symbols and self.chance(0.45):
            symbol = self.pick(self.style.symbols)
            return symbol * 2 if self.chance(0.08) else symbol
        if self.has("empty", 0.2):
            return 0
        if not self.chance(0.2):
            return self.pick(_SMALL_SIZES)
        long = self.style.input_elements > 1024 and self.chance(0.7)
        return self.pick(_LONG_SIZES if long else _EDGE_SIZES)

    def width(self, limit: int = 33) -> int:
        """A static size of one or more, as a layer has."""
        sizes = _EDGE_SIZES if self.chance(0.25) and limit > 8 else _SMALL_SIZES
        return self.pick([each for each in sizes if each <= limit])

    def shape(
        self, ranks: tuple[int, int] = (0, 5), smallest: int = 0, static: bool = False
    ) -> Shape:
        low, high = ranks
        rank = self.choices.weighted(range(low, high + 1), _RANK_WEIGHTS[low : high + 1])
        shape = [self.size(not static) for _ in range(rank)]
        shape = [size if least(size) >= smallest else smallest for size in shape]
        while most(product(size or 1 for size in shape)) > self.style.input_elements:
            dim = self.pick(
                [dim for dim, size in enumerate(shape) if most(size) > max(smallest, 1)]
            )
            shape[dim] = max(smallest, 3 if most(shape[dim]) > 4 else 1)
        return tuple(shape)

    def signed(self, dim: int, rank: int) -> int:
        return dim - rank if self.chance(0.35) else dim

    def dim(self, x: Value, holds: Callable[[Size], object] | None = None) -> int:
        """A dim of `x` whose size passes a test. A 0-dim tensor has the dims 0 and -1."""
        shape = x.shape or (1,)
        dims = [dim for dim, size in enumerate(shape) if not holds or holds(size)]
        return self.signed(self._longest(shape, self.pick(dims), dims), len(shape))

    def dims(self, x: Value, count: int | None = None) -> tuple[int, ...]:
        rank = max(x.rank, 1)
        count = count or (self.integer(1, rank) if self.chance(0.35) else 1)
        dims = self.sample(range(rank), count)
        if count == 1 < rank:
            dims = [self._longest(x.shape, dims[0], range(rank))]
        return tuple(self.signed(dim, rank) for dim in dims)

    def _longest(self, shape: Shape, drawn: int, dims: Sequence[int]) -> int:
        """For a GPU, often in place of the drawn dim: only a long one spans several blocks."""
        is_wanted = self.style.for_gpu and self.chance(0.6)
        return max(dims, key=lambda dim: most(shape[dim])) if is_wanted else drawn

    def number(self, x: Value | torch.dtype, promotes: bool = False) -> Any:
        """A Python scalar for `x`. One that `promotes` may be of a higher kind, or out of range."""
        dtype = x.dtype if isinstance(x, Value) else x
        own = kind(dtype)
        if promotes and self.style.scalars_promote and self.chance(0.6):
            own = self.pick("ffffib")
        if own == "b":
            return self.chance(0.5)
        if own == "f" and self.has("nonfinite", 0.1):
            return self.pick(_NONFINITE)
        special = self.has("special", 0.3)
        if own == "f" and (kind(dtype) != "f" or not self.chance(0.25)):
            return self.pick(_SPECIAL_FLOATS if special else _FLOATS)
        numbers = _SPECIAL_INTEGERS if special else _INTEGERS
        if kind(dtype) == "i" and not (promotes and self.has("undefined")):
            info = torch.iinfo(dtype)
            return self.pick([each for each in numbers if info.min <= each <= info.max])
        return self.pick(numbers)

    # Operands

    def tensor(
        self,
        kinds: str = ANY,
        ranks: tuple[int, int] | int = (0, 5),
        domain: Domain | None = None,
        smallest: int = 0,
        static: bool = False,
    ) -> Value:
        """The op's main operand: if possible, a result that nothing has read yet."""
        low, high = (ranks, ranks) if isinstance(ranks, int) else ranks
        state = self.builder.state
        if domain and domain.soft and self.has("nonfinite", 0.4):
            domain = None

        def sized(x: Value) -> bool:
            return all(least(size) >= smallest for size in x.shape) and (
                not static or is_static(x.shape)
            )

        def suits(x: Value) -> bool:
            return low <= x.rank <= high and x.kind in kinds and sized(x)

        unread = [x for x in reversed(state.unread) if x in state.pool and sized(x)]
        crowded = len(state.unread) >= _MAX_OUTPUTS
        if not crowded and not domain and self.has("constants", 0.3):
            with self.builder.attempt():
                return self._constant(self.shape((low, high), smallest, static), self.dtype(kinds))
        options = [x for x in unread if suits(x)]
        if not crowded and self.chance(0.15):
            options = [x for x in reversed(state.pool) if suits(x)]
        elif not options and unread:
            # Most of the time another op is drawn, so that glue does not crowd out the rest.
            require(self.chance(0.35))
            options = unread
        if options:
            with self.builder.attempt():
                return self._adapt(self.pick(options), kinds, low, high, domain)
        require(not crowded or not unread or self.chance(0.1))
        return self.new(self.shape((low, high), smallest, static), self.dtype(kinds), domain)

    def _adapt(self, x: Value, kinds: str, low: int, high: int, domain: Domain | None) -> Value:
        if x.kind not in kinds:
            x = self.cast(x, self.dtype(kinds))
        if x.rank > high:
            x = self.call("flatten.using_ints", x, 0, x.rank - high)
        require(low - 2 <= x.rank <= high)
        while x.rank < low:
            x = self.call("unsqueeze", x, 0)
        if domain is None or domain.holds(x.tensors):
            return x
        if domain.high == math.inf:
            x = self.call("abs", x)
            x = (
                x
                if domain.holds(x.tensors)
                else self.call("add.Tensor", x, 2 if domain.low > 1 else 1)
            )
        elif x.kind == "f" and domain.high <= 1 and self.chance(0.5):
            x = self.call("sigmoid", x)
        elif x.kind == "f":
            x = self.call("clamp", x, round(domain.low + 0.01, 2), round(domain.high - 0.01, 2))
        require(domain.holds(x.tensors))
        return x

    def cast(self, x: Value, dtype: torch.dtype) -> Value:
        self.castable(x, dtype)
        return x if x.dtype == dtype else self.call("to.dtype", x, dtype)

    def castable(self, x: Value, dtype: torch.dtype) -> None:
        if x.kind == "f" and kind(dtype) == "i":
            info = torch.iinfo(dtype)
            self.defined(Domain(info.min * 0.99, info.max * 0.99).holds(x.tensors))

    def like(self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None) -> Value:
        """A further operand of exactly this shape and dtype."""
        return self._existing(lambda x: x.shape == shape and x.dtype == dtype, domain) or self.new(
            shape, dtype, domain
        )

    def partner(
        self, x: Value, kinds: str | None = None, domain: Domain | None = None, grow: bool = True
    ) -> Value:
        """An operand that broadcasts with `x`, or without `grow`, to `x`'s own shape.

        With `kinds` its dtype may differ from that of `x`.
        """
        mixed = kinds if kinds and (x.kind not in kinds or self.has("mixed")) else None

        def suits(y: Value) -> bool:
            if not (y.kind in mixed if mixed else y.dtype == x.dtype):
                return False
            pairs = list(zip(reversed(x.shape), reversed(y.shape), strict=False))
            if grow:
                grown = product(b for a, b in pairs if a == 1) * product(y.shape[: -x.rank or None])
                fits = most(grown) * x.elements <= self.style.max_elements
                return fits and all(a == b or 1 in (a, b) for a, b in pairs)
            return y.rank <= x.rank and all(b in (a, 1) for a, b in pairs)

        if found := self._existing(lambda y: (y is not x or self.chance(0.3)) and suits(y), domain):
            return found
        dtype = x.dtype if not mixed else torch.bool if mixed == BOOL else self.dtype(mixed)
        shape = self.broadcastable(x.shape, grow)
        if not domain and self.has("constants", 0.4):
            with self.builder.attempt():
                return self._constant(shape, dtype)
        return self.new(shape, dtype, domain)

    def _constant(self, shape: Shape, dtype: torch.dtype) -> Value:
        require(self.builder.state.inputs)
        self.fits(*shape)
        if self.chance(0.4):
            return self.call(self.pick(("ones", "zeros")), shape, dtype=dtype)
        return self.call("full", shape, self.number(dtype), dtype=dtype)

    def broadcastable(self, shape: Shape, grow: bool = False) -> Shape:
        if not self.chance(0.45):
            return shape
        sizes = [1 if self.chance(0.3) else size for size in shape]
        if grow and most(product(shape)) * 4 <= self.style.input_elements and self.chance(0.4):
            sizes = [self.integer(2, 4) if a == 1 else b for a, b in zip(shape, sizes, strict=True)]
            if len(sizes) < 4 and self.chance(0.3):
                return (self.integer(1, 3), *sizes)
        return tuple(sizes[self.integer(0, len(sizes)) :])

    def mask(self, x: Value) -> Value:
        """A bool tensor that broadcasts to `x`'s shape."""
        if x.kind != "b" and self.chance(0.3):
            with self.builder.attempt():
                return self.call(self.pick(("gt.Scalar", "le.Scalar")), x, 0, twin=False)
        return self.partner(x, BOOL, grow=False)

    def _existing(self, suits: Callable[[Value], bool], domain: Domain | None) -> Value | None:
        state = self.builder.state
        for values, odds in ((state.unread, 0.9), (state.pool, 0.45)):
            options = [x for x in reversed(values) if x in state.pool and suits(x)]
            if options and self.chance(odds):
                x = self.pick(options)
                if domain is None or domain.holds(x.tensors):
                    return x
        return None

    def weight(self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None) -> Value:
        """An operand that a layer would own."""
        return self.new(shape, dtype, domain, weight_odds=0.9)

    def statistic(self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None) -> Value:
        """A weight that is not trained. Some ops refuse a parameter in its place."""
        value = self.weight(shape, dtype, domain)
        inputs = self.builder.state.inputs
        if inputs[-1].role == "parameter":
            inputs[-1] = replace(inputs[-1], role="buffer")
        return value

    def optional_weight(self, shape: Shape, dtype: torch.dtype) -> Value | None:
        return self.weight(shape, dtype) if self.chance(0.65) else None

    def index(
        self, shape: Shape, bound: Size, negative: bool = False, narrow: bool = False
    ) -> Value:
        """Indices into a dim of size `bound`, as int32 at times if the op takes `narrow` ones."""
        require(least(bound) > 0)
        low = -least(bound) if negative and self.chance(0.3) else 0
        narrow = narrow and torch.int32 in self.style.dtypes and self.has("mixed", 0.3)
        dtype = torch.int32 if narrow else torch.int64
        if self.chance(0.12):
            # A computed index is in range by construction, whatever a compiler's rounding.
            with self.builder.attempt():
                source = self.like(shape, dtype)
                return self.call("remainder.Scalar", source, least(bound), twin=False)
        return self.filled(shape, dtype, lambda rng, n: rng.integers(low, least(bound), n))

    def distinct_index(self, shape: Shape, dim: int, bound: Size) -> Value:
        """Indices that do not repeat along `dim`, so that writes to them have one outcome."""
        if self.has("undefined", 0.5):
            return self.index(shape, bound)
        require(is_static(shape[dim : dim + 1 or None]) and most(shape[dim]) <= least(bound))
        self.fits(*shape)
        seed, tensors = self.choices.below(2**16), []
        for binding in range(1 if is_static(shape) else self.style.bindings):
            sizes = [at(size, binding) for size in shape]
            count, sizes[dim] = sizes[dim], least(bound)
            order = np.random.default_rng(seed).random(sizes).argsort(dim).take(range(count), dim)
            tensors.append(data.make(data.exactly(order), 0, order.shape, torch.int64))
        return self.builder.add_input(tensors, self._role(shape, torch.int64, 0.4))

    def new(
        self,
        shape: Shape,
        dtype: torch.dtype,
        domain: Domain | None = None,
        weight_odds: float = 0.3,
    ) -> Value:
        """A new input or weight."""
        special = self.has("special", 0.6)
        if domain is not None:
            require(
                dtype.is_floating_point or math.ceil(max(domain.low, 0)) <= min(domain.high, 1e9)
            )
            require(dtype != torch.bool or domain.low <= 1)
            fill = domain.filler(dtype, special)
        else:
            fill = self.pick(data.special(dtype) if special else data.ordinary(dtype))
            if self.style.for_gpu and dtype.is_signed and self.chance(0.25):
                fill = data.of_one_sign(data.ordinary(dtype)[0], self.pick((-1, 1)))
        if dtype.is_floating_point and (not domain or domain.soft) and self.has("nonfinite", 0.6):
            fill = data.with_nonfinite(
                fill, self.pick((_NONFINITE[:1], _NONFINITE[1:], _NONFINITE))
            )
        return self.filled(shape, dtype, fill, weight_odds, self._layout(shape))

    def filled(
        self,
        shape: Shape,
        dtype: torch.dtype,
        fill: Filler,
        weight_odds: float = 0.4,
        layout: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor,
    ) -> Value:
        """A new input or weight whose flat contents come from `fill`."""
        self.fits(*shape)
        if any(least(size) < (0 if isinstance(size, int) else 2) for size in shape):
            raise Reject("a dynamic size must be 2 or more")
        seed = self.choices.below(2**16)
        tensors = [
            layout(data.make(fill, seed + binding, [at(size, binding) for size in shape], dtype))
            for binding in range(1 if is_static(shape) else self.style.bindings)
        ]
        return self.builder.add_input(tensors, self._role(shape, dtype, weight_odds))

    def _role(self, shape: Shape, dtype: torch.dtype, odds: float) -> Role:
        if not (self.builder.state.inputs and is_static(shape) and self.has("weights", odds)):
            return "input"
        return "parameter" if dtype.is_floating_point and not self.chance(0.3) else "buffer"

    def _layout(self, shape: Shape) -> Callable[[torch.Tensor], torch.Tensor]:
        rank = len(shape)
        if not rank or 0 in shape or not self.has("strided", 0.6):
            return lambda tensor: tensor
        dim, how = (
            self.integer(0, rank - 1),
            self.pick(("permuted", "sliced", "permuted", "expanded")),
        )
        if how == "expanded":
            return lambda tensor: data.expanded(tensor, dim)
        if how == "sliced" or rank == 1:
            step, margin = self.pick(((2, 0), (3, 0), (1, 1), (1, 3)))
            return lambda tensor: data.sliced(tensor, dim, step, margin)
        channels_last = rank > 3 and self.chance(0.6)
        order = [0, *range(2, rank), 1] if channels_last else self.sample(range(rank)[::-1], rank)
        return lambda tensor: data.permuted(tensor, order)


def _qualified(op: str) -> str:
    return f"aten.{op}" if "." in op else f"aten.{op}.default"


@cache
def _twin(op: str) -> str | None:
    """The op that takes the same arguments and writes its result into the first."""
    _, name, overload = op.split(".")
    twin = f"aten.{name}_.{overload}"
    try:
        tags = getattr(schema.function(twin), "tags", ())
    except InputError:
        return None
    same = [each.type for each in schema.parameters(op)] == [
        each.type for each in schema.parameters(twin)
    ]
    return twin if same and torch.Tag.inplace_view not in tags else None
