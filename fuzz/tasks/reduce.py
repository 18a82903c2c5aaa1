"""`fuzz reduce`: a file or a stored program, down to a repro and a diagnosis."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from corpus.errors import InputError
from corpus.intake.cuda import to_cpu
from corpus.onnx.recognise import model_file
from corpus.program import QUANTISED, Program, codec
from fuzz.confinement.scratch import scratch_copy
from fuzz.diff.compiled import wrong_layers
from fuzz.oracle.executor import Executor
from fuzz.oracle.observations import BUFFER, INPUT, OUTPUT
from fuzz.oracle.verdict import TEXT, Outcome
from fuzz.scripts.lift import program_at
from fuzz.scripts.recorder import BACKWARD
from fuzz.scripts.script import Script
from fuzz.targets import Spec
from fuzz.targets.triton.repro import STAND_IN
from fuzz.tasks.check import check_file, the_file
from fuzz.tasks.prepare import prepare
from fuzz.tasks.progress import Saver, shrinking
from fuzz.tasks.reading import Reading, Sent
from fuzz.tasks.reduce_by_command import file_by_command, program_by_command
from fuzz.tasks.reduce_case import reduce_case
from fuzz.tasks.reduce_script import reduce_script
from fuzz.tasks.requests import File, Note, Reduce, Reduced
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.pipeline import triage
from fuzz.triage.program import ProgramSubject
from fuzz.triage.python import PythonSubject
from fuzz.workers.serve import Channel

_TRIES = 10  # a failure that comes and goes gets this many chances, if they are quick
_TRYING_SECONDS, _SOURCE_SECONDS = 3.0, 40.0
_LIKENESS = 0.85
_LARGE_OPS, _MOST_LAYERS = 32, 3


def run(request: Reduce, executor: Executor, channel: Channel) -> Reduced:
    if (file := request.file) is None:
        program, spec = codec.loads(request.program), prepare(request.spec or "llvm", executor)
        if request.test:
            return program_by_command(program, request.test, request, executor, Saver(channel))
        outcome = _first_failure(program, spec, executor, None)
        return _reduce_program(program, spec, outcome, request, executor, channel)
    if request.test:
        return file_by_command(file, request.test, request, executor, channel)
    read = check_file(file, request.spec, executor, captures=True)
    for note in read.notes:
        channel.send(Note(note))
    with the_file(file) as path, _copy_of(path, read, file) as copy:
        sent, written = read.sent, read.outcome
        script = Script(sent.text, str(copy), file.arguments) if sent else None
        if reduced := _as_a_program(read, script, request, executor, channel):
            if sent and script and _is_longer(reduced, script, sent):
                return _or_its_source(reduced, script, sent, read.spec, executor, channel)
            return reduced
        if not written.is_bug:
            return Reduced(written, str(read.spec))
        if sent is None or script is None:
            note = "the failure needs the Python around the ops, so the source is reduced"
            channel.send(Note(note))
            return reduce_case(read.source, copy, read.spec, written, request, executor, channel)
        channel.send(Note("the failure needs more than one graph holds, so the source is reduced"))
        return reduce_script(script, sent.judged, sent.ask, read.spec, executor, channel)


@contextmanager
def _copy_of(path: Path, read: Reading, file: File) -> Iterator[Path]:
    """Where its source can be run. A saved model has none."""
    if not read.source:
        yield path
        return
    with scratch_copy(path, read.source, repr(file.arguments)) as copy:
        yield copy.with_suffix(".py")


def _as_a_program(
    read: Reading, script: Script | None, request: Reduce, executor: Executor, channel: Channel
) -> Reduced | None:
    """None if the failure is in no graph."""
    written, spec, path = read.outcome, read.spec, Path(request.file.path if request.file else "")
    if read.program is None and (written.verdict == "invalid" or model_file(path)):
        cure = "" if model_file(path) else ". Make it run in eager first"
        raise InputError(f"{path}: {written.detail}{cure}")
    if read.program is not None:
        if layer := _wrong_layer(read.program, spec, written, executor, channel):
            return _reduce_program(*layer, request, executor, channel, len(read.program.ops))
        outcome = _first_failure(read.program, spec, executor, written)
        if (outcome.is_bug and not _has_slipped(written, outcome)) or not written.is_bug:
            return _reduce_program(read.program, spec, outcome, request, executor, channel)
        if read.program.is_onnx:
            raise InputError(
                f"the file fails on {spec} ({written}), but not once its functions are inlined "
                "and its names, IR version and shape annotations are replaced. Report it whole"
            )
        return None
    lifted = (
        script and read.sent and written.is_bug and _as_a_graph(script, read.sent, spec, executor)
    )
    return (
        _reduce_program(lifted[0], spec, lifted[1], request, executor, channel) if lifted else None
    )


def _is_longer(reduced: Reduced, script: Script, sent: Sent) -> bool:
    """Whether the graph's repro has more lines than a script that fails by itself already."""
    repro = reduced.conclusion.repro.source if reduced.conclusion else ""
    lines = STAND_IN.sub("", repro).count("\n")
    fails = sent.judged.outcome.is_bug and sent.judged.ending
    return bool(fails) and lines > script.text.rstrip().count("\n") + 1


def _or_its_source(
    graph: Reduced, script: Script, sent: Sent, spec: Spec, executor: Executor, channel: Channel
) -> Reduced:
    """The script's own text as the repro, with the diagnosis that its graph has given."""
    channel.send(Note("the graph's repro is longer than the script, so the source is reduced too"))
    with executor.until(time.monotonic() + _SOURCE_SECONDS):
        source = reduce_script(script, sent.judged, sent.ask, spec, executor, channel, True)
        if graph.conclusion and source.conclusion and source.conclusion.confirmed:
            conclusion = replace(graph.conclusion, repro=source.conclusion.repro, confirmed=True)
            return replace(graph, conclusion=conclusion, lines=source.lines)
    return graph


def _wrong_layer(
    model: Program, spec: Spec, written: Outcome, executor: Executor, channel: Channel
) -> tuple[Program, Spec, Outcome] | None:
    """One compile finds it, where a search through a large model would take dozens."""
    if len(model.ops) < _LARGE_OPS or written.verdict not in ("mismatch", "unstable", "ok"):
        return None
    for layer in wrong_layers(model, spec, executor)[:_MOST_LAYERS]:
        outcome = executor.check(layer.alone, spec, patient=True)
        if outcome.is_bug and not (written.is_bug and _has_slipped(written, outcome)):
            channel.send(Note(f"the layer {layer.name} is wrong by itself, so that is reduced"))
            return layer.alone, spec, outcome
    return None


def _has_slipped(written: Outcome, captured: Outcome) -> bool:
    """A graph holds no Python values and prints nothing, so it may fail for another reason."""
    is_pythons = written.difference is not None and written.difference.kind in ("value", TEXT)
    return is_pythons and captured.signature != written.signature


def _as_a_graph(
    script: Script, sent: Sent, spec: Spec, executor: Executor
) -> tuple[Program, Outcome] | None:
    """The failing call as a program, if that fails in the same way."""
    judged, due = sent.judged, sent.judged.outcome
    place = due.difference.place if due.difference else OUTPUT
    if judged.event is None or judged.what == BACKWARD or place not in (OUTPUT, INPUT, BUFFER):
        return None
    if spec.target.name == "dynamo:own" or "aoti_" in script.text:
        return None
    if not (
        stored := program_at(replace(script, text=to_cpu(script.text)), judged.event, executor)
    ):
        return None
    program = codec.loads(stored)
    # A custom op is defined by the script, and so only its source can hold it.
    is_plain = all(call.namespace in ("aten", "prims", "onnx", QUANTISED) for call in program.ops)
    if not (is_plain and program.ops and program.outputs):
        return None
    outcome = executor.check(program, spec, patient=True)
    found = outcome.signature
    # A message may quote the name of a value, which the graph has lost.
    is_reworded = SequenceMatcher(None, found.words, due.signature.words).ratio() > _LIKENESS
    is_alike = outcome.verdict == due.verdict == "mismatch" or found.survives_as(due.signature)
    is_alike |= is_reworded and found.cause == due.signature.cause
    return (program, outcome) if outcome.is_bug and is_alike else None


def _reduce_program(
    program: Program,
    spec: Spec,
    outcome: Outcome,
    request: Reduce,
    executor: Executor,
    channel: Channel,
    ops_before: int = 0,
) -> Reduced:
    if not outcome.is_bug:
        return Reduced(outcome.as_told(), str(spec), len(program.ops))
    saver = Saver(channel)
    it = FailingProgram(executor, program, spec, outcome, request.jobs)
    it.ops_before = ops_before or it.ops_before

    def report(best: FailingProgram, improved: bool, doing: str) -> None:
        saver.update(improved, lambda: best.repro(request.data_name), shrinking(best, doing))

    report(it, True, "start")
    before = shrinking(it, "").lines
    with executor.until(executor.deadline):
        it.repeats()
    # An importer's wrong shape or value often shows only as the complaint of a later node.
    kind = PythonSubject if program.is_python else ProgramSubject
    subject = kind(it, request.data_name, report, ["mismatch"] if program.is_onnx else [])
    conclusion, best = triage(subject, executor), subject.it
    if best is not it:
        channel.send(Note(f"an earlier wrong result is the cause of: {it.title}"))
    reduced = Reduced(best.outcome, str(spec), it.ops_before, conclusion, best.met_on_the_way())
    return replace(reduced, lines=(before, shrinking(best, "").lines)) if before else reduced


def _first_failure(
    program: Program, spec: Spec, executor: Executor, written: Outcome | None
) -> Outcome:
    """How the program fails. `written` is the verdict on the file that it was captured from."""
    if written is not None and written.verdict in ("timeout", "invalid", "unsupported"):
        return written
    outcome = executor.check(program, spec, patient=True)
    started = time.monotonic()
    for _ in range(_TRIES):
        slow = time.monotonic() - started + executor.last_seconds > _TRYING_SECONDS
        if outcome.is_bug or (slow and not (written and written.is_bug)):
            break
        outcome = executor.check(program, spec, patient=True)
    return outcome
