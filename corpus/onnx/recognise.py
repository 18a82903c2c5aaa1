"""Tells an ONNX model, or a repro of one, from other files. It needs neither onnx nor torch."""

from __future__ import annotations

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from corpus.errors import InputError

SUFFIX = ".onnx"
MODEL_COMMENT = "# The same model and inputs as a file: "
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class ModelFile:
    path: Path
    target: str | None = None  # the one that a repro names


def model_file(path: Path) -> ModelFile | None:
    """The model that a path stands for: itself, or the one beside a repro."""
    if path.suffix.lower() == SUFFIX:
        return ModelFile(path)
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode(errors="replace")
    except OSError:
        return None
    named = re.search(rf"^{MODEL_COMMENT}([^/\n]+\{SUFFIX})\r?$", head, re.MULTILINE)
    if path.suffix != ".py" or named is None:
        return None
    target = re.search(r"^# target: (\S.*?)\s*$", head, re.MULTILINE)
    return ModelFile(path.with_name(named[1]), target[1] if target else None)


def require_onnx() -> None:
    if find_spec("onnx") is None:
        raise InputError(
            "ONNX models need the onnx package, which is not installed. Install it with: "
            "pip install '.[onnx]' in opsift's checkout"
        )
