"""Keeps tables that PyTorch builds anew for every export, which is most of a small export's time.

These are private functions. If one moves, exports are slow again, and a test says so. No finding
rests on this: its repro must fail in a fresh process without it.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module


def _remember(module: str, path: str) -> bool:
    *owners, name = path.split(".")
    try:
        owner = import_module(module)
        for each in owners:
            owner = getattr(owner, each)
        setattr(owner, name, staticmethod(cache(getattr(owner, name))))
    except (ImportError, AttributeError):
        return False
    return True


@cache
def keep_decomposition_tables() -> bool:
    return _remember("torch._export.utils", "_materialize_cpp_cia_ops")


@cache
def keep_onnx_registry() -> bool:
    return _remember("torch.onnx._internal.exporter._registration", "ONNXRegistry.from_torchlib")
