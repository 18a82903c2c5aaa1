"""A model as it grows. Each node runs in the reference as it is added, at every set of sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch

from corpus.onnx import nodes
from corpus.program import Call, Input, Ref, map_refs
from corpus.program.eager import execute
from fuzz.generator.choices import Reject, require
from fuzz.generator.onnx import defined
from fuzz.generator.onnx.style import Shape, Style, most


@dataclass(frozen=True, eq=False)
class Value:
    """`held` has a tensor for each binding. A sequence has the shape and dtype of no tensor."""

    ref: Ref
    held: tuple[Any, ...]
    shape: Shape
    dtype: torch.dtype
    is_finite: bool = True

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.held[0], torch.Tensor)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return math.prod(map(most, self.shape))

    @property
    def is_empty(self) -> bool:
        return any(not each.numel() for each in self.held)

    def size(self, axis: int) -> int:
        """For an op that needs to know it."""
        if not isinstance(size := self.shape[axis], int):
            raise Reject
        return size


def value_of(ref: Ref, held: Sequence[Any]) -> Value:
    if not isinstance(held[0], torch.Tensor):
        return Value(ref, tuple(held), (), torch.bool)
    require(len({each.dim() for each in held}) == 1)
    sizes = zip(*(each.shape for each in held), strict=True)
    shape = tuple(each[0] if len(set(each)) == 1 else each for each in sizes)
    return Value(ref, tuple(held), shape, held[0].dtype, all(map(defined.is_finite, held)))


@dataclass
class Graph:
    style: Style
    room: float  # for this many nodes
    admits: Callable[[str], bool]  # an operator
    inputs: list[Input] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    data: list[Value] = field(default_factory=list)  # what a later node may take as its operand
    values: dict[Ref, Value] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=count)

    def name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undoes all that was added, if it is rejected."""
        lists: list[list[Any]] = [self.inputs, self.calls, self.data]
        lengths = [len(each) for each in lists]
        try:
            yield
        except Reject:
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]

    def define(self, ref: Ref, held: Sequence[Any]) -> Value:
        value = self.values[ref] = value_of(ref, held)
        require(value.elements <= self.style.max_elements)
        return value

    def start_from(self, held: Sequence[torch.Tensor], *, is_input: bool) -> Value:
        """An input of the model, or an initialiser."""
        value = self.define(Ref(self.name("x" if is_input else "w")), held)
        dynamic = tuple(axis for axis, size in enumerate(value.shape) if not isinstance(size, int))
        kept = tuple(held[: None if dynamic else 1])
        self.inputs.append(Input(value.ref.name, kept, dynamic, "input" if is_input else "buffer"))
        return value

    def add(self, call: Call) -> list[Value]:
        """The values of the outputs that the node has."""
        require(len(self.calls) < self.room and self.admits(call.operator))
        is_finite = all(self.values[ref].is_finite for ref in call.refs())
        takes_nonfinite = defined.takes_nonfinite(call.op)
        require(is_finite or takes_nonfinite)
        runs = [self._run(call, binding) for binding in range(self.style.bindings)]
        results = [
            self.define(ref, [run if ref.item is None else run[ref.item] for run in runs])
            for ref in nodes.results(call)
            if ref
        ]
        features = self.style.features
        for value in (each for each in results if each.is_tensor):
            require("empty" in features or not value.is_empty or call.operator == "Constant")
            is_wild = takes_nonfinite and "nonfinite" in features
            require(is_wild or all(map(defined.is_tame, value.held)))
        self.calls.append(call)
        return results

    def _run(self, call: Call, binding: int) -> Any:
        def held(ref: Ref) -> Any:
            return self.values[ref].held[binding]

        args = map_refs(call.args, held)
        kwargs = {key: map_refs(arg, held) for key, arg in call.kwargs.items()}
        try:
            result = execute(call, args, kwargs)
            overflows = defined.overflows(call, args, kwargs, result)
        except Exception:  # the evaluator raises whatever NumPy does
            raise Reject from None
        require(not overflows)
        return result
