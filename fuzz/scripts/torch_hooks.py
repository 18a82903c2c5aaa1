"""PyTorch's ways into a compiler, each replaced by one that is recorded, or that does nothing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from types import MethodType
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from corpus.intake.watch import Uncompiled
from fuzz.scripts.recorder import BACKWARD, Recorder

Hook = tuple[Any, str, Callable[..., Any]]  # an owner, its function's name, and the replacement
# PyTorch compiles for its own ends inside `cond` and the like. These modules do it for the user.
_FOR_THE_USER = ("torch.nn.modules.module", "torch._dynamo.repro", "torch.testing")


def _is_internal() -> bool:
    frame = sys._getframe(1)
    while (
        frame.f_globals["__name__"] in (__name__, "corpus.intake.watch", Recorder.__module__)
        and frame.f_back
    ):
        frame = frame.f_back
    caller = frame.f_globals.get("__name__", "")
    return caller.partition(".")[0] == "torch" and not caller.startswith(_FOR_THE_USER)


def torch_hooks(recorder: Recorder) -> Iterator[Hook]:
    """Those that cost no import, for any script."""
    yield torch, "compile", _compile(recorder, torch.compile)
    for name in ("backward", "grad"):
        yield torch.autograd, name, _backward(recorder, getattr(torch.autograd, name))


def dynamo_hooks(recorder: Recorder) -> Iterator[Hook]:
    inductor = import_module("torch._inductor")
    compile_fx = import_module("torch._inductor.compile_fx")
    yield torch._dynamo, "optimize", _optimize(recorder, torch._dynamo.optimize)
    for owner, name in (
        (compile_fx, "compile_fx"),
        (compile_fx, "compile_fx_inner"),
        (inductor, "compile"),
        (inductor, "standalone_compile"),
    ):
        yield owner, name, _graph_compiler(recorder, getattr(owner, name), name.endswith("inner"))
    yield from _packages(recorder, inductor)
    if recorder.options.mode:  # tracing computes nothing
        yield torch.export, "export", _disable_current_modes()(torch.export.export)


def _recorded(
    recorder: Recorder, model: Any, function: Callable[..., Any], target: str, **options: Any
) -> Callable[..., Any]:
    owner = getattr(model, "__self__", model)
    is_module = isinstance(owner, torch.nn.Module)
    what = type(owner).__name__ if is_module else getattr(model, "__name__", "a compiled call")

    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return function(*args, **kwargs)
        if recorder.options.on_call and not recorder.is_busy:
            recorder.options.on_call(len(recorder.record.events), model, args, kwargs, options)
        named = [(f"input {key}", each) for key, each in (*enumerate(args), *kwargs.items())]
        run = functools.partial(function, *args, **kwargs)
        return recorder.call(what, target, run, lambda: [*named, ("self", model)])

    return call if is_module and owner is model else functools.update_wrapper(call, function)


def _wrapped(recorder: Recorder, model: Any, build: Callable[[], Any], **options: Any) -> Any:
    backend = recorder.options.backend or options.get("backend") or "inductor"
    target = f"dynamo:{backend if isinstance(backend, str) else 'own'}"
    target = target.replace("dynamo:inductor", "inductor")
    recorder.record.note_use(target)
    if isinstance(model, type):
        kind: Any = model if recorder.options.is_twin else build()
        inner = kind.__call__

        def call_instance(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            bound = functools.partial(inner, self)
            return _recorded(recorder, self, bound, target, **options)(*args, **kwargs)

        kind.__call__ = call_instance
        return kind
    if recorder.options.is_twin:
        call = _recorded(recorder, model, model, target, **options)
        if isinstance(model, MethodType):  # its caller may ask for its function and its owner
            unbound = functools.wraps(model.__func__)(lambda _, /, *a, **k: call(*a, **k))
            return MethodType(unbound, model.__self__)
        return Uncompiled(model, call) if isinstance(model, torch.nn.Module) else call
    compiled = build()
    if not isinstance(compiled, torch.nn.Module):
        return _recorded(recorder, model, compiled, target, **options)
    compiled.forward = _recorded(recorder, model, compiled.forward, target, **options)
    return compiled


def _compile(recorder: Recorder, real: Callable[..., Any]) -> Callable[..., Any]:
    def compile(model: Any = None, **options: Any) -> Any:
        if torch.compiler.is_compiling():
            return real(model, **options)
        if model is None:
            return functools.partial(compile, **options)
        if options.get("disable") or _is_internal():
            return model if recorder.options.mode else real(model, **options)
        if backend := recorder.options.backend:
            kept = ("fullgraph", "dynamic", *(("mode", "options") if backend == "inductor" else ()))
            options = {key: each for key, each in options.items() if key in kept}
            options["backend"] = backend
        return _wrapped(recorder, model, lambda: real(model, **options), **options)

    return compile


def _optimize(recorder: Recorder, real: Callable[..., Any]) -> Callable[..., Any]:
    def optimize(*args: Any, **options: Any) -> Any:
        if torch.compiler.is_compiling() or _is_internal():
            return real(*args, **options)
        own = args[0] if args else options.pop("backend", "inductor")
        backend = recorder.options.backend or own
        return lambda model: _wrapped(
            recorder, model, lambda: real(backend, **options)(model), backend=backend
        )

    return optimize


def _graph_compiler(
    recorder: Recorder, real: Callable[..., Any], is_boxed: bool
) -> Callable[..., Any]:
    """Inductor, called on an FX graph. What `compile_fx_inner` gives takes a list."""

    def compile(graph: Any, *args: Any, **kwargs: Any) -> Any:
        if recorder.is_busy or _is_internal():
            return real(graph, *args, **kwargs)
        is_twin = recorder.options.is_twin
        build = (lambda: graph) if is_twin else functools.partial(real, graph, *args, **kwargs)
        built = recorder.call("compiling", "inductor", build, shown=lambda _: ())
        flat = (lambda *inputs: built(list(inputs))) if is_boxed and not is_twin else built
        call = _recorded(recorder, graph, flat, "inductor")
        if not is_boxed:
            return call
        boxed: Any = lambda inputs: call(*inputs)  # noqa: E731
        boxed._boxed_call = True
        return boxed

    return compile


def _packages(recorder: Recorder, inductor: Any) -> Iterator[Hook]:
    """AOTInductor. The twin's package is the exported graph, run in eager."""
    package, load = inductor.aoti_compile_and_package, inductor.aoti_load_package
    exported: dict[Any, Any] = {}

    def compile_and_package(program: Any, *args: Any, **options: Any) -> Any:
        def build() -> Any:
            if not recorder.options.is_twin:
                return package(program, *args, **options)
            path = options.get("package_path") or f"model{len(exported)}.pt2"
            exported[str(path)] = program.module()
            return path

        return recorder.call("compiling", "inductor", build, shown=lambda _: ())

    def load_package(path: Any, *args: Any, **options: Any) -> Any:
        def open_it() -> Any:
            return exported[str(path)] if recorder.options.is_twin else load(path, *args, **options)

        loaded = recorder.call("loading", "inductor", open_it, shown=lambda _: ())

        def package(*inputs: Any, **named: Any) -> Any:
            return pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, loaded(*inputs, **named))

        # Its weights are its own, so only the arguments are watched.
        return _recorded(recorder, package, package, "inductor", ahead_of_time=True)

    yield inductor, "aoti_compile_and_package", compile_and_package
    yield inductor, "aoti_load_package", load_package


def _backward(recorder: Recorder, real: Callable[..., Any]) -> Callable[..., Any]:
    def variables() -> list[tuple[str, Any]]:
        frames = list(recorder.frames())
        scopes = [each.f_locals for each in frames] + [each.f_globals for each in frames[:1]]
        found = [pair for scope in scopes for pair in scope.items() if pair[0][:2] != "__"]
        return [(name, each) for name, each in found if not name.startswith("_")]

    def backward(*args: Any, **kwargs: Any) -> Any:
        run, events = functools.partial(real, *args, **kwargs), recorder.record.events
        if not events or torch._C._are_functorch_transforms_active():
            return run()
        return recorder.call(BACKWARD, events[-1].target, run, variables)

    return backward
