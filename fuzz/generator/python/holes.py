"""Fills the holes of a piece of Python, such as `$seq`, with live values or with new ones."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from fuzz.generator.choices import require
from fuzz.generator.python.world import Entry, World

_RECENT = 3
# What a hole may be, and which live values may stand in it.
_FORMS: dict[str, tuple[str, ...]] = {
    "small": ("1", "2", "3"),
    "int": ("0", "1", "2", "3", "-1", "-2", "5"),
    "float": ("0.5", "2.0", "-1.5", "0.0", "-0.0", "2.5"),
    "str": ("'a'", "'b'", "''", "'ab'", "'a b'", "'B,a'", "'12'", "' a'", "'{}'", "'%s'"),
    "lit": (*("$int",) * 5, *("$str",) * 3, "$float", "$float", "True", "False", "None", "$rare"),
    "rare": ("b'ab'", "1j", "float('inf')", "2 ** 64", "()", "($int, $str)"),
    "hashable": ("'a'", "'b'", "'c'", "0", "1", "2", "$lit"),
    "item": ("$lit", "$int", "$int", "$v", "[$int]"),
    "ints": ("[$int, $int]", "[$int, $int, $int]", "($int, $int)", "range($small)"),
    "pairs": ("[($hashable, $item), ($hashable, $item)]",),
    "seq": ("$ints", "$ints", "[$item, $item]", "($item, $item)", "[]", "$str", "$pairs", "$map"),
    "map": ("{'a': $item, 'b': $item}", "{$hashable: $int, $hashable: $int}", "{'a': $int}", "{}"),
    "set": ("{$hashable}", "{$hashable, $hashable}", "set()", "frozenset([$int, $int])"),
    "tensor": ("torch.tensor([$float, $float])", "torch.tensor($int)", "torch.ones(2, 2)"),
    "any": ("$lit", "$lit", "$lit", "$seq", "$map", "$set"),
    "fn": (
        *("(lambda *args: args)", "(lambda item: item)", "(lambda item: $any)", "(lambda: $any)"),
        *(
            "(lambda item: item == $int)",
            "(lambda item, other=$lit: item + other)",
            "$type",
            "$type",
        ),
        *("abs", "len", "max", "operator.add", "operator.neg", "None"),
    ),
    "type": ("int", "str", "list", "dict", "tuple", "float", "bool", "set", "torch.Tensor"),
    "error": ("ValueError", "KeyError", "StopIteration", "AttributeError", "RuntimeError"),
    "attribute": ("value", "value", "other"),
    "name": ("'$attribute'",),
    "spec": ("", ">4", "03", ".1f", "d", "s", "^5"),
    "slice": ("$int:", ":$int", "::-1", ":", "$int:$int", "::2", "$int:$int:$int"),
    "effect": ("", "self.calls += 1\n"),
}
_LIVE: dict[str, tuple[float, Callable[[Any], object]]] = {
    "any": (0.65, lambda value: True),
    "int": (0.1, lambda value: type(value) is int),
    "seq": (0.7, lambda value: hasattr(type(value), "__iter__") and not isinstance(value, type)),
    "map": (0.6, lambda value: issubclass(type(value), Mapping)),
    "tensor": (0.8, lambda value: issubclass(type(value), torch.Tensor)),
    "fn": (0.5, callable),
    "type": (0.3, lambda value: issubclass(type(value), type)),
}
_ALIKE = (
    *((bool, "$lit"), (int, "$int"), (float, "$float"), (str, "$str"), (bytes, "b'a'")),
    *((list, "[$item, $item]"), (tuple, "($item, $item)"), (Mapping, "$map")),
    *((collections.abc.Set, "$set"), (torch.Tensor, "$tensor"), (Iterable, "$seq")),
)
_NAMES = sorted([*_FORMS, "v", "r", "arg", "key", "new"], key=len, reverse=True)
_HOLE = re.compile(rf"\$({'|'.join(_NAMES)})")


def live(world: World, is_wanted: Callable[[Any], object] = lambda value: True) -> Entry:
    """Often one of the newest, so that statements build on each other."""
    found = world.pool(is_wanted)
    return world.choices.pick(found[-_RECENT:] if world.choices.chance(0.3) else found)


def fill(world: World, text: str, receiver: Entry | None = None) -> str:
    """`$arg` and `$key` are made to suit the receiver, which is `$r`."""
    return _HOLE.sub(lambda hole: _drawn(world, hole[1], receiver), text)


def _drawn(world: World, hole: str, receiver: Entry | None) -> str:
    choices = world.choices
    if hole == "new":
        return world.new()
    if hole == "v":
        return live(world).text
    if hole == "r":
        require(receiver)
        return receiver.text if receiver else ""
    if hole == "key":
        keys = _held(receiver.value, keys=True) if receiver else []
        return choices.pick(keys) if keys and choices.chance(0.7) else fill(world, "$hashable")
    if hole == "arg":
        return _argument(world, receiver)
    if hole in _LIVE and choices.chance(_LIVE[hole][0]) and world.pool(_LIVE[hole][1]):
        return live(world, _LIVE[hole][1]).text
    return fill(world, choices.pick(_FORMS[hole]))


def _argument(world: World, receiver: Entry | None) -> str:
    choices, kind = world.choices, type(receiver.value) if receiver else None
    if kind and choices.chance(0.35):
        if choices.chance(0.3):
            return live(world, lambda value: type(value) is kind).text
        return fill(world, next((text for base, text in _ALIKE if issubclass(kind, base)), "$any"))
    if receiver and choices.chance(0.25) and (held := _held(receiver.value)):
        return choices.pick(held)
    return fill(world, choices.pick(("$int", "$int", "$any", "$any", "$v", "$seq")))


def _held(value: Any, keys: bool = False) -> list[str]:
    """The plain items of a container, or what indexes it."""
    kind = type(value)
    if issubclass(kind, dict):
        items = list(dict.keys(value))
    elif keys:
        items = [] if issubclass(kind, Mapping) else [0, 1, -1]
    else:
        items = list(value) if kind in (list, tuple, str, range, collections.deque) else []
        items = sorted(value, key=repr) if kind in (set, frozenset) else items
    return [repr(each) for each in items if type(each) in (int, str, bool, type(None))]
