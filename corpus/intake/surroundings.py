"""The surroundings in which a user's file runs, and their removal afterwards."""

from __future__ import annotations

import builtins
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock, patch

import torch

from corpus.aten.capture import quiet

# A model does not need these to be built, so a script may go on without them.
COMPILERS = frozenset(
    """tvm tvm_ffi topi nnvm vta onnx onnxruntime onnxscript onnxsim onnxoptimizer tensorrt
    torch_tensorrt torch2trt pycuda openvino iree torch_mlir coremltools executorch
    """.split()  # noqa: SIM905
)

STOOD_IN = "stood in for"  # how the note on a missing package starts

arguments: ContextVar[tuple[str, ...]] = ContextVar(
    "arguments", default=()
)  # of the script at hand


@contextmanager
def surroundings(path: Path, notes: list[str]) -> Iterator[None]:
    """Let the file at this absolute path run as if from a shell in its folder."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with ExitStack() as stack:
        for manager in (
            chdir(path.parent),
            quiet(),
            _torch_settings(notes),
            patch.dict(os.environ),
            patch.object(sys, "argv", [str(path), *arguments.get()]),
            patch.object(sys, "path", [str(path.parent), *sys.path]),
            patch.object(sys, "stdin", io.StringIO()),
            patch.object(sys, "dont_write_bytecode", True),
            patch.object(builtins, "__import__", _forgiving(builtins.__import__, path, notes)),
        ):
            stack.enter_context(manager)
        yield


@contextmanager
def _torch_settings(notes: list[str]) -> Iterator[None]:
    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    with torch.set_grad_enabled(torch.is_grad_enabled()):
        try:
            yield
        finally:
            if torch.get_default_dtype() != dtype:
                notes.append(f"the default dtype is {dtype} again for tensors that forward makes")
            torch.set_default_dtype(dtype)
            torch.set_default_device(None)
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)


def _forgiving(real_import: Callable[..., Any], path: Path, notes: list[str]) -> Callable[..., Any]:
    """An `__import__` that gives this one file stand-ins for compilers. `sys.modules` gets none."""

    def stand_in(name: str) -> MagicMock:
        notes.append(f"{STOOD_IN} {name}, which is missing, until the model was captured")
        return MagicMock(name=name)

    def forgiving(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        is_ours = isinstance(globals, dict) and globals.get("__file__") == str(path)
        if not is_ours or level or name.partition(".")[0] not in COMPILERS:
            return real_import(name, globals, locals, fromlist, level)
        try:
            module = real_import(name, globals, locals, fromlist, level)
        except (ImportError, OSError):
            missing = stand_in(name)
            return SimpleNamespace() if "*" in (fromlist or ()) else missing
        return module if "*" in (fromlist or ()) else _Padded(module, stand_in)

    return forgiving


class _Padded:
    """An installed module, with stand-ins for what it has lost since the script was written."""

    def __init__(self, module: Any, stand_in: Callable[[str], Any]) -> None:
        self.__module, self.__stand_in = module, stand_in

    def __getattr__(self, name: str) -> Any:
        if hasattr(self.__module, name) or name.startswith("__"):
            return getattr(self.__module, name)
        return self.__stand_in(f"{self.__module.__name__}.{name}")
