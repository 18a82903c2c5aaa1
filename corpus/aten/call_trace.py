"""Turns one call of a function into a program, many times faster than a tracer would."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from corpus.aten.capture import normalised
from corpus.leaves import map_tensors, tensor_leaves
from corpus.program import REJECTED, Arg, Block, Call, Input, Program, Ref, Role
from corpus.program.eager import tensors_in
from corpus.program.edit import prune
from corpus.tensors import copy_tensor

_IDLE = ("aten.lift_fresh.default", "aten.detach_.default")  # they come with `torch.tensor`


class _Recorder(TorchDispatchMode):
    """In inference mode a composite op reaches it whole, as it reaches `torch.export`."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: list[Input] = []
        self.calls: list[Call] = []
        self._known: dict[int, tuple[Ref, torch.Tensor]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    def add_input(self, tensor: torch.Tensor, role: Role) -> None:
        with torch.inference_mode(False):
            value = copy_tensor(tensor.detach())
        self.inputs.append(Input(f"in{len(self.inputs)}", (value,), role=role))
        self._known[id(tensor)] = Ref(self.inputs[-1].name), tensor

    def arg(self, value: Any) -> Arg:
        if isinstance(value, tuple | list):
            return tuple(map(self.arg, value))
        if isinstance(value, torch.Tensor) and id(value) not in self._known:
            self.add_input(value, "parameter" if type(value) is torch.nn.Parameter else "buffer")
        return self._known[id(value)][0] if isinstance(value, torch.Tensor) else value

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, f"v{len(self.calls)}"
        if func.namespace != "aten" or str(func) in _IDLE:
            return func(*args, **kwargs)
        named = {key: self.arg(each) for key, each in kwargs.items()}
        self.calls.append(normalised(Call(name, str(func), self.arg(args), named)))
        result = func(*args, **kwargs)
        if not (tensors_in(result) or func._schema.is_mutable):
            self.calls.pop()  # a number that is read becomes a literal
        several = isinstance(result, tuple | list)
        for item, each in enumerate(result if several else [result]):
            if isinstance(each, torch.Tensor):
                self._known[id(each)] = Ref(name, item if several else None), each
        return result


def trace_call(
    function: Callable[..., Any], args: Any, kwargs: Any, is_rejected: bool = False
) -> Program:
    """Its tensors are the inputs. If `is_rejected`, the program ends with the op that raises."""
    args, kwargs = map_tensors(lambda each: copy_tensor(each.detach()), (args, kwargs))
    recorder, results = _Recorder(), []
    for each in tensor_leaves((args, kwargs)):
        recorder.add_input(each, "input")
    with torch.inference_mode(), suppress(Exception) if is_rejected else nullcontext(), recorder:
        results = tensor_leaves(function(*args, **kwargs))
    outputs = tuple(dict.fromkeys(map(recorder.arg, results)))
    program = Program(tuple(recorder.inputs), tuple(recorder.calls), outputs)
    return prune(rejected(program) if is_rejected else program)


def rejected(program: Program) -> Program:
    """It is only valid if eager does reject its last call."""
    last = replace(program.calls[-1], blocks=(Block(REJECTED),))
    return replace(program, calls=(*program.calls[:-1], last), outputs=(Ref(last.name),))
