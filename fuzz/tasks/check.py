"""Gives the verdict on a file, as its author wrote it."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import zip_longest
from pathlib import Path

import torch

from corpus import intake
from corpus.aten.capture import capture
from corpus.case import Case
from corpus.device import CPU, CUDA
from corpus.errors import InputError, InvalidProgramError
from corpus.intake.cuda import MOVED, to_cpu, uses_cuda
from corpus.intake.pastes import parsed
from corpus.intake.script import is_case_file
from corpus.intake.surroundings import STOOD_IN, arguments
from corpus.onnx.recognise import model_file, require_onnx
from corpus.program import Program, codec
from corpus.regression import DECLARED_TARGET
from fuzz import targets
from fuzz.confinement.run import LANDLOCK, means
from fuzz.confinement.scratch import LIMITS, scratch_copy
from fuzz.host import gpus
from fuzz.host.namespaces import Theirs
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.executor import Executor, is_too_dear, outcome_of
from fuzz.oracle.judge import judge
from fuzz.oracle.passes import unless_the_engines, without_pass
from fuzz.oracle.verdict import EAGER, Outcome
from fuzz.scripts.devices import missing_device
from fuzz.scripts.script import Script, without_minifying
from fuzz.targets import Spec
from fuzz.targets.onnx_export import COMPONENTS
from fuzz.tasks.prepare import prepare
from fuzz.tasks.reading import Reading, Sent
from fuzz.tasks.requests import Check, Checked, File
from fuzz.tasks.script import as_sent
from fuzz.tasks.through_triton import through_triton
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel

_READ, _CAPTURE = "read", "capture"
# About a third of a busy worker's share. Much lower, and an honest compile looks like a hang.
_NICENESS = 5


def run(request: Check, executor: Executor, channel: Channel) -> Checked:
    if request.gives_way:
        os.nice(max(0, _NICENESS - os.nice(0)))
    if request.file:
        read = check_file(request.file, request.spec, executor)
        return Checked(
            read.outcome.as_told(), str(read.spec), tuple(read.notes), read.spec.target.versions()
        )
    spec, program = prepare(request.spec or "llvm", executor), codec.loads(request.program)
    for _ in range(request.tries):
        if (outcome := executor.check(program, spec, patient=True)).is_bug:
            break
    return Checked(outcome, str(spec), (), spec.target.versions())


def check_file(
    file: File,
    given: str | None,
    executor: Executor,
    *,
    captures: bool = False,
    judges: bool = True,
) -> Reading:
    spec = prepare(given, executor) if given else targets.parse("export")
    arguments.set(file.arguments)
    with the_file(file) as path:
        if model_file(path):
            return _check_example(path, None, 0, file, given, executor, captures, judges, CPU)
        executor.warm_up_for_files(spec)
        results: list[Reading] = []
        problems: dict[int, InputError] = {}
        for at, scripts in enumerate(intake.examples(path) or [[]]):
            named = repr(file.arguments)
            with scratch_copy(path, *scripts, named) if scripts else nullcontext(path) as copy:
                how = scripts, copy, at, file, executor, captures, judges
                try:
                    checked = _check_text(*how, given)
                    if judges and scripts:
                        checked = through_triton(checked, scripts[0], partial(_check_text, *how))
                except InputError as error:
                    said = _as_named(str(error), copy, path)
                    problems[at] = InputError(said + _refusal(said, executor))
                    continue
            checked = replace(checked, source="".join(scripts[:1]))
            checked = _unless_for_a_device(checked) if judges else checked
            if hint := _refusal(checked.outcome.detail, executor):  # that is no compiler's fault
                checked = replace(
                    checked, outcome=Outcome("invalid", checked.outcome.detail + hint)
                )
            if checked.outcome.is_bug:
                return checked
            results.append(checked)
    if not results:
        raise problems[0]
    for at, problem in problems.items() if judges else ():
        skipped = Outcome("invalid", f"example {at + 1} could not be judged: {problem}")
        results.append(replace(results[0], outcome=skipped, program=None))
    return max(results, key=lambda each: each.outcome.verdict != "ok")


def _check_text(
    scripts: list[str],
    copy: Path,
    at: int,
    file: File,
    executor: Executor,
    captures: bool,
    judges: bool,
    given: str | None,
) -> Reading:
    """One example of a file, in its scratch folder."""
    device = _device_for("".join(scripts), given, executor) if judges else CPU
    folder = copy.parent if scripts else None
    lifted = partial(
        _check_example, copy, folder, at, file, given, executor, captures, judges, device
    )
    return _check_scripts(scripts * judges, copy, given, executor, lifted, device)


def _refusal(message: str, executor: Executor) -> str:
    """What to add to an error that confinement may have caused."""
    if not executor.limits.confined or not re.search("Permission denied|Read-only file", message):
        return ""
    if "Permission denied" in message and means() != LANDLOCK:
        return ""
    return " (it is confined, and may not write there. If you trust it, pass --unconfined)"


def _unless_for_a_device(checked: Reading) -> Reading:
    """A bug on the CPU stands, unless TVM only fails for want of the device. A pass does not."""
    name, outcome = checked.spec.target.name, checked.outcome
    if checked.spec.on_gpu or not (device := missing_device(checked.source, name)):
        return checked
    said = f"the script asks {name} for {device}, which is not available to it"
    is_for_want = name == "tvm" and checked.sent and checked.sent.judged.what != "from_onnx"
    if outcome.is_bug and not (is_for_want and outcome.verdict == "crash"):
        return replace(checked, notes=[*checked.notes, f"{said}, so this is the CPU's failure"])
    detail = f"{said}. On the CPU it is {outcome}"
    return replace(checked, outcome=Outcome("unsupported", detail), sent=None)


def _leaves_out_a_compile(text: str, whole: str) -> bool:
    """Whether blocks of an example that call a compiler are missing. Code stays on its lines."""
    pairs = zip_longest(whole.split("\n"), text.split("\n"), fillvalue="")
    rest = "\n".join("" if kept else line for line, kept in pairs)
    return bool(re.search(r"compile|InferenceSession|export|from_onnx", rest))


def _device_for(text: str, given: str | None, executor: Executor) -> str:
    """The target's, if that has one. Otherwise a CUDA script runs as it is, where it can."""
    declared = DECLARED_TARGET.search(text)
    name = given or (declared and declared[1])
    if name and not (spec := targets.parse(name)).can_move:
        return prepare(name, executor).device if "device" in spec.chosen else CPU
    if not (uses_cuda(text) and gpus.cards()):
        return CPU
    gpus.require_own_worker()
    return CUDA


def _on(device: str, spec: Spec) -> Spec:
    return spec.on_the_gpu() if device == CUDA else spec


def _check_scripts(
    texts: list[str],
    copy: Path,
    given: str | None,
    executor: Executor,
    lifted: Callable[..., Reading],
    device: str,
) -> Reading:
    """A script is judged whole if it can be. `lifted` judges the forward calls of its models."""
    wholes: list[Reading] = []
    for text in texts:
        if (tree := parsed(text)) is None or (is_case_file(tree) and DECLARED_TARGET.search(text)):
            break
        if device == CUDA and not uses_cuda(text):
            if is_case_file(tree):
                break
            note = "the script is for the CPU, so only its model was checked on the GPU"
            return replace(alone := lifted(), notes=[*alone.notes, note])
        declared = DECLARED_TARGET.search(text)
        spec = targets.parse(name) if (name := given or (declared and declared[1])) else None
        moved = text if device == CUDA else to_cpu(text)
        script = Script(without_minifying(moved), str(copy), arguments.get())
        if is_case_file(tree) and not (script.uses_dynamo or script.compilers or script.exports):
            break
        if (sent := as_sent(script, spec, executor)) is None:
            break
        judged, ask = sent
        if any(each.startswith(STOOD_IN) for each in judged.notes) and not judged.calls:
            break
        notes = [*([MOVED] if moved != text else []), *judged.notes]
        own = spec if spec and judged.target.partition(",")[0] in ("", spec.target.name) else None
        own = own or (targets.parse(judged.target) if judged.target else _spec_of(lifted, spec))
        whole = Sent(script.text, judged, ask)
        wholes.append(Reading(judged.outcome, _on(device, own), notes, sent=whole))
        if judged.outcome.verdict == "ok" and _leaves_out_a_compile(text, texts[0]):
            continue
        if judged.outcome.verdict == "ok" and not (judged.calls or judged.unreplaced):
            return lifted()
        if judged.outcome.verdict != "invalid":
            has_a_model = judged.unreplaced and "torch" in script.packages
            if (is_case_file(tree) or has_a_model) and judged.target != "dynamo:own":
                return _with_its_model(wholes[-1], partial(lifted, judged.target))
            return wholes[-1]
    try:
        alone = lifted()
    except InputError:
        if wholes and wholes[0].sent and wholes[0].sent.judged.calls:
            return wholes[0]
        raise
    if wholes and alone.outcome.is_bug:
        return replace(
            alone, notes=[*alone.notes, f"only its model was checked: {wholes[0].outcome.detail}"]
        )
    return wholes[0] if wholes else alone


def _with_its_model(whole: Reading, lifted: Callable[[], Reading]) -> Reading:
    """The model alone is judged more closely than by a script's check, and reduces to less."""
    try:
        alone = replace(lifted(), sent=whole.sent)
    except InputError:
        return whole
    own, models = whole.outcome, alone.outcome
    if not own.is_bug:
        return alone if models.is_bug or (models.is_judged and not own.is_judged) else whole
    if models.verdict == "invalid" and models.stage == EAGER and own.stage in COMPONENTS:
        return alone  # an exporter need not take what eager rejects
    is_alike = own.verdict == "mismatch" or own.signature.cause == models.signature.cause
    return alone if models.verdict == own.verdict and is_alike else whole


def _spec_of(lifted: Callable[[], Reading], spec: Spec | None) -> Spec:
    with suppress(InputError):
        return spec or lifted().spec
    return targets.parse("inductor")


def _as_named(message: str, copy: Path, path: Path) -> str:
    hint = f". {LIMITS}" if "No such file" in message else ""
    return message.replace(str(copy), str(path)) + hint


def _check_example(
    path: Path,
    folder: Path | None,
    example: int,
    file: File,
    given: str | None,
    executor: Executor,
    captures: bool,
    judges: bool,
    device: str,
    asked: str = "",
) -> Reading:
    """`asked` is the compiler that the script was seen to use."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as scratch:
        # The target may kill the sandbox, so what was learnt before is left in files.
        learnt, captured = Path(scratch, "learnt"), Path(scratch, "program")
        theirs = Theirs(path.parent)

        def work(level: Effort, enter: Enter) -> Outcome:
            enter(_READ)
            effort.set(level)
            try:
                submission, spec, program = _read(path, example, file, given, theirs, device, asked)
                if judges and submission.is_script and not (given or asked or submission.target):
                    raise InputError(f"{path} uses no compiler that opsift knows. Give --target")
                learnt.write_text(json.dumps([str(spec), submission.notes]))
                if judges and spec.target.import_own:
                    spec.target.import_own()
                os.chdir(path.parent)  # `forward` may write files too
                enter(_CAPTURE)
                if captures and device != CPU:
                    captured.write_bytes(_captured_on_the_cpu(path, example, theirs))
                elif captures:
                    captured.write_bytes(
                        codec.dumps(program) if program else _captured(submission.case)
                    )
            except InvalidProgramError as error:
                return Outcome("invalid", str(error))
            if not judges:
                return Outcome("ok")
            spec.require_installed()
            spec.target.load()
            enter("start")
            outcomes = [judge(submission.case, spec, enter, program)]
            for case in submission.others:
                if outcomes[-1].is_bug:
                    break
                outcomes.append(judge(case, spec, enter))
                if captures and outcomes[-1].is_bug:
                    captured.write_bytes(_captured(case) if device == CPU else b"")
            return outcomes[-1] if outcomes[-1].is_bug else reduce(Outcome.joined, outcomes)

        is_slow = not given or targets.parse(given).target.start_up
        limits = replace(executor.limits, seconds=executor.patience) if is_slow else executor.limits
        stages = {_READ: executor.limits.seconds}

        def verdict(level: Effort) -> Outcome:
            task = partial(work, level)
            if model_file(path):
                result = executor.run(task, limits.seconds, stages)  # it holds no code
            else:
                writable = [Path(scratch)]
                result = executor.run_confined(
                    task, folder, limits.seconds, stages, writable=writable
                )
            if isinstance(result, Death) and result.stage in (_READ, _CAPTURE):
                raise InputError(_unreadable(path, result, executor))
            return outcome_of(result, limits) if isinstance(result, Death) else result

        outcome = verdict(Effort.FULL if captures else Effort.MEASURED)
        if is_too_dear(outcome) and (coarse := verdict(Effort.COARSE)).is_judged:
            outcome = coarse
        text, notes = json.loads(learnt.read_text()) if learnt.exists() else (given or "llvm", [])
        stored = captured.read_bytes() if captured.exists() else b""
    if (spec := targets.parse(text)).target.without_pass and outcome.signature.kind == "death":
        how = path, folder, example, file, str(without_pass(spec)), executor, False, True, device
        outcome = unless_the_engines(outcome, lambda: _check_example(*how).outcome)
    return Reading(outcome, spec, notes, codec.loads(stored) if stored else None)


def _captured(case: Case) -> bytes:
    """Empty if a graph cannot hold it. Then its source is what gets reduced."""
    try:
        return b"" if case.scenario or case.python else codec.dumps(capture(case))
    except InvalidProgramError:
        raise
    except InputError:
        return b""


def _captured_on_the_cpu(path: Path, example: int, theirs: Theirs) -> bytes:
    """A program is the same for every device. One that only a GPU can run has none."""
    try:
        with theirs.active():
            case = intake.read(path, example).case
        return _captured(case)
    except InputError:
        return b""
    finally:
        torch.set_default_device(None)


def _read(
    path: Path, example: int, file: File, given: str | None, theirs: Theirs, device: str, asked: str
) -> tuple[intake.Submission, Spec, Program | None]:
    """An ONNX model is a program as soon as it is read. Anything else has to be captured."""
    if (model := model_file(path)) is None:
        with theirs.active():
            submission = intake.read(path, example, device)
            shown = submission.target or ""
            shown = shown if asked.partition(",")[0] in ("", shown.partition(",")[0]) else asked
            spec = _on(device, targets.parse(given or shown or "llvm"))
            if spec.device != device:  # it shows a compiler that has no GPU
                submission = intake.read(path, example)
        return submission, spec, None
    spec = targets.parse(given or model.target or "llvm").reading("onnx")
    require_onnx()
    from corpus.onnx.intake import read_onnx

    inputs = Path(file.inputs) if file.inputs else None
    read = read_onnx(model.path, inputs, file.dims, may_stand_in=not spec.target.stands_in)
    return intake.Submission(read.case, notes=read.notes), spec, read.program


@contextmanager
def the_file(file: File) -> Iterator[Path]:
    """The file where it lies, or a copy of it if this worker is on another machine."""
    path = Path(file.path)
    if file.contents is None or path.exists():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="opsift-") as folder:
        (copy := Path(folder, path.name)).write_bytes(file.contents)
        yield copy


def _unreadable(path: Path, death: Death, executor: Executor) -> str:
    doing = "running it to get its model" if death.stage == _READ else "capturing its graph"
    if model_file(path):
        return (
            f"{path}: its reference did not get through it ({death.cause}). Choose smaller sizes "
            "with --dim, or raise --timeout or --memory"
        )
    if death.cause == "timeout":
        return (
            f"{path}: {doing} did not end in {executor.limits.seconds:.0f} s. Remove what it "
            "waits for "
            "or loops over, or raise --timeout"
        )
    if death.cause == "memory":
        return f"{path}: {doing} took more than {executor.limits.memory >> 20} MiB. Raise --memory"
    return (
        f"{path}: {doing} killed the process ({death.cause}). Check that it runs in eager PyTorch"
    )
