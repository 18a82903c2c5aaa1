"""Notes which compilers a script uses, wherever it makes the call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from importlib import import_module

from fuzz.scripts.recorder import Recorder
from fuzz.scripts.script import Script
from fuzz.scripts.torch_hooks import Hook
from fuzz.targets import export
from fuzz.targets.onnx_export import ALONE


def entry_hooks(recorder: Recorder, script: Script) -> Iterator[Hook]:
    # TVM's twin puts a model in the place of its module, and then nothing of TVM really runs.
    has_twin = "tvm" if "from_onnx" in script.code else ""
    targets = [*script.compilers, *([export.TARGET] if script.exports else [])]
    points = [(t.name, each) for t in targets if t.name != has_twin for each in t.entry_points]
    points += [(ALONE, "torch.onnx:export")] if script.exports and "onnx" in script.code else []
    for compiler, point in points:
        module, _, path = point.partition(":")
        *owners, name = path.split(".")
        if ".torch" not in module or "torch" in script.packages:
            with suppress(ImportError, AttributeError):  # another release has other functions
                owner = reduce(getattr, owners, import_module(module))
                yield owner, name, recorder.entering(compiler, path, getattr(owner, name))
