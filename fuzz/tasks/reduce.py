"""`fuzz reduce`: a file or a stored program, down to a repro and a diagnosis."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from corpus import intake
from corpus.errors import InputError
from corpus.intake.cuda import to_cpu
from corpus.intake.pastes import parsed
from corpus.intake.scratch import scratch_copy
from corpus.onnx.recognise import model_file
from corpus.program import QUANTISED, Printed, Program, codec
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.host.files import write_atomically
from fuzz.oracle.bench import Bench
from fuzz.oracle.observations import BUFFER, INPUT, OUTPUT
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.scripts.asking import Ask
from fuzz.scripts.lift import program_at
from fuzz.scripts.recorder import BACKWARD
from fuzz.scripts.script import Script
from fuzz.targets import Spec
from fuzz.tasks import script as scripts
from fuzz.tasks.check import Sent, check_file, the_file
from fuzz.tasks.investigate import shrinking
from fuzz.tasks.prepare import prepare
from fuzz.tasks.reduce_case import reduce_case
from fuzz.tasks.reduce_source import Shrinker, headed, reduce_script
from fuzz.tasks.requests import File, Note, Reduce, Reduced, Shrinking
from fuzz.triage.diagnosis import conclude
from fuzz.triage.investigation import Investigation
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.serve import Channel
from reducer.driver import search

_TRIES = 10  # a failure that comes and goes gets this many chances, if they are quick
_TRYING_SECONDS = 3.0
_SAVE_SHARE = 0.1  # of the time, at most, goes to printing the best program so far
_ACCEPTED = Identity("", (), Signature(), "crash", "", "the test command accepts it")


def run(request: Reduce, bench: Bench, channel: Channel) -> Reduced:
    started = time.monotonic()
    if (file := request.file) is None:
        program, spec = codec.loads(request.program), prepare(request.spec or "llvm", bench)
        if request.test:
            return _by_command(program, request.test, request, bench, _Saver(channel))
        outcome = _first_failure(program, spec, bench, None)
        return _reduce_program(program, spec, outcome, request, bench, channel, started)
    if request.test:
        return _file_by_command(file, request.test, request, bench, channel)
    read = check_file(file, request.spec, bench, captures=True)
    for note in read.notes:
        channel.send(Note(note))
    written, spec = read.outcome, read.spec
    if read.program is None and (written.verdict == "invalid" or model_file(Path(file.path))):
        cure = "" if model_file(Path(file.path)) else ". Make it run in eager first"
        raise InputError(f"{file.path}: {written.detail}{cure}")
    if read.program is not None:
        outcome = _first_failure(read.program, spec, bench, written)
        if outcome.is_bug or not written.is_bug:
            return _reduce_program(read.program, spec, outcome, request, bench, channel, started)
        if read.program.is_onnx:
            raise InputError(
                f"the file fails on {spec} ({written}), but not once its functions are inlined "
                "and its names, IR version and shape annotations are replaced. Report it whole"
            )
    if not written.is_bug:
        return Reduced(written, str(spec))
    with the_file(file) as path, scratch_copy(path, read.source) as copy:
        copy = copy.with_suffix(".py")
        if (sent := read.sent) is None:
            channel.send(
                Note("the failure needs the Python around the ops, so the source is reduced")
            )
            return reduce_case(read.source, copy, spec, written, request, bench, channel)
        script = Script(sent.text, str(copy))
        if lifted := _as_a_graph(script, sent, spec, bench):
            return _reduce_program(lifted[0], spec, lifted[1], request, bench, channel, started)
        channel.send(Note("the failure needs more than one graph holds, so the source is reduced"))
        return reduce_script(script, sent.judged, sent.ask, spec, request.seconds, bench, channel)


def _as_a_graph(
    script: Script, sent: Sent, spec: Spec, bench: Bench
) -> tuple[Program, Outcome] | None:
    """The failing call as a program, if that fails in the same way."""
    judged, due = sent.judged, sent.judged.outcome
    place = due.difference.place if due.difference else OUTPUT
    if judged.event is None or judged.what == BACKWARD or place not in (OUTPUT, INPUT, BUFFER):
        return None
    if spec.target.name == "dynamo:own" or "aoti_" in script.text:
        return None
    if not (stored := program_at(replace(script, text=to_cpu(script.text)), judged.event, bench)):
        return None
    program = codec.loads(stored)
    # A custom op is defined by the script, and so only its source can hold it.
    is_plain = all(call.namespace in ("aten", "prims", "onnx", QUANTISED) for call in program.ops)
    if not (is_plain and program.ops and program.outputs):
        return None
    outcome = bench.check(program, spec, patient=True)
    is_alike = outcome.verdict == due.verdict == "mismatch" or outcome.signature.is_like(
        due.signature
    )
    return (program, outcome) if outcome.is_bug and is_alike else None


def _reduce_program(
    program: Program,
    spec: Spec,
    outcome: Outcome,
    request: Reduce,
    bench: Bench,
    channel: Channel,
    started: float,
) -> Reduced:
    if not outcome.is_bug:
        return Reduced(outcome, str(spec), len(program.ops))
    saver = _Saver(channel)
    it = Investigation(bench, program, spec, outcome, request.jobs)
    it.repeats()

    def report(improved: bool, pass_name: str) -> None:
        saver.update(improved, lambda: it.repro(request.data_name), shrinking(it, pass_name))

    def time_left() -> float | None:
        return request.seconds and max(0.0, request.seconds - (time.monotonic() - started))

    report(True, "start")
    it.reduce(time_left(), report)
    # An importer's wrong shape or value often shows only as the complaint of a later node.
    while it.treatment.is_model and it.finished and (cause := it.cause_upstream()):
        channel.send(Note(f"an earlier wrong result is the cause of: {it.title}"))
        it = cause
        it.reduce(time_left(), report)
    saver.flush()
    report(True, "diagnose")
    conclusion = conclude(it, request.data_name, diagnose=it.finished)
    return Reduced(it.outcome, str(spec), it.ops_before, conclusion, it.met_on_the_way())


def _first_failure(program: Program, spec: Spec, bench: Bench, written: Outcome | None) -> Outcome:
    """How the program fails. `written` is the verdict on the file that it was captured from."""
    if written is not None and written.verdict in ("timeout", "invalid", "unsupported"):
        return written
    outcome = bench.check(program, spec, patient=True)
    started = time.monotonic()
    for _ in range(_TRIES):
        slow = time.monotonic() - started + bench.last_seconds > _TRYING_SECONDS
        if outcome.is_bug or (slow and not (written and written.is_bug)):
            break
        outcome = bench.check(program, spec, patient=True)
    return outcome


class _Saver:
    """Sends each better repro to be written, unless printing would slow the reduction down."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._stale, self._next = channel, False, 0.0

    def flush(self) -> None:
        self._next = 0.0

    def update(self, improved: bool, printed: Callable[[], Printed], state: Shrinking) -> None:
        self._stale |= improved
        if self._stale and (started := time.monotonic()) >= self._next:
            state, self._stale = replace(state, repro=printed()), False
            cost = time.monotonic() - started
            self._next = started + cost / _SAVE_SHARE if cost > 0.2 else 0.0
        self._channel.send(state)


def _file_by_command(
    file: File, test: str, request: Reduce, bench: Bench, channel: Channel
) -> Reduced:
    """The command gets the model's case file. If it does not take that, it gets the source."""
    refusal: Reduced | InputError
    try:
        read = check_file(file, request.spec, bench, captures=True, judges=False)
        for note in read.notes:
            channel.send(Note(note))
        if read.program is None:
            raise InputError(f"{file.path}: {read.outcome.detail}. Make it run in eager first")
        refusal = _by_command(read.program, test, request, bench, _Saver(channel))
        if refusal.conclusion:
            return refusal
    except InputError as error:
        refusal = error
    with the_file(file) as path:
        examples = [] if model_file(path) else intake.examples(path) or []
        for text in (each for texts in examples for each in texts if parsed(each)):
            with scratch_copy(path, text) as copy:
                script = Script(text, str(copy.with_suffix(".py")))
                if reduced := _source_by_command(script, test, request, bench, channel):
                    return reduced
    if isinstance(refusal, InputError):
        raise refusal
    return refusal


def _source_by_command(
    script: Script, test: str, request: Reduce, bench: Bench, channel: Channel
) -> Reduced | None:
    def runs_in_eager(text: str) -> bool:
        twin = scripts.judge(replace(script, text=text), Ask(twin_only=True), bench)
        return twin.outcome.verdict == "ok" and twin.calls > 0

    def accepts(text: str) -> bool:
        return _ask_command(test, [Printed(text)], request.data_name, bench)[0]

    if not accepts(script.text):
        return None
    # A command that only looks at the exit status would take any broken script.
    guarded = script.has_twin and runs_in_eager(script.text)
    shrinker = Shrinker(
        script.text,
        lambda text: (not guarded or runs_in_eager(text)) and accepts(text),
        "crash",
        channel,
        request.seconds,
        Printed,
    )
    shrinker.shrink()
    repro = Printed(text if accepts(text := headed(shrinker.best)) else shrinker.best)
    return shrinker.result(script.text, _ACCEPTED, Details(Outcome("crash")), repro, True)


def _by_command(
    program: Program, test: str, request: Reduce, bench: Bench, saver: _Saver
) -> Reduced:
    ops_before, last = len(program.ops), None

    def printed(best: Program) -> Printed:
        return best.dialect.print(best, doc="Reduced by opsift.", data_name=request.data_name)

    def judge(candidates: Sequence[Program]) -> list[bool]:
        return _ask_command(test, [printed(each) for each in candidates], request.data_name, bench)

    def report(best: Program, checks: int, pass_name: str) -> None:
        nonlocal last
        state = Shrinking("crash", ops_before, len(best.ops), best.elements, checks, pass_name)
        saver.update(best is not last, lambda: printed(best), state)
        last = best

    if not judge([program])[0]:
        return Reduced(Outcome("ok", f"`{test}` does not exit with 0 for it"), "", ops_before)
    report(program, 1, "start")
    result = search(program, judge, width=request.jobs, seconds=request.seconds, on_progress=report)
    best, outcome = result.program, Outcome("crash")
    details = Details(
        outcome,
        ops_before=ops_before,
        ops_after=len(best.ops),
        elements=best.elements,
        checks=result.checks + 1,
        finished=result.finished,
    )
    return Reduced(
        outcome, "", ops_before, Conclusion(_ACCEPTED, details, b"", printed(best), True)
    )


def _ask_command(
    command: str, candidates: Sequence[Printed], data_name: str, bench: Bench
) -> list[bool]:
    """Run the shell command once for each candidate, side by side. Exit status 0 means it fails."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as scratch:
        processes = []
        try:
            for at, candidate in enumerate(candidates):
                path = Path(scratch, str(at), "candidate.py")
                write_atomically(path, candidate.source)
                if candidate.data is not None:
                    write_atomically(path.with_name(data_name), candidate.data)
                if data_name.endswith(".onnx"):
                    path = path.with_name(data_name)
                quoted = shlex.quote(str(path))
                line = command.replace("{}", quoted) if "{}" in command else f"{command} {quoted}"
                processes.append(start_process(["sh", "-c", line], subprocess.DEVNULL))
        finally:
            statuses = [finish_process(p, bench.limits.seconds, bench.heartbeat) for p in processes]
    if any(status in (126, 127) for status in statuses):
        raise InputError(f"the shell cannot run the test command `{command}`. Check its path")
    return [status == 0 for status in statuses]
