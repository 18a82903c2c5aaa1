"""A program under construction. Each call runs in eager as it is added, at every binding.

Running the op gives its shapes and dtypes, and refuses what is invalid. So an op's declaration only
has to be right most of the time, and must never make eager read out of bounds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from corpus.program import Call, Input, Program, Ref, Role, schema
from corpus.program.eager import Step, execute
from corpus.program.edit import prune
from corpus.tensors import copy_tensor
from fuzz.generator.choices import Reject, require
from fuzz.generator.sizes import Dynamic, Shape, most, product, size_of
from fuzz.generator.style import Style, kind

_MAX_RANK = 5
_POOL = 24
# Past this, a few more ops overflow float16, and errors drown in the magnitudes.
_MAX_MAGNITUDE = 3e4
# Views in every case, with no two elements in one place. Whether `reshape` or `contiguous` copies
# depends on strides that a compiler is free to choose, so nothing writes to their memory.
WRITABLE_VIEWS = frozenset(
    """view slice select narrow transpose t permute movedim swapaxes squeeze unsqueeze diagonal
    split split_with_sizes chunk unbind unflatten detach mT""".split()  # noqa: SIM905
)


class Full(Exception):
    """The program has as many ops as it may. What a recipe has added so far stays."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the program, with its data in each binding. `base` owns a view's memory."""

    ref: Ref
    tensors: tuple[torch.Tensor, ...]
    shape: Shape
    base: Value | None = None

    @property
    def dtype(self) -> torch.dtype:
        return self.tensors[0].dtype

    @property
    def kind(self) -> str:
        return kind(self.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> int:
        return most(product(self.shape))

    @property
    def memory(self) -> Value:
        return self.base or self


@dataclass
class _State:
    inputs: list[Input] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    ops: int = 0
    pool: list[Value] = field(default_factory=list)  # what a call may read, oldest first
    unread: list[Value] = field(default_factory=list)  # the outputs, were the program to end here
    pinned: list[Value] = field(default_factory=list)
    read_only: set[Value] = field(default_factory=set)
    dims: dict[Dynamic, tuple[Ref, int]] = field(default_factory=dict)
    sizes: dict[Dynamic, Ref] = field(default_factory=dict)

    def copy(self) -> _State:
        return _State(**{k: v if k == "ops" else v.copy() for k, v in vars(self).items()})


class Builder:
    """`admits` sees each call with its operands, before it runs."""

    def __init__(
        self,
        style: Style,
        max_ops: int,
        admits: Callable[[Call, Sequence[Value]], bool],
        step: Step = execute,
    ) -> None:
        self.style, self.max_ops, self.admits = style, max_ops, admits
        self._step = step
        self.state = _State()
        self.autocast: torch.dtype | None = None
        self._lenient = False
        self._overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undo the block if it raises `Reject`, and carry on after it."""
        saved, writes = self.state.copy(), len(self._overwritten)
        try:
            yield
        except Reject:
            self.state = saved
            while len(self._overwritten) > writes:
                tensor, before = self._overwritten.pop()
                tensor.copy_(before)

    def program(self) -> Program:
        state = self.state
        outputs = tuple(dict.fromkeys(value.ref for value in state.unread + state.pinned))
        return prune(Program(tuple(state.inputs), tuple(state.calls), outputs))

    def add_input(self, tensors: Sequence[torch.Tensor], role: Role = "input") -> Value:
        ref = Ref(f"in{len(self.state.inputs)}")
        working = tuple(tensors) * (self.style.bindings // len(tensors))
        if "inplace" in self.style.features:
            working = tuple(map(copy_tensor, working))
        value = self.register(ref, working)
        dynamic = tuple(dim for dim, size in enumerate(value.shape) if isinstance(size, Dynamic))
        self.state.inputs.append(Input(ref.name, tuple(tensors), dynamic, role))
        if role != "input" or 0 in tensors[0].stride():
            self.state.read_only.add(value)
        return value

    def register(
        self, ref: Ref, tensors: Sequence[torch.Tensor], base: Value | None = None
    ) -> Value:
        shape: Shape = tuple(tensors[0].shape)
        if len(tensors) > 1:
            shape = tuple(map(size_of, zip(*(each.shape for each in tensors), strict=True)))
            for dim, size in enumerate(shape):
                if isinstance(size, Dynamic):
                    self.state.dims.setdefault(size, (ref, dim))
        value = Value(ref, tuple(tensors), shape, base)
        if not (value.dtype.is_complex or (value.kind == "f" and value.dtype.itemsize == 1)):
            self.state.pool = [*self.state.pool[-_POOL:], value]  # few ops take those
        return value

    def is_writable(self, value: Value) -> bool:
        return value.memory not in self.state.read_only

    def pin(self, value: Value) -> None:
        """Return a value even if a later call reads it."""
        self.state.pinned.append(value)

    def hide(self, value: Value) -> None:
        """Keep later calls from picking a value as their operand."""
        self.state.pool = [each for each in self.state.pool if each is not value]

    def forget(self, value: Value) -> None:
        """Neither read nor return one of a call's several results."""
        self.hide(value)
        self.state.unread = [each for each in self.state.unread if each is not value]

    def emit(
        self, op: str, args: tuple[Any, ...], kwargs: dict[str, Any], opaque: bool = False
    ) -> Any:
        """Add a call, and return its value or a list of them.

        The size of an `opaque` result depends on the data, so later calls do not pick it up.
        """
        if self.state.ops >= self.max_ops:
            raise Full
        operands: list[Value] = []
        refs = self._symbolic(args, operands)
        named = {key: self._symbolic(arg, operands) for key, arg in kwargs.items()}
        call = schema.with_args(
            Call(f"v{len(self.state.calls)}", op, refs, named, self.autocast), {}
        )
        require(self.admits(call, operands))
        writes = schema.parameters(op)[0].written
        if writes:
            self._prepare_write(operands[0], operands[1:])
        runs = [self._run(call, args, kwargs, binding) for binding in range(self.style.bindings)]
        several = not isinstance(runs[0], torch.Tensor)
        require(not several or len({len(run) for run in runs}) == 1)
        results = list(zip(*runs, strict=True)) if several else [tuple(runs)]
        require(results and all(isinstance(each[0], torch.Tensor) for each in results))
        for tensors in results:
            self._check(tensors, opaque)

        state = self.state
        state.calls.append(call)
        state.ops += 1
        state.unread = [each for each in state.unread if each not in operands]
        if writes:
            # A write is alive only if something reads its memory afterwards.
            owner = operands[0].memory
            self.forget(owner)
            state.pool.append(owner)
            state.unread.append(owner)
            return operands[0]
        values = [
            self._result(call, Ref(call.name, item if several else None), tensors, operands, opaque)
            for item, tensors in enumerate(results)
        ]
        state.unread += values
        return values if several else values[0]

    def _result(
        self,
        call: Call,
        ref: Ref,
        tensors: Sequence[torch.Tensor],
        operands: list[Value],
        opaque: bool,
    ) -> Value:
        if opaque:
            return Value(ref, tuple(tensors), tuple(tensors[0].shape))
        shared = schema.aliased(call)
        sources = [each.memory for each in operands if each.ref in shared]
        if not sources or (call.operator == "to" and sources[0].dtype != tensors[0].dtype):
            return self.register(ref, tensors)
        if call.operator not in WRITABLE_VIEWS or sources[0].dtype != tensors[0].dtype:
            self.state.read_only.update(sources)
        return self.register(ref, tensors, sources[0])

    def _prepare_write(self, destination: Value, sources: Sequence[Value]) -> None:
        require("inplace" in self.style.features and self.is_writable(destination))
        # What an op reads while it overwrites the same memory depends on the order of its loop.
        require(all(each.memory is not destination.memory for each in sources))
        self._overwritten += [(tensor, tensor.clone()) for tensor in destination.tensors]

    def _run(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any], binding: int) -> Any:
        named = {key: _concrete(arg, binding) for key, arg in kwargs.items()}
        try:
            return self._step(call, _concrete(args, binding), named)
        except (RuntimeError, IndexError, ValueError, TypeError, OverflowError) as error:
            raise Reject(f"{call.op}: {error}") from None

    def _check(self, tensors: Sequence[torch.Tensor], opaque: bool) -> None:
        style, first = self.style, tensors[0]
        rare = (
            "complex" if first.is_complex() else ("float8" if "float8" in str(first.dtype) else "")
        )
        is_usual = first.dtype in style.dtypes or first.dtype in (torch.bool, torch.int64)
        require(is_usual or rare in style.features)
        for tensor in tensors:
            require(tensor.dim() == first.dim() <= _MAX_RANK and tensor.dtype == first.dtype)
            require(tensor.numel() <= style.max_elements)
            if not opaque:
                # A compiler may assume that a dynamic size is at least 2.
                sizes = zip(tensor.shape, first.shape, strict=True)
                require(tensor is first or all(a == b or min(a, b) > 1 for a, b in sizes))
            if not tensor.numel():
                require(opaque or self._lenient or "empty" in style.features)
            elif rare or (tensor.is_floating_point() and "nonfinite" not in style.features):
                size = (tensor.float() if rare == "float8" else tensor).abs().max().item()
                require(self._lenient or size <= _MAX_MAGNITUDE)

    @contextmanager
    def lenient(self) -> Iterator[None]:
        """Allow infinite and empty results, for a caller that drops them or makes them finite."""
        self._lenient = True
        try:
            yield
        finally:
            self._lenient = False

    def _symbolic(self, arg: Any, operands: list[Value]) -> Any:
        if isinstance(arg, Value):
            operands.append(arg)
            return arg.ref
        if isinstance(arg, tuple | list):
            return tuple([self._symbolic(each, operands) for each in arg])
        return self._size(arg) if isinstance(arg, Dynamic) else arg

    def _size(self, size: Dynamic) -> Ref:
        state = self.state
        if size not in state.sizes:
            if size in state.dims:
                call = Call("", "aten.sym_size.int", state.dims[size])
            elif size.formula:
                call = Call("", f"operator.{size.formula[0]}", self._symbolic(size.formula[1:], []))
            else:
                raise Reject("no tensor has this size yet")
            state.calls.append(replace(call, name=f"n{len(state.calls)}"))
            state.sizes[size] = Ref(state.calls[-1].name)
        return state.sizes[size]


def _concrete(arg: Any, binding: int) -> Any:
    if isinstance(arg, Value):
        return arg.tensors[binding]
    if isinstance(arg, tuple | list):
        return tuple([_concrete(each, binding) for each in arg])
    return arg.sizes[binding] if isinstance(arg, Dynamic) else arg
