"""Notices a script that asks ONNX Runtime or TVM for a device which it will not get.

ONNX Runtime then falls back to the CPU with a warning, and a model that is taken out of a script
is built for the CPU too. A pass there says nothing about what the sender ran.
"""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from importlib import import_module

from corpus.intake.pastes import parsed

_PROVIDER = re.compile(r"\w+ExecutionProvider")
_HIDDEN = re.compile(r"CUDA|Tensor[rR]")  # installed or not, no worker shows them a GPU
_TVM_DEVICES = "cuda|gpu|nvptx|rocm|opencl|vulkan|metal|webgpu"
_TVM_TARGET = re.compile(rf"({_TVM_DEVICES})([ :].*)?|nvidia/.+")
_TORCHS = re.compile(r"torch\..*|.*\.to")


def missing_device(text: str, compiler: str) -> str:
    """As the script names it. Empty if it asks that compiler for nothing but what is here."""
    nodes = list(ast.walk(tree)) if (tree := parsed(text)) else []
    if compiler == "onnxruntime":
        asked = [each for each in _strings(nodes) if _PROVIDER.fullmatch(each)]
        return next((each for each in asked if _HIDDEN.search(each) or not _offers(each)), "")
    if compiler != "tvm" or "tvm" not in text:
        return ""
    calls = [each for each in nodes if isinstance(each, ast.Call)]
    for name in (ast.unparse(each.func) for each in calls):
        if re.fullmatch(rf"tvm\.([\w.]+\.)?({_TVM_DEVICES})", name):
            return name
    torchs = {n for c in calls if _TORCHS.fullmatch(ast.unparse(c.func)) for n in ast.walk(c)}
    asked = _strings([each for each in nodes if each not in torchs])
    return next(filter(_TVM_TARGET.fullmatch, asked), "")


def _strings(nodes: list[ast.AST]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _offers(provider: str) -> bool:
    with suppress(ImportError):
        return provider in import_module("onnxruntime").get_available_providers()
    return False
