"""What the entries of the table draw with: operands, shapes, axes, and nodes by their schema."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from onnx import helper, numpy_helper

from corpus.onnx import nodes
from corpus.onnx.arrays import to_array
from corpus.program import Call
from fuzz.generator import data
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.data import Domain
from fuzz.generator.onnx.graph import Graph, Value
from fuzz.generator.onnx.schemas import Operand, Signature, signature
from fuzz.generator.onnx.style import Shape, Size, most, sized
from fuzz.generator.onnx.table import TABLE
from fuzz.generator.style import kind

T = TypeVar("T")

ANY_RANK, SOME_RANK = (2, 1, 3, 4, 0, 5), (2, 1, 3, 4, 5)
_RANK_WEIGHTS = {0: 2, 1: 4, 2: 8, 3: 7, 4: 6, 5: 1}
_SIZES = (2, 3, 1, 4, 2, 3, 1, 4, 5, 6, 5, 7, 8, 8, 16, 17)
_LONG_SIZES = (32, 33, 64, 65, 129)
_SEEDS = 100


class Draw:
    def __init__(self, choices: Choices, graph: Graph) -> None:
        self.choices, self.graph, self.style = choices, graph, graph.style
        self.chance, self.pick, self.integer = choices.chance, choices.pick, choices.integer
        self.subject: Value | None = None  # the first operand of the next op, within a chain
        self.in_pattern = False  # optimisers look for constants, so there are more of them

    def on(self, feature: str, odds: float = 1) -> bool:
        return feature in self.style.features and self.chance(odds)

    def maybe(self, draw: Callable[[], T], odds: float = 0.5) -> T | None:
        """An optional attribute or operand."""
        return draw() if self.on("options", odds) else None

    def signature(self, operator: str) -> Signature:
        if (found := signature(operator, self.style.opset)) is None:
            raise Reject
        return found

    def has(self, operator: str, name: str) -> bool:
        return self.signature(operator).has(name)

    # Shapes and axes

    def size(self) -> int:
        if self.on("empty", 0.15):
            return 0
        is_long = self.style.input_elements > 1000 and self.chance(0.3)
        return self.pick(_LONG_SIZES if is_long else _SIZES)

    def shape(self, rank: int, fixed: Collection[int] = (), elements: float = math.inf) -> Shape:
        """No symbol stands at the axes `fixed`."""
        sizes: list[Size] = [
            self.pick(self.style.symbols)
            if not {axis, axis - rank} & {*fixed} and self.on("dynamic", 0.35)
            else self.size()
            for axis in range(rank)
        ]
        while math.prod(map(most, sizes)) > min(elements, self.style.input_elements):
            longest = max(range(rank), key=lambda axis: most(sizes[axis]))
            sizes[longest] = most(sizes[longest]) // 2
        return tuple(sizes)

    def broadcast_to(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        if not self.chance(0.55):
            return shape
        kept = shape[self.integer(0, len(shape)) :]
        return tuple(1 if self.chance(0.35) else size for size in kept)

    def broadcast_with(self, shape: Shape) -> Shape:
        """A shape that may also make the result larger than this one."""
        other = self.broadcast_to(shape)
        if self.chance(0.2):
            other = tuple(self.integer(1, 3) if size == 1 else size for size in shape)
            other = (self.integer(1, 3),) * (len(other) < 5 and self.chance(0.5)) + other
        return other

    def spelled(self, axis: int, rank: int) -> int:
        """The axis, perhaps counted from the end."""
        return axis - rank if self.on("options", 0.4) else axis

    def axis(self, rank: int) -> int:
        return self.spelled(self.integer(0, rank - 1), rank)

    def axes(self, rank: int, among: Sequence[int] | None = None) -> list[int]:
        among = range(rank) if among is None else among
        count = self.integer(1, len(among)) if self.chance(0.45) else 1
        chosen = self.choices.sample(among, count)
        return [self.spelled(a, rank) for a in (chosen if self.chance(0.4) else sorted(chosen))]

    # Operands

    def dtype(self, allowed: Collection[torch.dtype] | None = None) -> torch.dtype:
        fitting = [each for each in self.style.dtypes if allowed is None or each in allowed]
        return self.pick(fitting[: 3 if self.on("mixed", 0.5) else 1])

    def operand(
        self,
        operator: str,
        ranks: Sequence[int] = ANY_RANK,
        *,
        kinds: str = "fib",
        domain: Domain | None = None,
        fixed: Collection[int] = (),
        filled: bool = False,
        elements: float = math.inf,
        at: int = 0,
        dtypes: Collection[torch.dtype] = (),
    ) -> Value:
        """The main operand of an op: mostly an earlier result, of a dtype that the schema allows.

        It has no symbol at the axes `fixed`, and with `filled` it is not empty.
        """
        allowed = self.signature(operator).operand(at).dtypes
        dtypes = [d for d in dtypes or self.style.dtypes if d in allowed and kind(d) in kinds]

        def fits(value: Value) -> bool:
            return (
                value.dtype in dtypes
                and value.rank in ranks
                and value.elements <= elements
                and all(isinstance(value.shape[axis], int) for axis in fixed)
                and not (filled and value.is_empty)
                and (domain is None or domain.holds(value.held))
            )

        if (value := self.subject) is not None:
            self.subject = None
        elif self.graph.data and not self.chance(0.12):
            recent = self.graph.data[:-9:-1]
            order = recent if not self.chance(0.3) else self.choices.sample(recent, len(recent))
            value = next(filter(fits, order), None)
            require(value or self.chance(0.4))  # most models should hang together
        if value is None:
            rank = self.choices.weighted(ranks, [_RANK_WEIGHTS[each] for each in ranks])
            shape, dtype = self.shape(rank, fixed, elements), self.dtype(dtypes)
            value = self.tensor(shape, dtype, domain, 0.15 * self.on("constants"))
            self.graph.data.append(value)
        require(fits(value))
        return value

    def shaped(self, operator: str, shape: Shape, domain: Domain | None = None) -> Value:
        """The main operand of an op that few shapes fit. Only a chain's is an earlier result."""
        if self.subject is None:
            dtype = self.dtype(self.signature(operator).operand(0).dtypes)
            self.subject = self.tensor(shape, dtype, domain)
        return self.operand(operator, (len(shape),), domain=domain, filled=True)

    def other(self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None) -> Value:
        """A further operand that holds data: an earlier value of that shape, or a new one."""
        if not self.in_pattern and self.chance(0.4):
            alike = [v for v in self.graph.data[::-1] if (v.shape, v.dtype) == (shape, dtype)]
            if alike := [v for v in alike if domain is None or domain.holds(v.held)]:
                return self.pick(alike)
        return self.tensor(shape, dtype, domain, 0.8 if self.in_pattern else 0.5)

    def weight(self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None) -> Value:
        return self.tensor(shape, dtype, domain, 0.92 if self.in_pattern else 0.8)

    def tensor(
        self, shape: Shape, dtype: torch.dtype, domain: Domain | None = None, constant: float = 0
    ) -> Value:
        """New data. `constant` are the odds that it is no input of the model."""
        require(math.prod(map(most, shape)) <= self.style.max_elements)
        is_special = self.on("special", 0.5)
        if domain:
            fill = domain.filler(dtype, is_special)
        else:
            fill = self.pick(data.special(dtype) if is_special else data.ordinary(dtype))
        if dtype.is_floating_point and not domain and self.on("nonfinite", 0.4):
            fill = data.with_nonfinite(fill, (math.nan, math.inf, -math.inf))
        return self.filled(fill, shape, dtype, constant)

    def filled(self, fill: data.Filler, shape: Shape, dtype: torch.dtype, constant: float) -> Value:
        seed = self.choices.below(_SEEDS) + _SEEDS * len(self.graph.values)
        sizes = dict.fromkeys(sized(shape, binding) for binding in range(self.style.bindings))
        held = [data.make(fill, seed, each, dtype) for each in sizes]
        if len(held) > 1:
            require(dtype in self.style.dtypes)
            return self.graph.start_from(held, is_input=True)
        may_be_held = self.in_pattern or self.style.features & {"weights", "constants"}
        return self._placed(held[0], is_input=not (may_be_held and self.chance(constant)))

    def indices(self, shape: Shape, size: int, dtypes: Sequence[torch.dtype] = ()) -> Value:
        """Positions below `size`, perhaps counted from the end."""
        require(size)
        low = -size if self.on("options", 0.4) else 0
        dtype = self.pick(dtypes or (torch.int64,))
        return self.filled(lambda rng, n: rng.integers(low, size, n), shape, dtype, 0.65)

    def constant(self, values: Any, dtype: torch.dtype = torch.int64, fed: float = 0) -> Value:
        """These very values. `fed` are the odds that they are an input all the same."""
        return self._placed(torch.tensor(values, dtype=dtype), is_input=self.chance(fed))

    def _placed(self, tensor: torch.Tensor, *, is_input: bool) -> Value:
        """As an input, an initialiser or a `Constant` node."""
        is_input &= tensor.dtype in self.style.dtypes
        has_room = len(self.graph.calls) + 1 < self.graph.room
        if not is_input and has_room and self.on("constants", 0.5):
            with self.graph.attempt():
                return self.constant_node(tensor)
        return self.graph.start_from([tensor] * self.style.bindings, is_input=is_input)

    def constant_node(self, tensor: torch.Tensor) -> Value:
        attributes: dict[str, Any] = {"value": tensor}
        short = {torch.int64: "value_int", torch.float32: "value_float"}.get(tensor.dtype, "")
        is_short = tensor.dim() < 2 and tensor.numel() and self.has("Constant", short)
        if is_short and tensor.isfinite().all() and self.on("options", 0.3):
            attributes = {short + "s" * tensor.dim(): tensor.tolist()}
        return self._add("Constant", (), attributes, 1)[0]

    # Nodes

    def node(self, operator: str, *operands: Any, **named: Any) -> Value:
        """One node, and its first output.

        The schema decides whether a name is an attribute or an operand, as `axes` has been both.
        Plain numbers in an operand's place become a tensor. None leaves something out.
        """
        return self.nodes(operator, 1, *operands, **named)[0]

    def op(self, operator: str, *operands: Any, **named: Any) -> Value:
        """The same, with some of the attributes that nothing else depends on."""
        return self.node(operator, *operands, **{**self.options(operator), **named})

    def options(self, operator: str) -> dict[str, Any]:
        free = self.signature(operator).free
        return {name: self.pick(values) for name, values in free.items() if self.on("options", 0.6)}

    def nodes(self, operator: str, outputs: int, /, *operands: Any, **named: Any) -> list[Value]:
        results = self._add(operator, operands, named, outputs)
        self.graph.data += [each for each in results[::-1] if each.is_tensor]
        return results

    def then(self, value: Value, operator: str) -> Value:
        """Whatever the table draws for that operator, on this value."""
        self.subject = value
        try:
            result: Value = TABLE[operator].draw(self)
        finally:
            self.subject = None
        return result

    def _add(
        self, operator: str, given: Sequence[Any], named: dict[str, Any], outputs: int
    ) -> list[Value]:
        schema, operands = self.signature(operator), list(given)
        named = {name: value for name, value in named.items() if value is not None}
        operands += [named.pop(each.name, None) for each in schema.operands[len(given) :]]
        while operands and operands[-1] is None:
            operands.pop()
        require(named.keys() <= schema.attributes)
        bound: dict[str, torch.dtype] = {}
        refs = [
            None if value is None else self._typed(value, schema.operand(at), bound).ref
            for at, value in enumerate(operands)
        ]
        kwargs = {name: _attribute(name, value) for name, value in named.items()}
        if outputs > 1:
            kwargs[nodes.OUTPUTS] = (True,) * outputs
        return self.graph.add(Call(self.graph.name("v"), schema.op, tuple(refs), kwargs))

    def _typed(self, value: Any, operand: Operand, bound: dict[str, torch.dtype]) -> Value:
        if not isinstance(value, Value):
            dtype = bound.get(operand.variable)
            if dtype is None:
                is_whole = np.asarray(value).dtype.kind == "i" or not np.size(value)
                wanted = ([torch.int64] if is_whole else []) + [torch.float32, torch.bool]
                dtype = next(each for each in wanted if each in operand.dtypes)
            value = self.constant(value, dtype, 0.3 * self.on("data-dependent"))
        if value.is_tensor:
            require(value.dtype in operand.dtypes)
            if operand.variable:
                require(bound.setdefault(operand.variable, value.dtype) == value.dtype)
        result: Value = value
        return result


def _attribute(name: str, value: Any) -> Any:
    """In the form in which a call holds it."""
    if isinstance(value, torch.Tensor):
        tensor = numpy_helper.from_array(to_array(value))
        return helper.make_attribute(name, tensor).SerializeToString()
    if isinstance(value, list | tuple):
        require(value)  # ONNX cannot tell what an empty list is a list of
        return tuple(value)
    return value


def all_of(number: float) -> data.Filler:
    return lambda rng, count: np.full(count, number)
