"""Eager PyTorch with faults in what it keeps between calls.

fuzz run --target benchmarks/yardstick/state.py:target --with aliases,calls
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

FAULTS = """dtype_has_no_guard empty_batch_has_no_guard integer_argument_baked_in
    new_hooks_ignored strided_input_read_backwards written_weight_is_cached
    repeated_input_gets_one_write default_dtype_baked_in submodule_is_cached
    fourth_call_takes_the_third_result""".split()  # noqa: SIM905


class Compiled:
    def __init__(self, module: torch.nn.Module, on: set[str]) -> None:
        self.module, self.on = module, on
        self.first: tuple[Any, ...] | None = None
        self.results: list[Any] = []
        self.weights = {n: (w, w.detach().clone()) for n, w in module.named_buffers()}
        self.children = dict(module._modules)
        self.default_dtype = torch.get_default_dtype()

    def guarded(self, first: Any, now: Any) -> Any:
        if type(now) is int and now != first and "integer_argument_baked_in" in self.on:
            return first
        if not (torch.is_tensor(first) and torch.is_tensor(now)):
            return now
        if now.dtype != first.dtype and "dtype_has_no_guard" in self.on:
            return now.to(first.dtype)
        if first.numel() and not now.numel() and "empty_batch_has_no_guard" in self.on:
            raise IndexError("the kernel reads element 0 of an empty buffer")
        is_new_layout = first.is_contiguous() and not now.is_contiguous() and now.dim()
        if is_new_layout and "strided_input_read_backwards" in self.on:
            return now.flip(-1)
        return now

    def restore(self) -> None:
        for name, (weight, values) in self.weights.items():
            is_same = dict(self.module.named_buffers()).get(name) is weight
            is_same = is_same and weight.shape == values.shape and weight.is_floating_point()
            if is_same and "written_weight_is_cached" in self.on and not weight.equal(values):
                weight.data = values.clone()
        for name, child in self.children.items():
            if self.module._modules.get(name) is not child and "submodule_is_cached" in self.on:
                self.module._modules[name] = child
            if child is not None and child._forward_hooks and "new_hooks_ignored" in self.on:
                child._forward_hooks.clear()

    def __call__(self, *inputs: Any) -> Any:
        if self.first is None:
            self.first = inputs
        else:
            inputs = tuple(map(self.guarded, self.first, inputs))
            self.restore()
        repeated = [x for at, x in enumerate(inputs) if any(x is y for y in inputs[:at])]
        saved = [(x, x.clone()) for x in repeated if torch.is_tensor(x)]
        now = torch.get_default_dtype()
        if now != self.default_dtype and "default_dtype_baked_in" in self.on:
            torch.set_default_dtype(self.default_dtype)
        try:
            result = self.module(*inputs)
        finally:
            torch.set_default_dtype(now)
        for x, before in saved:
            if "repeated_input_gets_one_write" in self.on and not x.equal(before):
                x.data.copy_(before) if 0 not in x.stride() else None
        self.weights = {n: (w, w.detach().clone()) for n, w in self.module.named_buffers()}
        self.results.append(result)
        if len(self.results) == 4 and "fourth_call_takes_the_third_result" in self.on:
            shapes = [[t.shape for t in tree_leaves(each)] for each in self.results[-2:]]
            return self.results[-2] if shapes[0] == shapes[1] else result
        return result


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    return Compiled(module, set(only.split("+") if only else FAULTS))
