"""Records the ATen calls of any Python code as a program. No tracer has to understand it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch._ops import HigherOrderOperator
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from corpus.device import CPU, random_state
from corpus.program import Arg, Call, Input, Program, Ref
from corpus.program.eager import tensors_in
from corpus.tensors import copy_tensor, dense, is_plain

_READ = "aten._local_scalar_dense.default"
_BATCH_NORM = "aten.native_batch_norm.default"
_SOFTMAXES = ("aten._softmax.default", "aten._log_softmax.default")
_READS_FOLLOWED = 8


class Tape(TorchDispatchMode):
    """A tensor is known by its place in memory, so `.data` and saved tensors need no care.

    It records what a compiler would compute, and what follows from that: the calls made while
    `inside` is set, backward passes, and calls on their results. Whatever else a run makes is a
    constant. So are random numbers, unless they are drawn inside and `follows_draws` is false, or
    their op also computes with its operands.
    Wherever the calls ran, the program is one for the CPU.
    """

    supports_higher_order_operators = True

    def __init__(self, *, inside: bool = True, follows_draws: bool = False) -> None:
        super().__init__()
        self.inside, self._follows_draws = inside, follows_draws
        self.saw_a_gpu = False
        self.backward: set[str] = set()  # the names of the calls of backward passes
        self._computed: set[Any] = set()  # the memories that recorded calls have written
        self._inputs: list[Input] = []
        self._calls: list[Call] = []
        self._refs: dict[Any, Ref] = {}
        self._memories: dict[Any, Ref] = {}  # for each storage, a value that starts at its start
        self._alive: list[torch.Tensor] = []  # so that no address is used twice
        self._reads: list[tuple[Any, Ref, Ref]] = []  # of `item`: number, its ref, its tensor

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    @contextmanager
    def within(self) -> Iterator[None]:
        before, self.inside = self.inside, True
        try:
            yield
        finally:
            self.inside = before

    def program(self, outputs: list[Ref]) -> Program:
        return Program(tuple(self._inputs), tuple(self._calls), tuple(outputs))

    def keep(self, value: torch.Tensor | bool | int | float) -> Ref:
        """A plain tensor that holds what this value holds now, whatever is written later."""
        with _disable_current_modes():
            if not isinstance(value, torch.Tensor):
                return self._number(value)
            if is_plain(value):
                return self._add("aten.clone.default", self._ref(value))
            if value.is_meta or value.is_nested or value.is_quantized:
                return self._constant(dense(value))
            return self._add("aten.to_dense.default", self._ref(value))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # the subclass goes first, and its own calls come back here
        kwargs = kwargs or {}
        in_backward = torch._C._current_graph_task_id() != -1
        if func.namespace == "profiler" or not (in_backward or self._matters(func, args, kwargs)):
            return func(*args, **kwargs)
        if isinstance(func, HigherOrderOperator):
            return self._opaque(func(*args, **kwargs))
        operands, named = self._arg(args), {key: self._arg(each) for key, each in kwargs.items()}
        may_draw = torch.Tag.nondeterministic_seeded in func.tags
        before = random_state() if may_draw else None
        result = func(*args, **kwargs)
        drew = may_draw and (named.get("generator") or before != random_state())
        is_followed = drew and self._follows_draws and _only_draws(func, args)
        if is_followed or (drew and not (self.inside or in_backward)):
            if args and result is args[0]:
                self._add("aten.copy_.default", operands[0], self._constant(result))
            return result
        op = str(func).replace("lift_fresh.", "alias.")
        if op == _READ:
            source = self._add("aten.clone.default", *operands)
            self._reads.append((result, self._add(op, source), source))
            return result
        if torch.Tag.inplace_view in func.tags:  # the tensor has another shape from now on
            self._refs = {key: ref for key, ref in self._refs.items() if ref != operands[0]}
        if op == _BATCH_NORM and args[5] and args[3] is not None:
            # It writes its running statistics, though its schema does not say so.
            ref = self._add("aten._native_batch_norm_legit_functional.default", *operands)
            for at in (3, 4):
                self._add("aten.copy_.default", operands[at], Ref(ref.name, at))
        elif op in _SOFTMAXES and args[2]:  # only a GPU's kernel widens its operand itself
            wide = self._add("aten.to.dtype", operands[0], torch.float32)
            ref = self._add(op, wide, operands[1], False)
        else:
            ref = self._add(op, *operands, **named)
        self.backward.update([ref.name] * in_backward)
        several = isinstance(result, tuple | list)
        for item, each in enumerate(result if several else [result]):
            if isinstance(each, torch.Tensor):
                self._note(each, Ref(ref.name, item if several else None))
        made = (
            tensors_in(args[:1]) if result is None else [] if func.is_view else tensors_in(result)
        )
        self._computed.update(_place(each)[0] for each in made)
        return result

    def _matters(self, func: Any, args: Any, kwargs: dict[str, Any]) -> bool:
        if self.inside:
            return True
        memories = {_place(each)[0] for each in tensors_in((*args, *kwargs.values()))}
        writes = not isinstance(func, HigherOrderOperator) and func._schema.is_mutable
        return not memories.isdisjoint(self._memories if writes else self._computed)

    def _opaque(self, result: Any) -> Any:
        """The results of a call that holds functions, with the error of one composite op."""
        for each in tensors_in(result):
            if each.is_floating_point():
                held = self._constant(each)
                self._note(each, self._add("aten.lerp.Scalar", held, held, 0))
                self._computed.add(_place(each)[0])
        return result

    def _add(self, op: str, /, *args: Arg, **kwargs: Arg) -> Ref:
        self._calls.append(Call(f"v{len(self._calls)}", op, args, kwargs))
        return Ref(self._calls[-1].name)

    def _constant(self, tensor: torch.Tensor) -> Ref:
        self.saw_a_gpu |= tensor.is_cuda
        self._inputs.append(Input(f"in{len(self._inputs)}", (copy_tensor(tensor, device=CPU),)))
        return Ref(self._inputs[-1].name)

    def _arg(self, arg: Any) -> Arg:
        if isinstance(arg, tuple | list):
            return tuple(self._arg(each) for each in arg)
        if isinstance(arg, torch.device) and arg.type == "cuda":
            self.saw_a_gpu = True
            return torch.device(CPU)
        if isinstance(arg, float) and not arg.is_integer():  # a whole one is often a coincidence
            recent = reversed(self._reads[-_READS_FOLLOWED:])
            return next((ref for number, ref, _ in recent if number == arg), arg)
        return self._ref(arg) if isinstance(arg, torch.Tensor) else arg

    def _ref(self, tensor: torch.Tensor) -> Ref:
        if (key := _place(tensor)) in self._refs:
            return self._refs[key]
        if not is_plain(tensor):
            return self._note(tensor, self._constant(tensor))
        if key[0] not in self._memories:
            whole = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
            whole.set_(tensor.untyped_storage())
            self._memories[key[0]] = self._constant(whole)
        view = self._add("aten.as_strided.default", self._memories[key[0]], *key[1:4])
        return self._note(tensor, self._add("aten._conj.default", view) if key[4] else view)

    def _note(self, tensor: torch.Tensor, ref: Ref) -> Ref:
        self._alive.append(tensor.detach())
        self._refs[key := _place(tensor)] = ref
        if is_plain(tensor):
            self._memories.setdefault(key[0], ref)
        else:
            self._alive.append(tensor)
        return ref

    def _number(self, number: bool | int | float) -> Ref:
        """A float that Python has computed from tensors is as uncertain as they are."""
        for read, _, source in reversed(self._reads):
            if type(read) is type(number) and read == number:
                return source
        wide = torch.float64 if isinstance(number, float) else None
        total = self._constant(torch.tensor(number, dtype=wide))
        for read, _, source in self._reads[-_READS_FOLLOWED:] if wide else ():
            if isinstance(read, float) and read and read - read == 0:
                error = self._add("aten.sub.Tensor", self._add("aten.to.dtype", source, wide), read)
                total = self._add("aten.add.Tensor", total, error, alpha=max(1, abs(number / read)))
        return total


def _only_draws(func: Any, args: Any) -> bool:
    """Whether a random op reads no operand's values: it makes a tensor, or fills one.

    Any other, such as the one kernel that dropout is on CUDA, passes its operand's rounding on.
    That kernel's mask also depends on the operand's alignment, which a compiler may change.
    """
    fills = func._schema.is_mutable or func._schema.name.endswith("_like")
    return len(tensors_in(args)) <= (1 if fills else 0)


def _place(tensor: torch.Tensor) -> tuple[Any, ...]:
    if not is_plain(tensor):
        return (id(tensor),)
    memory = tensor.untyped_storage()._cdata, tensor.dtype
    layout = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
    return memory, *layout, tensor.is_conj(), tensor.is_neg()
