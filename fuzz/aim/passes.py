"""Marks each pass of ONNX Runtime's or TVM's that changes a graph. Their code is not Python."""

from __future__ import annotations

import os
import re
import tempfile
import zlib
from typing import Any

from corpus.errors import InputError
from fuzz.aim import watch

CHANGED = re.compile(r"GraphTransformer (\w+) modified: 1")
_INFO = 1  # the level at which a session logs that


def number_of(name: str) -> int:
    """Past every probe's, and the same for `FuseOps` and for its file, `fuse_ops`."""
    return 1 << 32 | zlib.crc32(name.replace("_", "").lower().encode())


def _changed(name: str) -> None:
    watch.note(watch.mark_of(number_of(name)))


def _of_onnxruntime() -> None:
    import onnxruntime

    create = onnxruntime.InferenceSession

    def session(model: Any, settings: Any = None, *others: Any, **named: Any) -> Any:
        settings = settings or onnxruntime.SessionOptions()
        settings.log_severity_level, errors = _INFO, os.dup(2)
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            os.dup2(log.fileno(), 2)
            try:
                return create(model, settings, *others, **named)
            finally:
                os.dup2(errors, 2)
                os.close(errors)
                log.seek(0)
                said = log.read()
                for name in CHANGED.findall(said):
                    _changed(name)

    onnxruntime.InferenceSession = session


def _of_tvm() -> None:
    import tvm
    import tvm_ffi

    @tvm.instrument.pass_instrument
    class Watcher:
        def __init__(self) -> None:
            self.before: list[int] = []

        def run_before_pass(self, module: Any, info: Any) -> None:
            self.before.append(tvm_ffi.structural_hash(module))

        def run_after_pass(self, module: Any, info: Any) -> None:
            if self.before.pop() != tvm_ffi.structural_hash(module):
                _changed(str(info.name).rpartition(".")[2])

    tvm.transform.PassContext.current().override_instruments([Watcher()])


WATCHERS = {"onnxruntime": _of_onnxruntime, "tvm": _of_tvm}


def require_watcher(targets: list[str]) -> None:
    if not WATCHERS.keys() & targets:
        raise InputError("only onnxruntime and tvm can be aimed at a pass. Aim at a Python file")
