"""A model as a script handed it to a compiler, and the case that calls it in the same way."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.export import Dim

from corpus.case import Case
from corpus.tensors import copy_tensor

DimSpecs = dict[int, Any]  # a tensor's dynamic dims, as `torch.export.export` takes them

_DIM_TYPES = (Dim, type(Dim.AUTO))


@dataclass(frozen=True, eq=False)
class Sighting:
    """One call. `tensors` holds copies of its tensor arguments from before it ran."""

    entry: str  # "compile", "export", "trace" or "onnx"
    model: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: tuple[torch.Tensor, ...]
    dynamic: tuple[DimSpecs, ...]
    autocast: torch.dtype | None
    settings: Mapping[str, Any] = field(default_factory=dict)


def sight(
    entry: str,
    model: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    dynamic: Callable[[int, torch.Tensor], DimSpecs],
    /,
    **settings: Any,
) -> Sighting:
    """Record a call as it is being made. `dynamic` gets each tensor and its position."""
    args, kwargs = tuple(args), dict(kwargs or {})
    tensors = list(_tensors((args, kwargs)))
    autocast = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
    with torch.inference_mode(False):
        copies = tuple(map(copy_tensor, tensors))
    specs = tuple(dynamic(at, tensor) for at, tensor in enumerate(tensors))
    return Sighting(entry, model, args, kwargs, copies, specs, autocast, settings)


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif type(value) in (tuple, list, dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _tensors(each)


def declared_dims(
    model: Any, args: Sequence[Any], kwargs: Mapping[str, Any] | None, dynamic_shapes: Any
) -> Callable[[int, torch.Tensor], DimSpecs]:
    """Look tensors up in a `dynamic_shapes`, which mirrors the arguments by name or position."""
    found: dict[int, DimSpecs] = {}

    def walk(value: Any, spec: Any) -> None:
        if not isinstance(spec, dict | tuple | list):
            return
        if isinstance(value, torch.Tensor):
            pairs = spec.items() if isinstance(spec, dict) else enumerate(spec)
            found[id(value)] = {
                axis % value.dim(): Dim.DYNAMIC if isinstance(dim, str) else dim
                for axis, dim in pairs
                if isinstance(dim, (*_DIM_TYPES, str)) and dim != Dim.STATIC
            }
        elif isinstance(value, dict) and isinstance(spec, dict):
            for key in value:
                walk(value[key], spec.get(key))
        elif isinstance(value, dict | tuple | list):
            items = value.values() if isinstance(value, dict) else value
            for pair in zip(items, spec, strict=False):
                walk(*pair)

    if hasattr(dynamic_shapes, "dynamic_shapes"):  # a ShapesCollection or AdditionalInputs
        dynamic_shapes = dynamic_shapes.dynamic_shapes(model, tuple(args), kwargs)
    if dynamic_shapes:
        bound = inspect.signature(getattr(model, "forward", model)).bind(*args, **(kwargs or {}))
        walk(dict(bound.arguments), dynamic_shapes)
    return lambda _, tensor: found.get(id(tensor), {})


def case_of(first: Sighting, later: Sequence[Sighting] = ()) -> Case:
    """A case of plain tensors. Later calls at other sizes make those dims dynamic."""
    module, call = _adapter(first)
    bindings, dynamic = [first.tensors], [dict(each) for each in first.dynamic]
    for other in later if first.settings.get("dynamic") is not False else ():
        kinds = [[(t.dtype, t.dim()) for t in each.tensors] for each in (first, other)]
        seen = [[tensor.shape for tensor in each] for each in bindings]
        is_new = [tensor.shape for tensor in other.tensors] not in seen
        if is_new and kinds[0] == kinds[1] and _adapter(other)[1] == call and len(bindings) < 3:
            bindings.append(other.tensors)
    for specs, tensors in zip(dynamic, zip(*bindings, strict=True), strict=True):
        for axis, sizes in enumerate(zip(*(tensor.shape for tensor in tensors), strict=True)):
            if len(set(sizes)) > 1:
                specs.setdefault(axis, Dim.AUTO)
    shapes = tuple(each or None for each in dynamic) if any(dynamic) else None
    return Case(module, tuple(bindings), shapes, wraps="model")


def _adapter(sighting: Sighting) -> tuple[torch.nn.Module, str]:
    """A module whose `forward` takes the tensors and makes the call, and the text of that call.

    `forward` is written out, so that tracers see named parameters and none of our machinery.
    """
    parameters: list[str] = []
    held: dict[str, Any] = {}

    def spell(value: Any) -> str:
        if isinstance(value, torch.Tensor):
            parameters.append(f"x{len(parameters)}")
            return parameters[-1]
        if type(value) in (tuple, list):
            items = "".join(f"{spell(each)}, " for each in value)
            return f"({items})" if type(value) is tuple else f"[{items}]"
        if type(value) is dict:
            return "{" + "".join(f"{spell(k)}: {spell(v)}, " for k, v in value.items()) + "}"
        if value is None or type(value) in (bool, int, str):
            return repr(value)
        held[name := f"held{len(held)}"] = value
        return f"self.{name}"

    owner = getattr(sighting.model, "__self__", None)
    callee = f"self.model.{sighting.model.__name__}" if _is_module(owner) else "self.model"
    call = f"{callee}(*{spell(sighting.args)}, **{spell(sighting.kwargs)})"
    lines = [f"def forward(self, {', '.join(parameters)}):"]
    if sighting.autocast is not None:
        lines.append(f"    with torch.autocast('cpu', dtype={sighting.autocast}):")
    lines.append(f"{'    ' * len(lines)}result = {call}")
    # A function that returns nothing is there for what it writes to its arguments.
    lines.append(f"    return [{', '.join(parameters)}] if result is None else result")
    scope: dict[str, Any] = {"torch": torch}
    exec("\n".join(lines), scope)
    module = type("Model", (torch.nn.Module,), {"forward": scope["forward"]})()
    for name, value in {"model": owner if _is_module(owner) else sighting.model, **held}.items():
        setattr(module, name, value)
    return module, call + repr([each for each in held.values() if isinstance(each, float)])


def _is_module(value: Any) -> bool:
    return isinstance(value, torch.nn.Module)
