"""Calls of whatever `dir()` finds in a module or a value. Their arguments are guessed."""

from __future__ import annotations

import builtins
import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import torch

from corpus.python.play import MODULE
from fuzz.generator.choices import Reject
from fuzz.generator.python.holes import fill, live
from fuzz.generator.python.specials import SPECIALS
from fuzz.generator.python.world import Entry, World, is_own

Maker = Callable[[], str]  # each call guesses anew

# What reaches outside the program, or gives what Python does not fix.
_BARRED = re.compile(
    "_.*|open|input|exec|eval|compile|exit|quit|help|breakpoint|license|credits|copyright|globals"
    "|locals|dir|id|memoryview|super|a(iter|next)|is_(not)?|length_hint|print|hash|display"
    "|.*(Error|Warning|Exit|Interrupt|Exception|Group|Iteration)|get_.*token|(gi|ag|cr)_.*"
    "|cuda|xpu|ipu|mtia|share_memory|to_empty|with_traceback|mro|fromhex|call_super_init"
    "|dump_patches|T_destination|hooks_dict_ref|extra_dict_ref|next_id|.*_backward_.*hook"
)
_LIBRARY = {
    "builtins": 10,
    "collections": 3,
    "itertools": 3,
    "operator": 2,
    "functools": 1,
    "copy": 2,
    "math": 1,
    "dataclasses": 1,
}
# Of a tensor's hundreds of members, those that Python code around a model uses. The tensor
# generator has the rest.
_OF_TENSORS = """
    shape ndim dtype device T data requires_grad size dim numel item tolist sum max min any all
    abs neg add mul sub add_ mul_ sub_ zero_ fill_ copy_ clamp clamp_ relu clone detach view
    reshape flatten unsqueeze squeeze expand t chunk split unbind float double long bool to
    type_as new_zeros new_ones new_tensor is_floating_point equal argmax nonzero sort unsqueeze_
    t_ real requires_grad_ element_size cumsum flip roll repeat where masked_fill
"""
_HOLES = (
    (r"func|^key$|predicate|factory|^fn$|hook|callable|wrapped", "$fn"),
    (r"iter|seq|data|selectors", "$seq"),
    (r"mapping|dict|^maps", "$map"),
    (r"class|cls|type$", "$type"),
    (r"^name|attr", "$name"),
    (r"^(n|r|start|stop|step|end|index|repeat|times|width|count|dim|max\w+|ndigits)$", "$int"),
    (r"^(strict|reverse|last|keepends|recurse|mode|persistent)$", "$lit"),
    (r"^tensor", "$tensor"),
)


class _Parameter(NamedTuple):
    name: str
    is_required: bool = False
    by_position: bool = True
    by_name: bool = False


@lru_cache(maxsize=64)
def _members(module: str) -> list[str]:
    space = vars(builtins if module == "builtins" else import_module(module))
    names = space.get("__all__", space)
    return sorted(n for n in names if callable(space[n]) and not _BARRED.fullmatch(n))


def _parameters(function: Any) -> list[_Parameter]:
    """From its signature, or else from the form of a call with which its docstring starts."""
    try:
        found = inspect.signature(function).parameters.values()
    except Exception:  # it may ask a class of the program's, which may raise anything
        doc = getattr(function, "__doc__", None) or ""
        forms = re.findall(r"(?m)^[\w.]+\((.*?)\)(?: *-+>.*)?$", doc) if type(doc) is str else []
        words = re.findall(r"([A-Za-z_]\w*)(=[^,\]]*)?", max(forms, key=len)) if forms else []
        named = [_Parameter(name, by_name=bool(default)) for name, default in words]
        return named or [_Parameter("")] * 2
    return [
        _Parameter(
            "a" if each.kind == each.VAR_KEYWORD else each.name,
            each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD),
            each.kind < each.KEYWORD_ONLY,
            each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL),
        )
        for each in found
        for _ in range(1 + (each.kind == each.VAR_POSITIONAL))
    ]


def calling(world: World, text: str, function: Any, receiver: Entry | None = None) -> Maker:
    parameters, choices = _parameters(function), world.choices

    def make() -> str:
        arguments, is_in_order = [], True
        for at, each in enumerate(parameters):
            if not (each.is_required or choices.chance(0.45 if at else 0.8)):
                is_in_order = False
                continue
            hole = next((hole for words, hole in _HOLES if re.search(words, each.name)), "")
            is_first = not (at or receiver)
            hole = hole if hole and choices.chance(0.85) else "$any" if is_first else "$arg"
            is_in_order &= each.by_position and not (each.by_name and choices.chance(0.15))
            if is_in_order or each.by_name:
                arguments.append(f"{each.name}=" * (not is_in_order) + fill(world, hole, receiver))
        if choices.chance(0.05):
            arguments.append(fill(world, "**$map" if choices.chance(0.6) else "a=$any"))
        return f"{text}({', '.join(arguments)})"

    return make


def library_call(world: World, only_classes: bool = False) -> Maker:
    choices = world.choices
    modules = {"builtins": 2, "collections": 3, "itertools": 1} if only_classes else _LIBRARY
    module = choices.weighted(list(modules), list(modules.values()))
    space = vars(import_module(module))
    names = [n for n in _members(module) if not only_classes or isinstance(space[n], type)]
    name = choices.pick(names)
    return calling(world, name if module == "builtins" else f"{module}.{name}", space[name])


def own_call(world: World) -> Maker:
    entry = live(world, callable)
    if isinstance(entry.value, torch.nn.Module):
        return lambda: fill(world, "$r($tensor)", entry)
    return calling(world, entry.text, entry.value)


def _names_of(world: World, value: Any) -> list[str]:
    kind = value if isinstance(value, type) else type(value)
    own = [n for base in kind.__mro__ if base.__module__ == MODULE for n in vars(base)]
    own = [n for n in own if not _BARRED.fullmatch(n) or n in ("_replace", "_asdict", "_fields")]
    if own and world.choices.chance(0.6):
        return own
    if issubclass(kind, torch.Tensor):
        return _OF_TENSORS.split()
    # Dynamo documents that it does not notice a module's hooks being added or removed.
    names = [
        n
        for n in dir(kind)
        if not (
            world.is_caller
            and re.search("hook|^remove$", n)
            and (issubclass(kind, torch.nn.Module) or kind.__name__ == "RemovableHandle")
        )
    ]
    return [n for n in names if not _BARRED.fullmatch(n) or n in ("_replace", "_asdict")]


def member(world: World) -> Maker:
    """A method's call, or an attribute."""
    entry = live(world)
    name = world.choices.pick(_names_of(world, entry.value))
    found = inspect.getattr_static(entry.value, name, None)
    text = f"{entry.text}.{name}"
    is_method = inspect.isroutine(found) and not is_own(found) and hasattr(found, "__name__")
    if not is_method or world.choices.chance(0.03):
        return lambda: text
    return calling(world, text, _looked_up(entry, name), entry)


def _looked_up(entry: Entry, name: str) -> Any:
    try:
        return getattr(entry.value, name)
    except Exception:  # the program's own `__getattribute__` has a say
        raise Reject from None


def special(world: World) -> Maker:
    """Syntax that calls one of a value's special methods."""
    entry, choices = live(world), world.choices
    bases = type(entry.value).__mro__
    own = [base for base in bases if base.__module__ == MODULE]
    # Every object has comparisons and the like, which would crowd out what is particular to it.
    bases = (
        tuple(own) if own and choices.chance(0.6) else bases[: -1 if choices.chance(0.8) else None]
    )
    names = [name for name in SPECIALS if any(vars(base).get(name) for base in bases)]
    weights = [4 if "item" in name or "iter" in name or name[2] == "i" else 1 for name in names]
    name = choices.weighted(names, weights)
    use = choices.pick(SPECIALS[name].uses)
    if choices.chance(0.04):
        return calling(world, f"{entry.text}.{name}", _looked_up(entry, name), entry)
    return lambda: fill(world, use, entry)
