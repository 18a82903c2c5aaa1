"""Builds all the C++ kernels of a graph in one run of the C++ compiler.

Inductor runs it once for each kernel, and most of a run goes on headers and on linking. Their
text and the optimisation flags stay as they are, and a repro must fail without any of this.
"""

from __future__ import annotations

import ctypes
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from unittest.mock import patch

_ENTRY = " kernel("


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
    return " -w" + " -fuse-ld=gold" * bool(shutil.which("ld.gold"))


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
