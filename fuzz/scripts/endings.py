"""The error that has ended a script: its own check's, or that of one of its compilers."""

from __future__ import annotations

import ast
import re
import traceback
import zlib
from collections.abc import Sequence
from itertools import islice
from types import FrameType, ModuleType, TracebackType
from typing import Any

import numpy as np
import torch

from corpus.errors import shortened, summary
from corpus.intake.pastes import parsed
from corpus.secrets import redact
from corpus.tensors import dense
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.scripts.errors import outcome_of_failure
from fuzz.scripts.recorder import Record
from fuzz.scripts.script import Script
from fuzz.targets import BUILT_IN, export
from fuzz.targets.onnx_export import ALONE

OWN_CHECK = "its own check"  # the stage of a failure that no compiler raised
# By the module that is called. Inside the last ones, it is the compiler that was last used.
_OWNERS = {
    **{each.api: each.name for each in BUILT_IN.values() if each.api},
    "tvm_ffi": "tvm",
    "torch.onnx": ALONE,
}
_SHARED = re.compile(r"torch\.(_dynamo|_inductor|_functorch|_export|jit|fx)\b")
# What Python raises for a mistake in the line itself.
_MISTAKES = (
    NameError,
    AttributeError,
    ImportError,
    TypeError,
    LookupError,
    AssertionError,
    OSError,
)


def failure_of(error: BaseException, script: Script, record: Record, output: str) -> Outcome:
    """Also notes in the record who has raised it."""
    stack = list(traceback.walk_tb(error.__traceback__))
    modules = [frame.f_globals.get("__name__", "") for frame, _ in stack]
    modules = [each for each in modules if "testing" not in each]
    own = [each for each in _entries(error) if each.tb_frame.f_code.co_filename == script.path]
    if own and own[-1].tb_next is None and not isinstance(error, _MISTAKES):
        modules += _called_modules(own[-1], script)  # compiled code leaves no frame
    last = record.events[-1] if record.events else None
    if last and (last.error or any(map(_SHARED.match, modules))) and not _is_exporting(modules):
        crash = outcome_of_failure(error, last.target, last.what)
        is_its = crash.detail == (last.error and last.error.detail)
        if is_its or any(map(_SHARED.match, modules)):
            record.raised_by = last.target
            return crash
    owner = next(filter(None, map(_owner, modules)), "")
    if not owner and any(map(_SHARED.match, modules)):
        owner = "".join(record.compilers[-1:])
    crash = outcome_of_failure(error, owner)
    if owner or crash.verdict == "unstable":  # the second has filled the GPU
        record.raised_by = owner
        return crash
    text = summary(error)
    if isinstance(error, AssertionError) and not str(error).strip() and own:
        text += f" in {shortened(ast.unparse(_statement(own[-1], script) or ast.Pass()), 120)}"
    if isinstance(error, SystemExit):  # a test runner has caught the error and printed it
        errors = re.findall(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)\b.*)", output)
        text = shortened(redact(errors[-1]) if errors else f"it exits with {error.code}", 300)
    record.compared = _digest(error, own, script)
    verdict = "mismatch" if isinstance(error, AssertionError | SystemExit) else "crash"
    pinned = Signature("crash", OWN_CHECK, type(error).__name__, words=crash.signature.words)
    return Outcome(verdict, text, OWN_CHECK, pinned, crash.log)


def _entries(error: BaseException) -> list[TracebackType]:
    found = [error.__traceback__]
    while found[-1]:
        found.append(found[-1].tb_next)
    return list(filter(None, found))


def _owner(module: str) -> str:
    return next((name for api, name in _OWNERS.items() if f"{module}.".startswith(f"{api}.")), "")


def _is_exporting(modules: Sequence[str]) -> bool:
    return next(filter(None, map(_owner, modules)), "") in (export.TARGET.name, ALONE)


def _around(entry: TracebackType, script: Script) -> list[ast.stmt]:
    """The statements that hold its line, the outermost first."""
    nodes = ast.walk(parsed(script.text) or ast.Pass())
    statements = [each for each in nodes if isinstance(each, ast.stmt)]
    return [s for s in statements if s.lineno <= entry.tb_lineno <= (s.end_lineno or 0)]


def _statement(entry: TracebackType, script: Script) -> ast.stmt | None:
    return next(reversed(_around(entry, script)), None)


def _deciding(entry: TracebackType, script: Script) -> list[ast.AST]:
    """A check may be `if wrong: sys.exit(1)`, whose last line reads nothing."""
    around = _around(entry, script)
    return [*around[-1:], *(each.test for each in around[-2:-1] if isinstance(each, ast.If))]


def _values(node: ast.AST, frame: FrameType) -> list[Any]:
    scope = {**frame.f_globals, **frame.f_locals}
    names = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    return [scope[name] for name in names if name in scope]


def _called_modules(entry: TracebackType, script: Script) -> list[str]:
    """Those of the names in the callee, if it was a call that raised."""
    positions = entry.tb_frame.f_code.co_positions()
    _, line, _, column = next(islice(positions, entry.tb_lasti // 2, None))
    calls = (
        n for n in ast.walk(_statement(entry, script) or ast.Pass()) if isinstance(n, ast.Call)
    )
    callees = [
        each.func for each in calls if (each.end_lineno, each.end_col_offset) == (line, column)
    ]
    values = [value for each in callees for value in _values(each, entry.tb_frame)]
    return [
        each.__name__ if isinstance(each, ModuleType) else str(getattr(each, "__module__", ""))
        for each in values
    ]


def _digest(error: BaseException, own: Sequence[TracebackType], script: Script) -> str:
    """Of the failing check, the arrays that it reads, and the numbers in the error's message."""
    parts = [each.encode() for each in re.findall(r"-?\d[\d.e+-]*", str(error))]
    nodes = _deciding(own[-1], script) if own else []
    parts += [ast.dump(node).encode() for node in nodes]  # another check might fail by right
    for value in (value for node in nodes for value in _values(node, own[-1].tb_frame)):
        if type(value) is torch.Tensor:
            value = dense(value.detach()).cpu().flatten().contiguous().view(torch.uint8).numpy()
        if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
            parts.append(value.tobytes())
    return f"{zlib.crc32(b' '.join(sorted(parts))):08x}"
