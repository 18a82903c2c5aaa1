"""Eager PyTorch with faults in its caches and its aliases.

fuzz run --target benchmarks/yardstick/caches.py:target --with aliases,calls
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

FAULTS = """float_argument_baked_in mode_baked_in grown_input_is_cut size_one_is_broadcast
    replaced_parameter_is_kept autocast_is_ignored third_compile_overflows
    outputs_are_copied overlapping_inputs_are_copied output_buffer_is_reused""".split()  # noqa: SIM905


class Compiled:
    def __init__(self, module: torch.nn.Module, on: set[str]) -> None:
        self.module, self.on = module, on
        self.first: tuple[Any, ...] | None = None
        self.mode, self.parameters = module.training, dict(module._parameters)
        self.signatures: set[str] = set()
        self.last: Any = None

    def specialised(self, first: Any, now: Any) -> Any:
        if type(now) is float and now != first and "float_argument_baked_in" in self.on:
            return first
        if not (torch.is_tensor(first) and torch.is_tensor(now) and first.dim() == now.dim() > 0):
            return now
        if len(now) > len(first) > 0 and "grown_input_is_cut" in self.on:
            return now[: len(first)]
        if len(now) == 1 < len(first) and "size_one_is_broadcast" in self.on:
            return now.expand(len(first), *now.shape[1:])
        return now

    def guard(self, inputs: tuple[Any, ...]) -> None:
        if self.module.training != self.mode and "mode_baked_in" in self.on:
            self.module.train(self.mode)
        for name, kept in self.parameters.items():
            is_new = self.module._parameters.get(name) is not kept
            if is_new and "replaced_parameter_is_kept" in self.on:
                self.module._parameters[name] = kept
        tensors = [each for each in inputs if torch.is_tensor(each)]
        self.signatures.add(str([(each.dtype, each.shape, each.stride()) for each in tensors]))
        if len(self.signatures) > 2 and "third_compile_overflows" in self.on:
            raise MemoryError("the cache has room for two graphs")

    def separated(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        seen, apart = set[int](), []
        for each in inputs:
            place = each.untyped_storage().data_ptr() if torch.is_tensor(each) else 0
            if place and place in seen and "overlapping_inputs_are_copied" in self.on:
                each = each.clone()
            seen.add(place)
            apart.append(each)
        return tuple(apart)

    def returned(self, result: Any, inputs: tuple[Any, ...]) -> Any:
        is_given = any(out is each for out in tree_leaves(result) for each in inputs)
        if is_given and "outputs_are_copied" in self.on:
            return tree_map_only(torch.Tensor, torch.clone, result)
        last, self.last = self.last, result
        if torch.is_tensor(last) and torch.is_tensor(result) and last.dtype == torch.int64:
            fits = (last.shape, last.dtype) == (result.shape, result.dtype) and last._base is None
            if fits and last.is_contiguous() and "output_buffer_is_reused" in self.on:
                return last.copy_(result.clone())
        return result

    def __call__(self, *inputs: Any) -> Any:
        self.first = self.first or inputs
        inputs = self.separated(tuple(map(self.specialised, self.first, inputs)))
        self.guard(inputs)
        context: Any = nullcontext()
        if torch.is_autocast_enabled("cpu") and "autocast_is_ignored" in self.on:
            context = torch.autocast("cpu", enabled=False)
        with context:
            return self.returned(self.module(*inputs), inputs)


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    return Compiled(module, set(only.split("+") if only else FAULTS))
