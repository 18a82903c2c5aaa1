"""Gives the verdict on a file, as its author wrote it."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from corpus import intake
from corpus.aten.capture import capture
from corpus.errors import InputError, InvalidProgramError
from corpus.intake.scratch import LIMITS, scratch_copy
from corpus.onnx.recognise import model_file, require_onnx
from corpus.program import Program, codec
from fuzz import targets
from fuzz.host.namespaces import Theirs
from fuzz.oracle.bench import Bench, outcome_of
from fuzz.oracle.judge import judge
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec, onnx_readers, plugin
from fuzz.tasks.prepare import prepare
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message

_READ, _CAPTURE = "read", "capture"


@dataclass(frozen=True)
class Checked:
    outcome: Outcome
    spec: Spec
    notes: list[str]
    program: Program | None


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    checked = check_file(task, bench)
    data = {"outcome": asdict(checked.outcome), "spec": str(checked.spec), "notes": checked.notes}
    return Message("result", data)


def check_file(
    task: Message, bench: Bench, *, captures: bool = False, judges: bool = True
) -> Checked:
    given = task.data["spec"]
    spec = prepare(given, bench) if given else targets.parse("export")
    with _the_file(task) as path:
        if model_file(path):
            return _check_example(path, 0, task, bench, captures, judges)
        bench.warm_up_for_files(spec)
        results: list[Checked] = []
        problems: list[InputError] = []
        for at, scripts in enumerate(intake.examples(path) or [[]]):
            with scratch_copy(path, "".join(scripts)) if scripts else nullcontext(path) as copy:
                try:
                    checked = _check_example(copy, at, task, bench, captures, judges)
                except InputError as error:
                    problems.append(InputError(_as_named(str(error), copy, path)))
                    continue
            if checked.outcome.is_bug:
                return checked
            results.append(checked)
    if not results:
        raise problems[0]
    return max(results, key=lambda each: each.outcome.verdict != "ok")


def _as_named(message: str, copy: Path, path: Path) -> str:
    hint = f". {LIMITS}" if "No such file" in message else ""
    return message.replace(str(copy), str(path)) + hint


def _check_example(
    path: Path, example: int, task: Message, bench: Bench, captures: bool, judges: bool
) -> Checked:
    given = task.data["spec"]
    with tempfile.TemporaryDirectory(prefix="opsift-") as scratch:
        # The target may kill the sandbox, so what was learnt before is left in files.
        learnt, captured = Path(scratch, "learnt"), Path(scratch, "program")
        theirs = Theirs(path.parent)

        def work(enter: Enter) -> Outcome:
            enter(_READ)
            try:
                submission, spec, program = _read(path, example, task.data, theirs)
                learnt.write_text(json.dumps([str(spec), submission.notes]))
                if judges and not spec.is_built_in:
                    plugin.require(spec.target.name)
                os.chdir(path.parent)  # `forward` may write files too
                enter(_CAPTURE)
                if captures:
                    captured.write_bytes(codec.dumps(program or capture(submission.case)))
            except InvalidProgramError as error:
                return Outcome("invalid", str(error))
            if not judges:
                return Outcome("ok")
            targets.require_installed(spec)
            spec.target.load()
            enter("start")
            return judge(submission.case, spec, enter, program)

        outside = not given or targets.parse(given).target.extra
        limits = bench.limits.with_start_up() if outside else bench.limits
        result = bench.run(work, limits.seconds, {_READ: bench.limits.seconds})
        if isinstance(result, Death) and result.stage in (_READ, _CAPTURE):
            raise InputError(_unreadable(path, result, bench))
        outcome = outcome_of(result, limits) if isinstance(result, Death) else result
        text, notes = json.loads(learnt.read_text()) if learnt.exists() else (given or "llvm", [])
        program = codec.loads(captured.read_bytes()) if captured.exists() else None
    return Checked(outcome, targets.parse(text), notes, program)


def _read(
    path: Path, example: int, data: dict[str, Any], theirs: Theirs
) -> tuple[intake.Submission, Spec, Program | None]:
    """An ONNX model is a program as soon as it is read. Anything else has to be captured."""
    if (model := model_file(path)) is None:
        with theirs.active():
            submission = intake.read(path, example)
        return submission, targets.parse(data["spec"] or submission.target or "llvm"), None
    spec = onnx_readers.reading_onnx(targets.parse(data["spec"] or model.target or "llvm"))
    require_onnx()
    from corpus.onnx.intake import read_onnx

    inputs = Path(data["inputs"]) if data.get("inputs") else None
    may_stand_in = spec.target.name != "onnxruntime"
    read = read_onnx(model.path, inputs, data.get("dims"), may_stand_in=may_stand_in)
    return intake.Submission(read.case, notes=read.notes), spec, read.program


@contextmanager
def _the_file(task: Message) -> Iterator[Path]:
    """The file where it lies, or a copy of it if this worker is on another machine."""
    path = Path(task.data["path"])
    if not task.blobs or path.exists():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="opsift-") as folder:
        (copy := Path(folder, path.name)).write_bytes(task.blobs[0])
        yield copy


def _unreadable(path: Path, death: Death, bench: Bench) -> str:
    doing = "running it to get its model" if death.stage == _READ else "capturing its graph"
    if model_file(path):
        return (
            f"{path}: its reference did not get through it ({death.cause}). Choose smaller sizes "
            "with --dim, or raise --timeout or --memory"
        )
    if death.cause == "timeout":
        return (
            f"{path}: {doing} did not end in {bench.limits.seconds:.0f} s. Remove what it "
            "waits for "
            "or loops over, or raise --timeout"
        )
    if death.cause == "memory":
        return f"{path}: {doing} took more than {bench.limits.memory >> 20} MiB. Raise --memory"
    return (
        f"{path}: {doing} killed the process ({death.cause}). Check that it runs in eager PyTorch"
    )
