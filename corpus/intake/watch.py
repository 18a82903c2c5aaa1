"""Takes the place of PyTorch's entry points to compilers, to see what a script hands them.

No compiler runs meanwhile, so the bug that the script shows cannot kill it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import torch
from torch.export import Dim

from corpus.intake.sighting import DimSpecs, Sighting, declared_dims, sight

ENTRY_POINTS = "torch.compile, torch.export.export, torch.jit.trace or torch.onnx.export"

# Where `mark_dynamic` and its kin leave their marks on a tensor.
_MARKS = ("_dynamo_dynamic_indices", "_dynamo_weak_dynamic_indices", "_dynamo_unbacked_indices")


class HandedOver(BaseException):
    """Ends the script. It is no `Exception`, so that the script's own handlers let it through."""


@dataclass
class Watch:
    """`goes_on` says, after each call of a compiled function, whether the script may continue."""

    goes_on: Callable[[int], bool]
    sightings: list[Sighting] = field(default_factory=list)
    compiles: int = 0
    is_open: bool = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        replacements: list[tuple[Any, str, Callable[..., Any]]] = [
            (torch, "compile", self._compile),
            (torch.export, "export", self._export),
            (torch.export, "export_for_training", self._export),
            (torch.jit, "trace", self._trace),
            (torch.jit, "trace_module", self._trace_module),
            (torch.onnx, "export", self._onnx),
            (torch.onnx, "dynamo_export", self._dynamo_onnx),
        ]
        with ExitStack() as stack:
            for owner, name, replacement in replacements:
                stack.enter_context(swapped(owner, name, replacement))
            self.is_open = True
            try:
                yield
            finally:
                self.is_open = False

    def _stop(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        raise HandedOver

    def _export(
        self, mod: Any, args: Any = (), kwargs: Any = None, dynamic_shapes: Any = None, **_: Any
    ) -> None:
        args = _as_tuple(args)
        dims = declared_dims(mod, args, kwargs, dynamic_shapes)
        self._stop(sight("export", mod, args, kwargs, dims))

    def _trace(self, func: Any, example_inputs: Any = None, *_: Any, **options: Any) -> None:
        args = tuple(example_inputs) if type(example_inputs) is list else _as_tuple(example_inputs)
        self._stop(sight("trace", func, args, options.get("example_kwarg_inputs"), _static))

    def _trace_module(self, mod: Any, inputs: Mapping[str, Any], *_: Any, **__: Any) -> None:
        method, example = next(iter(inputs.items()))
        self._trace(getattr(mod, method), example)

    def _onnx(self, model: Any, args: Any = (), *_: Any, **options: Any) -> None:
        args, kwargs = _as_tuple(args), options.get("kwargs")
        if kwargs is None and args and type(args[-1]) is dict:  # the old way to pass keywords
            args, kwargs = args[:-1], args[-1]
        declared = declared_dims(model, args, kwargs, options.get("dynamic_shapes"))
        names = dict(enumerate(options.get("input_names") or ()))
        axes = options.get("dynamic_axes") or {}

        def dims(at: int, tensor: torch.Tensor) -> DimSpecs:
            return declared(at, tensor) or dict.fromkeys(axes.get(names.get(at), ()), Dim.AUTO)

        self._stop(sight("onnx", model, args, kwargs, dims, dynamo=options.get("dynamo", True)))

    def _dynamo_onnx(
        self, model: Any, *args: Any, export_options: Any = None, **kwargs: Any
    ) -> None:
        self._onnx(model, args, kwargs=kwargs)

    def _compile(self, model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(self._compile, **options)
        if options.get("disable"):
            return model
        self.compiles += 1
        number = self.compiles

        dims = functools.partial(marked_dims, options.get("dynamic"))

        def call(*args: Any, **kwargs: Any) -> Any:
            if not self.is_open:  # nested in another compiled call, or the script is over
                return model(*args, **kwargs)
            self.sightings.append(
                sight("compile", model, args, kwargs, dims, **options, number=number)
            )
            if not self.goes_on(len(self.sightings)):
                raise HandedOver
            with patch.object(self, "is_open", False):
                return model(*args, **kwargs)

        if isinstance(model, torch.nn.Module):
            return Uncompiled(model, call)
        return functools.update_wrapper(call, model)


def marked_dims(all_dynamic: bool | None, _: int, tensor: torch.Tensor) -> DimSpecs:
    marked = {axis for mark in _MARKS for axis in getattr(tensor, mark, ())}
    if all_dynamic and not isinstance(tensor, torch.nn.Parameter):
        marked |= {axis for axis, size in enumerate(tensor.shape) if size > 1}
    return dict.fromkeys(sorted(marked), Dim.AUTO)


class Uncompiled(torch.nn.Module):
    """Like what `torch.compile` makes of a module: it shares the module's members."""

    def __init__(self, module: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self._modules["_orig_mod"] = module
        vars(self)["forward"] = call
        del vars(self)["training"]

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._orig_mod, name)

    def __getattr__(self, name: str) -> Any:
        module = self._modules["_orig_mod"]
        return module if name == "_orig_mod" else getattr(module, name)


@contextmanager
def swapped(owner: Any, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replace a function. A library that imports it meanwhile gets the real one afterwards."""
    real, is_swapped = getattr(owner, name, None), True

    def switch(*args: Any, **kwargs: Any) -> Any:
        return (replacement if is_swapped or real is None else real)(*args, **kwargs)

    try:
        with patch.object(owner, name, switch, create=True):
            yield
    finally:
        is_swapped = False


def _as_tuple(args: Any) -> tuple[Any, ...]:
    return () if args is None else args if type(args) is tuple else (args,)


def _static(_: int, tensor: torch.Tensor) -> DimSpecs:
    return {}
