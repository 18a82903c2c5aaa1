"""A module as it was, to put it back after eager or a target has changed it."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy
from typing import Any

import torch

from corpus.tensors import copy_tensor, identical, is_plain, unexpanded


def weights(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {**dict(module.named_parameters()), **dict(module.named_buffers())}


class Snapshot:
    """Holds each submodule's class and members, and a copy of each of its tensors.

    A deep copy for the target would not do: a hook or a closure would still reach the original.
    """

    def __init__(self, module: torch.nn.Module) -> None:
        self._module, self._weights = module, weights(module)
        self._classes = [(each, type(each)) for each in module.modules()]
        members = [each for part, _ in self._classes for each in (vars(part), *vars(part).values())]
        self._containers: list[tuple[Any, Any]] = [
            (each, copy(each) if each else ()) for each in members if isinstance(each, dict | list)
        ]
        tensors = [*self._weights.values(), *(m for m in members if isinstance(m, torch.Tensor))]
        self._tensors = {id(each): (each, each.data, copy_tensor(each)) for each in tensors}
        self.holds_tensors = bool(tensors)

    def __enter__(self) -> Snapshot:
        return self

    def __exit__(self, *_: object) -> None:
        self.restore()

    def changed(self) -> list[str]:
        """The names of the parameters and buffers that hold something else now."""
        return [
            name
            for name, now in weights(self._module).items()
            if name in self._weights
            and not identical(now, self._tensors[id(self._weights[name])][2])
        ]

    def is_intact(self) -> bool:
        """Whether the module has the same members as before, with the same values."""
        for container, before in self._containers:
            now, then = (c.values() if isinstance(c, dict) else c for c in (container, before))
            if len(now) != len(then) or any(a is not b for a, b in zip(now, then, strict=True)):
                return False
        return all(identical(tensor, before) for tensor, _, before in self._tensors.values())

    def restore(self) -> None:
        for part, kind in self._classes:
            if type(part) is not kind:
                part.__class__ = kind
        for container, before in self._containers:
            if container or before:
                container.clear()
                (container.extend if isinstance(container, list) else container.update)(before)
        for key in self._tensors:
            self._put_back(key)

    def restore_weights(self, names: Collection[str]) -> None:
        """Only these, and none of what a compiler has made of the others."""
        for name in names:
            owner, _, member = name.rpartition(".")
            setattr(self._module.get_submodule(owner), member, self._weights[name])
            self._put_back(id(self._weights[name]))

    def _put_back(self, key: int) -> None:
        tensor, memory, before = self._tensors[key]
        if not is_plain(before):
            return
        if tensor.dtype != memory.dtype or not tensor.is_set_to(memory):
            tensor.data = memory
        if not identical(memory, before):
            memory[unexpanded(memory)].copy_(before[unexpanded(memory)])
