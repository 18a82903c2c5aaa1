"""All that a call could change: what its function and its arguments lead to."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from corpus.tensors import dense, is_plain
from fuzz.oracle.observations import Described, as_value

OVERWRITTEN = "overwritten by a CUDA graph"
_MOST_STEPS = 50_000
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None))
_MODULE_TABLES = ("_parameters", "_buffers", "_modules")


def reachable(roots: Iterable[tuple[str, Any]], script: str) -> Iterator[tuple[str, Any]]:
    """Tensors and constants, by the shortest path. The script's classes have no secrets."""
    waiting, seen = deque(roots), dict[int, Any]()
    for _ in range(_MOST_STEPS):
        if not waiting:
            return
        path, value = waiting.popleft()
        if isinstance(value, (*_CONSTANTS, np.generic, Enum, torch.dtype)):
            yield path, value
        elif id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, torch.Tensor | np.ndarray):
                yield path, value
            else:
                waiting.extend(_members(path, value, script))


def _members(path: str, value: Any, script: str) -> list[tuple[str, Any]]:
    # A module whose `__init__` has not called its base's is an object like any other.
    is_module = isinstance(value, torch.nn.Module) and vars(value).keys() >= {*_MODULE_TABLES}
    if is_module and "_orig_mod" in value._modules:
        return [(path, value._modules["_orig_mod"])]
    if isinstance(value, Mapping):
        keys = (repr(key) if isinstance(key, _CONSTANTS) else at for at, key in enumerate(value))
        return [(f"{path}[{key}]", each) for key, each in zip(keys, value.values(), strict=True)]
    if isinstance(value, tuple | list | deque):
        return [(f"{path}[{at}]", each) for at, each in enumerate(value)]
    if isinstance(value, set):
        return [(path, repr(sorted(repr(each) for each in value if isinstance(each, _CONSTANTS))))]
    if isinstance(value, functools.partial):
        return [(path, value.func), (f"{path}.args", value.args), (path, value.keywords)]
    if isinstance(value, MethodType):
        return [("self", value.__self__), (path, value.__func__)]
    if isinstance(value, FunctionType):
        return _variables(value, script)
    if isinstance(value, ModuleType) or not hasattr(value, "__dict__"):
        return []
    kind = value if isinstance(value, type) else type(value)
    is_own = kind.__module__ == "__main__"
    if kind is value and not is_own:
        return []
    members = dict(vars(value))
    if is_module:
        members = {name: each for name, each in members.items() if name not in _module_names()}
        members |= {n: each for table in _MODULE_TABLES for n, each in vars(value)[table].items()}
    hidden = ("__", "_dynamo", "_compiled", "_torchdynamo") if is_own else ("_",)
    found = [(f"{path}.{n}", each) for n, each in members.items() if not n.startswith(hidden)]
    return found + ([(kind.__name__, kind)] if is_own else [])


@functools.cache
def _module_names() -> frozenset[str]:
    return frozenset(vars(torch.nn.Module())) - {"training"}


def _variables(function: FunctionType, script: str) -> list[tuple[str, Any]]:
    """What a function of the script closes over or names. Any other leads to what it wraps."""
    code, found = function.__code__, []
    if code.co_filename != script:
        return [("", function.__wrapped__)] if hasattr(function, "__wrapped__") else []
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            found.append((name, cell.cell_contents))
    names = function.__globals__
    return found + [(name, names[name]) for name in sorted(_names(code)) if name in names]


def _names(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names, inner))


def is_overwritten(value: Any) -> bool:
    """A CUDA graph takes back the memory of its last outputs, and makes any use of them raise."""
    if torch.is_tensor(value) and is_plain(value):
        try:
            value.data_ptr()
        except RuntimeError as error:
            return "output of CUDAGraphs that has been overwritten" in str(error)
    return False


def comparable(value: Any) -> Any:
    """A plain tensor that shares its memory, a constant, or else the name of its type."""
    if is_overwritten(value):
        return OVERWRITTEN
    value = as_value(value)
    if type(value) in (*_CONSTANTS, Described):
        return value
    if isinstance(value, Enum | torch.dtype | torch.device):
        return str(value)
    if not isinstance(value, torch.Tensor):
        return "a function" if callable(value) else type(value).__name__
    if hasattr(value, "__tensor_flatten__") and not value.is_nested:
        return comparable(getattr(value, value.__tensor_flatten__()[0][0]))
    if (
        type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        and not value.is_nested
    ):
        return type(value).__name__
    with torch._C.DisableTorchFunctionSubclass():
        return dense(value.detach()).resolve_conj().resolve_neg()
