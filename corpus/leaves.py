"""What nested inputs and results hold, each with the way to it."""

from __future__ import annotations

import copyreg
import dataclasses
from collections import deque
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from enum import Enum
from itertools import islice
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

_MOST_OBJECTS_DEEP, _MOST_DRAINED = 6, 1000
_CONTAINERS = (tuple, list, deque, Mapping, KeysView, ValuesView, ItemsView)


def leaves(
    tree: Any, path: str = "", inside: tuple[Any, ...] = (), *, drains: bool = False
) -> Iterator[tuple[str, Any]]:
    """Paths read as Python does: `[0]['logits'].data`. Dataclasses and other objects are opened.

    An iterator is a leaf, unless `drains` allows to use it up.
    """
    if drains and isinstance(tree, Iterator):
        tree = list(islice(tree, _MOST_DRAINED))
    depth = sum(not isinstance(each, _CONTAINERS) for each in inside)
    if isinstance(tree, torch.Tensor) or depth == _MOST_OBJECTS_DEEP:
        yield path, tree
    elif not any(each is tree for each in inside):
        for key, member in _members(tree):
            if member is tree:
                yield path, tree
            else:
                yield from leaves(member, path + key, (*inside, tree), drains=drains)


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
        members = [(f".{name}", each) for name, each in vars(value).items() if name[:2] != "__"]
        # An exception or a subclass of a built-in type keeps its value elsewhere.
        return members or [("", value)]
    slots = [n for n in copyreg._slotnames(type(value)) if n[:1] != "_"]  # type: ignore[attr-defined]
    if slots and not callable(value) and type(value).__repr__ is object.__repr__:
        return [(f".{name}", getattr(value, name, None)) for name in slots]
    return [("", value)]


def tensor_leaves(tree: Any) -> list[torch.Tensor]:
    """The tensors in nested inputs or results, in the order in which a program lists them."""
    return [leaf for _, leaf in leaves(tree) if isinstance(leaf, torch.Tensor)]


def map_tensors(change: Callable[[torch.Tensor], Any], tree: Any) -> Any:
    """Nested inputs or results with each tensor changed."""
    return pytree.tree_map_only(torch.Tensor, change, tree)
