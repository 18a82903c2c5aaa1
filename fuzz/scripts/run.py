"""Runs a script as `python script.py` would, in a sandbox that is thrown away afterwards."""

from __future__ import annotations

import io
import linecache
import os
import random
import sys
import traceback
import uuid
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import torch

from corpus.aten.plain_flow import plain_control_flow
from corpus.case import SEED
from corpus.intake.script import as_main
from corpus.intake.surroundings import arguments, surroundings
from corpus.intake.watch import HandedOver, swapped
from fuzz.host.namespaces import Theirs
from fuzz.scripts.endings import failure_of
from fuzz.scripts.entry_hooks import entry_hooks
from fuzz.scripts.recorder import Recorder, RunOptions
from fuzz.scripts.script import Script
from fuzz.scripts.torch_hooks import Hook, dynamo_hooks, torch_hooks
from fuzz.targets import patches, triton
from fuzz.workers.sandbox import Enter
from fuzz.workers.serve import ONE_THREAD


def run_script(script: Script, options: RunOptions, enter: Enter) -> Recorder:
    enter("eager" if options.is_twin else "run")
    path, recorder = Path(script.path), Recorder(script.path, options, enter)
    path.write_text(script.text, encoding="utf-8")
    linecache.checkcache(script.path)
    _as_at_the_start(script, options)
    arguments.set(script.arguments)
    record, said = recorder.record, io.StringIO()
    with recorder.at_the_end as stack:
        for hook in _hooks(script, recorder):
            stack.enter_context(swapped(*hook))
        for manager in (
            surroundings(path, record.notes),
            triton.standing_in(options.triton),
            as_main(),
            redirect_stdout(recorder),
            redirect_stderr(said),
            Theirs(path.parent).active(),
            *([plain_control_flow()] if options.mode else []),
            *([options.mode] if options.mode and not options.since else []),
        ):
            stack.enter_context(manager)
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__ = script.path
        try:
            exec(compile(script.text, script.path, "exec", dont_inherit=True), vars(main))
        except HandedOver:
            pass
        except BaseException as error:
            if not (isinstance(error, SystemExit) and error.code in (0, None)):
                frames = traceback.extract_tb(error.__traceback__)[::-1]
                record.failure_lines = tuple(
                    f.lineno or 0 for f in frames if f.filename == script.path
                )
                output = said.getvalue() + recorder.getvalue()
                record.failure = failure_of(error, script, record, output)
                status = error.code if isinstance(error, SystemExit) else None
                record.is_silent = isinstance(status, int) and not output.strip()
    record.printed = recorder.getvalue()
    return recorder


def _hooks(script: Script, recorder: Recorder) -> Iterator[Hook]:
    """Each is in place before the next is made, so that one function can have two."""
    yield from entry_hooks(recorder, script)
    yield from torch_hooks(recorder)
    yield from dynamo_hooks(recorder) if script.uses_dynamo else ()
    if script.compilers and find_spec("onnx"):
        from fuzz.scripts.onnx_hooks import onnx_hooks  # they need an extra
        from fuzz.scripts.openvino_hooks import openvino_hooks

        yield from onnx_hooks(recorder, script.code)
        yield from openvino_hooks(recorder) if "openvino" in script.packages else ()


def _as_at_the_start(script: Script, options: RunOptions) -> None:
    """Undo what makes a worker differ from a new interpreter."""
    for name in ONE_THREAD:
        os.environ.pop(name, None)
    threads = script.environment.get("OMP_NUM_THREADS", "")
    torch.set_num_threads(int(threads) if threads.isdigit() else len(os.sched_getaffinity(0)))
    if script.uses_dynamo and not options.is_twin:
        patches.with_graph_caches(
            uuid.uuid4().hex, {**options.settings, **triton.settings(options.triton)}
        )
    random.seed(SEED)
    np.random.seed(SEED)
    torch.manual_seed(SEED)
