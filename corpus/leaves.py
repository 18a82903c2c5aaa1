"""What nested inputs and results hold, each with the way to it."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

_MOST_OBJECTS_DEEP = 6
_CONTAINERS = (tuple, list, deque, Mapping)


def leaves(tree: Any, path: str = "", inside: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Paths read as Python does: `[0]['logits'].data`. Dataclasses and other objects are opened."""
    depth = sum(not isinstance(each, _CONTAINERS) for each in inside)
    if isinstance(tree, torch.Tensor) or depth == _MOST_OBJECTS_DEEP:
        yield path, tree
    elif not any(each is tree for each in inside):
        for key, member in _members(tree):
            if member is tree:
                yield path, tree
            else:
                yield from leaves(member, path + key, (*inside, tree))


def _members(value: Any) -> list[tuple[str, Any]]:
    """One level, since an object may hold itself. A leaf is its own only member."""
    if isinstance(value, _CONTAINERS):
        plain = dict(value) if isinstance(value, Mapping) else tuple(value)
        pairs, _ = pytree.tree_flatten_with_path(plain, lambda each: each is not plain)
        return [(pytree.keystr(keys), member) for keys, member in pairs]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [each.name for each in dataclasses.fields(value)]
        return [(f".{name}", getattr(value, name, None)) for name in names]
    if hasattr(value, "__dict__") and not (callable(value) or isinstance(value, ModuleType | Enum)):
        return [(f".{name}", each) for name, each in vars(value).items() if name[:2] != "__"]
    return [("", value)]


def tensor_leaves(tree: Any) -> list[torch.Tensor]:
    """The tensors in nested inputs or results, in the order in which a program lists them."""
    return [leaf for _, leaf in leaves(tree) if isinstance(leaf, torch.Tensor)]


def map_tensors(change: Callable[[torch.Tensor], Any], tree: Any) -> Any:
    """Nested inputs or results with each tensor changed."""
    return pytree.tree_map_only(torch.Tensor, change, tree)
