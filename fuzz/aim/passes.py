"""Marks each pass of ONNX Runtime's or TVM's, or pattern of Inductor's, that changes a graph."""

from __future__ import annotations

import mmap
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from corpus.errors import InputError
from fuzz.aim import watch

CHANGED = re.compile(r"GraphTransformer (\w+) modified: 1")
_INFO = 1  # the level at which a session logs that
_is_on = mmap.mmap(-1, 1)  # shared with the sandboxes


@contextmanager
def watching() -> Iterator[None]:
    """Outside, ONNX Runtime is spared its log."""
    _is_on[0] = True
    try:
        yield
    finally:
        _is_on[0] = False


def is_a_pass(number: int) -> bool:
    return bool(number >> 32)


def number_of(name: str) -> int:
    """Past every probe's, and the same for `FuseOps` and for its file, `fuse_ops`."""
    return 1 << 32 | zlib.crc32(name.replace("_", "").lower().encode())


def _changed(name: str) -> None:
    watch.note(watch.mark_of(number_of(name)))


def _of_onnxruntime() -> None:
    import onnxruntime

    create = onnxruntime.InferenceSession

    def session(model: Any, settings: Any = None, *others: Any, **named: Any) -> Any:
        if not _is_on[0]:
            return create(model, settings, *others, **named)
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


def _of_inductor() -> None:
    from torch._inductor.pattern_matcher import PatternEntry

    def noting(apply: Any) -> Any:
        def noted(entry: Any, *args: Any) -> None:
            handler = getattr(getattr(entry, "handler", None), "__name__", "")
            _changed(handler or getattr(entry, "pattern_name", None) or "")
            apply(entry, *args)

        return noted

    for kind in PatternEntry.__subclasses__():
        kind.apply = noting(kind.apply)  # type: ignore[method-assign]


WATCHERS = {"onnxruntime": _of_onnxruntime, "tvm": _of_tvm}  # their passes can be aimed at
# Every campaign on these varies what their own patterns have matched.
OF_PATTERNS = {"onnxruntime": _of_onnxruntime, "inductor": _of_inductor}


def require_watcher(targets: list[str]) -> None:
    if not WATCHERS.keys() & targets:
        raise InputError("only onnxruntime and tvm can be aimed at a pass. Aim at a Python file")
