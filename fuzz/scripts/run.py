"""Runs a script as `python script.py` would, in a sandbox that is thrown away afterwards."""

from __future__ import annotations

import io
import linecache
import os
import random
import re
import sys
import traceback
import uuid
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from types import ModuleType

import numpy as np
import torch

from corpus.aten.plain_flow import plain_control_flow
from corpus.case import SEED
from corpus.errors import summary
from corpus.intake.script import as_main
from corpus.intake.surroundings import surroundings
from corpus.intake.watch import HandedOver, swapped
from corpus.secrets import redact
from fuzz.host.namespaces import Theirs
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.scripts.errors import outcome_of_failure
from fuzz.scripts.recorder import Recorder, RunOptions
from fuzz.scripts.script import Script
from fuzz.scripts.torch_hooks import torch_hooks
from fuzz.targets import patches
from fuzz.workers.sandbox import Enter
from fuzz.workers.serve import ONE_THREAD

OWN_CHECK = "its own check"  # the stage of a failure that no compiler raised
_COMPILERS = re.compile(
    r"/(torch/(_dynamo|_inductor|_functorch|_?export|onnx|jit|fx)|tvm|onnx\w+)/"
)


def run_script(script: Script, options: RunOptions, enter: Enter) -> Recorder:
    enter("eager" if options.is_twin else "run")
    path, recorder = Path(script.path), Recorder(script.path, options, enter)
    path.write_text(script.text, encoding="utf-8")
    linecache.checkcache(script.path)
    _as_at_the_start(script, options)
    hooks = list(torch_hooks(recorder)) if script.uses_dynamo else []
    if script.uses_onnx and script.has_twin:
        from fuzz.scripts.onnx_hooks import onnx_hooks  # it needs an extra

        hooks += onnx_hooks(recorder, script.text)
    record, said = recorder.record, io.StringIO()
    with ExitStack() as stack:
        for manager in (
            surroundings(path, record.notes),
            as_main(),
            redirect_stdout(recorder),
            redirect_stderr(said),
            Theirs(path.parent).active(),
            *(swapped(*hook) for hook in hooks),
            *((plain_control_flow(), options.mode) if options.mode else ()),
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
                record.failure = _failure(error, recorder, said.getvalue() + recorder.getvalue())
    record.printed = recorder.getvalue()
    return recorder


def _as_at_the_start(script: Script, options: RunOptions) -> None:
    """Undo what makes a worker differ from a new interpreter."""
    for name in ONE_THREAD:
        os.environ.pop(name, None)
    threads = script.environment.get("OMP_NUM_THREADS", "")
    torch.set_num_threads(int(threads) if threads.isdigit() else len(os.sched_getaffinity(0)))
    if script.uses_dynamo and not options.is_twin:
        patches.with_graph_caches(uuid.uuid4().hex, options.settings)
    random.seed(SEED)
    np.random.seed(SEED)
    torch.manual_seed(SEED)


def _failure(error: BaseException, recorder: Recorder, output: str) -> Outcome:
    events = recorder.record.events
    crash = outcome_of_failure(error, *((events[-1].target, events[-1].what) if events else [""]))
    frames = traceback.extract_tb(error.__traceback__)
    if crash.verdict == "unstable":  # it has filled the GPU
        return crash
    if any(_COMPILERS.search(f.filename) and "testing" not in f.filename for f in frames):
        return crash
    text = summary(error)
    if isinstance(error, SystemExit):  # a test runner has caught the error and printed it
        errors = re.findall(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)\b.*)", output)
        text = redact(errors[-1])[:300] if errors else f"it exits with {str(error.code)[:300]}"
    verdict = "mismatch" if isinstance(error, AssertionError | SystemExit) else "crash"
    pinned = Signature("crash", OWN_CHECK, type(error).__name__, words=crash.signature.words)
    return Outcome(verdict, text, OWN_CHECK, pinned, crash.log)
