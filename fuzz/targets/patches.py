"""All that opsift changes in PyTorch, to make compiles cheaper. Only workers allow it.

These are private functions. If one moves, compiles are slow again, and a test says so. No finding
rests on this: its repro must fail in a fresh process without it.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

from fuzz.host.cache import KERNELS, cache_folder

allowed = False
_ENTRY = " kernel("


def _once(change: Callable[[], bool]) -> Callable[[], bool]:
    """The result says whether the change is in place."""
    made = cache(change)
    return lambda: allowed and made()


@_once
def plain_inductor() -> bool:
    """Compile in this process, into a folder of ours, and never answer from a cache of graphs."""
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_folder(KERNELS)))
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    settings: Any = import_module("torch._inductor.config")
    settings.compile_threads, settings.fx_graph_cache = 1, False
    settings = import_module("torch._functorch.config")
    settings.enable_autograd_cache = False
    return True


def with_graph_caches(tag: str, settings: Mapping[str, Any]) -> None:
    """In a sandbox: the caches that a user's process has, empty, and nothing compiled yet."""
    import_module("torch._dynamo").reset()
    config: Any = import_module("torch.compiler.config")
    config.cache_key_tag = tag
    config = import_module("torch._functorch.config")
    config.enable_autograd_cache = True
    config = import_module("torch._inductor.config")
    for name, value in {"fx_graph_cache": True, **settings}.items():
        setattr(config, name, value)


@contextmanager
def graph_caches(on: bool = True) -> Iterator[None]:
    """The caches that a user's process has, under a key that no earlier case has used."""
    with (
        import_module("torch.compiler.config").patch(cache_key_tag=uuid.uuid4().hex),
        import_module("torch._functorch.config").patch(enable_autograd_cache=on),
        import_module("torch._inductor.config").patch(fx_graph_cache=on),
    ):
        yield


def _wrap(module: str, path: str, wrapper: Callable[[Any], Any] = cache) -> bool:
    *owners, name = path.split(".")
    try:
        owner = import_module(module)
        for each in owners:
            owner = getattr(owner, each)
        setattr(owner, name, staticmethod(wrapper(getattr(owner, name))))
    except (ImportError, AttributeError):
        return False
    return True


def keep_tracing_off_the_driver() -> bool:
    """For a GPU's worker. A fake mode counts the GPUs, to stand in for CUDA if there are none."""
    return _wrap("torch._C", "_ensureCUDADeviceGuardSet", lambda _: lambda: None)


def _replayed(override: Callable[[dict[Any, Any]], Any]) -> Callable[[dict[Any, Any]], Any]:
    """Decomposing registers a dozen kernels for each of 700 ops. Copy them from the first time."""
    import torch

    fakes = import_module("torch._subclasses.fake_impls").op_implementations_dict
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    kept: dict[Any, tuple[dict[Any, Any], Any]] = {}

    def install(op: Any, kernels: dict[Any, Any]) -> None:
        op.py_kernels.clear()
        op.py_kernels.update(kernels)
        op._dispatch_cache.clear()

    @contextmanager
    def replay(table: dict[Any, Any]) -> Iterator[None]:
        before = {op: dict(op.py_kernels) for op in table if op in kept}
        with override(new := {op: rule for op, rule in table.items() if op not in kept}):
            kept.update({op: (dict(op.py_kernels), fakes[op]) for op in new})
            for op in before:
                install(op, {**kept[op][0], composite: table[op]})
                fakes.setdefault(op, kept[op][1])
            try:
                yield
            finally:
                for op, kernels in before.items():
                    install(op, kernels)
                    fakes.pop(op, None)

    return replay


@_once
def keep_decomposition_tables() -> bool:
    program = "torch.export.exported_program"
    return (
        _wrap("torch._export.utils", "_materialize_cpp_cia_ops")
        and _wrap("torch._export.utils", "_is_preservable_cia_op")
        and _wrap(program, "_is_preservable_cia_op")
        and _wrap(program, "_override_composite_implicit_decomp", _replayed)
    )


@_once
def keep_onnx_registry() -> bool:
    exporter = "torch.onnx._internal.exporter"
    return _wrap(f"{exporter}._registration", "ONNXRegistry.from_torchlib") and _wrap(
        f"{exporter}._decomp", "get_onnx_implemented_overloads"
    )


def _unless_linear(simplify: Callable[[Any], Any]) -> Callable[..., Any]:
    """Most of Inductor's indices are sums of multiples of variables, and so as simple as can be."""
    sympy = import_module("sympy")

    remembered = lru_cache(maxsize=4096, typed=True)(simplify)

    def shortcut(expression: Any, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not isinstance(expression, sympy.Expr):
            return simplify(expression, *args, **kwargs)
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(expression))
        is_linear = all(c.is_Integer and (rest.is_Symbol or rest == 1) for c, rest in terms)
        return expression if is_linear else remembered(expression)

    return shortcut


@_once
def keep_simple_indices() -> bool:
    return _wrap("sympy", "simplify", _unless_linear)


@_once
def skip_timing_guards() -> bool:
    """After each compile Dynamo empties the processor's caches to time its guards, for a log."""
    return _wrap("torch._dynamo.guards", "profile_guard_manager", lambda _: lambda *args: 0.0)


@dataclass(frozen=True)
class _Kernel:
    argtypes: Sequence[str]
    source: str

    @property
    def can_join(self) -> bool:
        words = all(each.endswith(("*", "int64_t")) for each in self.argtypes)
        return words and self.source.count(_ENTRY) == 1


@contextmanager
def kernels_built_together() -> Iterator[None]:
    """Inductor runs the C++ compiler for each kernel, and mostly on headers. Run it once."""
    from torch._inductor import cpp_builder
    from torch._inductor.async_compile import AsyncCompile

    build, wait, run = AsyncCompile.cpp_pybinding, AsyncCompile.wait, cpp_builder._run_compile_cmd

    def build_and_wait(self: Any, scope: dict[str, Any]) -> None:
        kernels = {name: each for name, each in scope.items() if isinstance(each, _Kernel)}
        joined = {name: each for name, each in kernels.items() if each.can_join}
        if len(joined) > 1:
            with suppress(Exception):  # built alone, the kernel at fault gives its own error
                entry = build(self, ["int64_t", "int64_t"], _joined(list(joined.values())))
                scope.update({name: partial(_call, entry, at) for at, name in enumerate(joined)})
        for name, each in kernels.items():
            if scope[name] is each:
                scope[name] = build(self, list(each.argtypes), each.source)
        wait(self, scope)

    def run_quickly(command: str, folder: str) -> None:
        run(command + _link_flags() * (" -shared " in command), folder)

    with (
        patch.object(AsyncCompile, "cpp_pybinding", lambda self, *args: _Kernel(*args)),
        patch.object(AsyncCompile, "wait", build_and_wait),
        patch.object(cpp_builder, "_run_compile_cmd", run_quickly),
    ):
        yield


@cache
def _link_flags() -> str:
    """Gold reads libtorch's symbols in a third of the default linker's time."""
    return " -w" + (" -fuse-ld=gold" if shutil.which("ld.gold") else "")


def _joined(kernels: Sequence[_Kernel]) -> str:
    sources, cases = [], []
    for at, each in enumerate(kernels):
        sources.append(each.source.replace(_ENTRY, f" __attribute__((noinline)) kernel_{at}("))
        arguments = ", ".join(f"({kind})words[{n}]" for n, kind in enumerate(each.argtypes))
        cases.append(f"    if (which == {at}) kernel_{at}({arguments});")
    entry = 'extern "C" void kernel(int64_t which, int64_t address) {'
    return "\n".join([*sources, entry, "    auto words = (int64_t*)address;", *cases, "}"])


def _call(entry: Callable[[int, int], None], which: int, *arguments: Any) -> None:
    values = [each if isinstance(each, int) else each.data_ptr() for each in arguments]
    words = (ctypes.c_int64 * len(values))(*values)
    entry(which, ctypes.addressof(words))
