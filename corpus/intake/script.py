"""Reads Python text: a case file as it is, and any other script by watching it run."""

from __future__ import annotations

import ast
import inspect
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from corpus.case import SEED, Case, load_case, run_source, user_code
from corpus.device import CPU
from corpus.errors import InputError
from corpus.intake.archives import case_of_exported, case_of_torchscript
from corpus.intake.cuda import MOVED, to_cpu
from corpus.intake.markdown import defined_names
from corpus.intake.sighting import Sighting, case_of
from corpus.intake.submission import Submission
from corpus.intake.surroundings import surroundings
from corpus.intake.watch import ENTRY_POINTS, HandedOver, Watch
from corpus.python.dialect import DYNAMO_ALONE, case_of_python, is_python_program
from corpus.regression import DECLARED_TARGET

# After its first call of a compiled function, a script gets this much to show other sizes.
_MORE_CALLS = 16
_MORE_SECONDS = 5

_CASE_NAMES = {"Model", "get_inputs"}
_MODULE_NAME = "opsift_script"
_REFERENCE_BACKENDS = ("eager", "aot_eager")
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp, ast.DictComp)


def read_python(path: Path, text: str, device: str = CPU) -> Submission:
    """A case file is built on that device. Any other script's model is found on the CPU."""
    with user_code(path, "parsing the file"):
        source = text if device != CPU and is_case_file(ast.parse(text)) else to_cpu(text)
        tree = ast.parse(source)
    notes = [MOVED] if source != text and device == CPU else []
    path, names = path.absolute(), _top_level_names(tree)
    with surroundings(path, notes):
        if is_python_program(tree):
            sighting, cases = None, [case_of_python(source)]
        elif names >= _CASE_NAMES:
            sighting, cases = None, [_load_case_file(path, source, device)]
        else:
            groups = _by_model(_run(path, source, tree, names))
            sighting, cases = groups[0][0], [lifted(each, notes) for each in groups]
    declared = DECLARED_TARGET.search(source)
    target = declared[1] if declared else _infer_target(tree, sighting, notes)
    target = target or (DYNAMO_ALONE if cases[0].python else None)
    said = tuple(dict.fromkeys(notes))
    return Submission(cases[0], target, said, tuple(cases[1:]), is_script=sighting is not None)


def is_case_file(tree: ast.Module) -> bool:
    return _top_level_names(tree) >= _CASE_NAMES or is_python_program(tree)


def _top_level_names(tree: ast.Module) -> set[str]:
    imports = (each for each in tree.body if isinstance(each, ast.ImportFrom))
    return defined_names(tree) | {a.asname or a.name for each in imports for a in each.names}


def _load_case_file(path: Path, source: str, device: str) -> Case:
    """A case file may try its model on a compiler with no `__main__` guard. That runs in eager."""

    def uncompiled(model: Any = None, **_: Any) -> Any:
        return uncompiled if model is None else model

    with patch.object(torch, "compile", uncompiled):
        return load_case(path, source, device)


def _run(path: Path, source: str, tree: ast.Module, names: set[str]) -> list[Sighting]:
    """Run the script until it has handed a model over. What befalls it after that is no matter."""
    problem = None
    with ExitStack() as stack:

        def goes_on(calls: int) -> bool:
            if calls == 1 and not (_may_call_again(tree, path) and stack.enter_context(_alarm())):
                return False
            return calls < _MORE_CALLS

        watch = Watch(goes_on)
        stack.enter_context(as_main())
        stack.enter_context(watch.installed())
        torch.manual_seed(SEED)
        try:
            run_source(source, path, "__main__")
        except HandedOver:
            pass
        except InputError as error:
            problem = error
    if watch.sightings:
        return watch.sightings
    raise InputError(_nothing_found(path, names, watch, problem))


def _nothing_found(path: Path, names: set[str], watch: Watch, problem: InputError | None) -> str:
    cause = problem and problem.__cause__
    if problem and not (isinstance(cause, SystemExit) and not cause.code):
        cure = "Install that module" if isinstance(cause, ModuleNotFoundError) else "Fix that line"
        return f"{problem}, before any call of {ENTRY_POINTS}. {cure}, or write a case file"
    if watch.compiles:
        return f"{path} never calls what it gave to torch.compile. Call it once, with inputs"
    lacks = " and no ".join(sorted(_CASE_NAMES - names))
    return (
        f"no model found in {path}: it has no {lacks}, and when run it never called "
        f"{ENTRY_POINTS}. Add such a call, or define `class Model(torch.nn.Module)` and "
        "`get_inputs()`"
    )


@contextmanager
def as_main() -> Iterator[None]:
    """Lend the script the name `__main__`. It gets another after, as Dynamo imports it by name."""
    real = sys.modules["__main__"]
    try:
        yield
    finally:
        script, sys.modules["__main__"] = sys.modules["__main__"], real
        if script is not real:
            script.__name__ = _MODULE_NAME
            sys.modules[_MODULE_NAME] = script


@contextmanager
def _alarm() -> Iterator[bool]:
    """End the script soon. Gives false where that cannot be arranged."""
    if threading.current_thread() is not threading.main_thread():
        yield False
        return

    def ring(*_: Any) -> None:
        raise HandedOver

    handler: Callable[..., Any] | int | None = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, _MORE_SECONDS)
    try:
        yield True
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _may_call_again(tree: ast.Module, path: Path) -> bool:
    """Whether the call now being made is in a loop or is written twice, or others are compiled."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    callees = [ast.unparse(each.func) for each in calls]
    looped = {id(n) for loop in ast.walk(tree) if isinstance(loop, _LOOPS) for n in ast.walk(loop)}
    spots = [each.positions for each in inspect.stack(0) if each.filename == str(path)]
    ends = {(spot.end_lineno, spot.end_col_offset) for spot in spots if spot}
    return ast.unparse(tree).count("torch.compile") > 1 or any(
        id(call) in looped or callees.count(callee) > 1
        for call, callee in zip(calls, callees, strict=True)
        if (call.end_lineno, call.end_col_offset) in ends
    )


def _by_model(sightings: list[Sighting]) -> list[list[Sighting]]:
    """The calls of each model, by a real compiler if any: scripts often try `eager` before it."""
    groups: dict[int, list[Sighting]] = {}
    for each in sorted(sightings, key=lambda s: s.settings.get("backend") in _REFERENCE_BACKENDS):
        group = groups.setdefault(id(each.model), [])
        if not group or group[0].settings.get("number") == each.settings.get("number"):
            group.append(each)
    return list(groups.values())


def lifted(calls: list[Sighting], notes: list[str]) -> Case:
    """The forward calls of one model, taken out of their script."""
    first, *later = calls
    if isinstance(first.model, torch.export.ExportedProgram):
        return case_of_exported(first.model, (first.args, first.kwargs))
    if isinstance(first.model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return case_of_torchscript(first.model, first.tensors)
    case = case_of(first, later)
    layers = [type(each).__name__ for each in case.module.modules() if each.training]
    with suppress(NotImplementedError):  # an exported module is fixed in the mode that it had
        case.module.eval()
        if any("Dropout" in name or "BatchNorm" in name for name in layers):
            notes.append("put the model in eval mode")
    return case


def _infer_target(tree: ast.Module, sighting: Sighting | None, notes: list[str]) -> str | None:
    code = ast.unparse(tree)  # without comments
    if sighting and sighting.entry == "compile":
        backend = sighting.settings.get("backend") or "inductor"
        if not isinstance(backend, str):
            notes.append("the script's backend is a function of its own: name it with --target")
            return None
        is_frozen = (sighting.settings.get("options") or {}).get("freezing")
        if backend == "inductor":
            return "inductor" + (",freezing=on" if is_frozen or "freezing = True" in code else "")
        return f"dynamo:{backend}"
    imported = set(re.findall(r"^\s*(?:import|from) (\w+)", code, re.MULTILINE))
    is_onnx = sighting.entry == "onnx" if sighting else "onnx.export" in code
    is_onnx = is_onnx or "from_onnx" in code
    is_legacy = sighting and sighting.settings.get("dynamo") is False
    exporter = ",exporter=torchscript" if is_legacy or "dynamo=False" in code else ""
    if "tvm" in imported:
        if is_onnx:
            return f"tvm,frontend=onnx{exporter}"
        return "tvm" + (",decompose=off" if "run_ep_decomposition=False" in code else "")
    if "openvino" in imported:
        return f"openvino,frontend=onnx{exporter}" if is_onnx else "openvino"
    if "executorch" in imported:
        return "executorch" if "xnnpack" in code.lower() else "executorch,delegate=none"
    if "iree" in imported:
        return "iree"
    if "onnxruntime" in imported or is_onnx:
        return f"onnxruntime{exporter}" + ("" if "onnxruntime" in imported else ",engine=reference")
    if "torch.compile" in code or "aoti_compile" in code:
        return "inductor"
    return "export" if sighting and sighting.entry == "export" else None
