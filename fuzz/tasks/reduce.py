"""`fuzz reduce`: a file or a stored program, down to a repro and a diagnosis."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from corpus.errors import InputError
from corpus.onnx.recognise import model_file
from corpus.program import Printed, Program, codec
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.host.files import write_atomically
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.tasks.check import check_file
from fuzz.tasks.investigate import shrinking
from fuzz.tasks.prepare import prepare
from fuzz.tasks.requests import Note, Reduce, Reduced, Shrinking
from fuzz.triage.diagnosis import conclude
from fuzz.triage.investigation import Investigation
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.serve import Channel
from reducer.driver import search

_TRIES = 10  # a failure that comes and goes gets this many chances, if they are quick
_TRYING_SECONDS = 3.0
_SAVE_SHARE = 0.1  # of the time, at most, goes to printing the best program so far


def run(request: Reduce, bench: Bench, channel: Channel) -> Reduced:
    started, written = time.monotonic(), None
    if file := request.file:
        read = check_file(file, request.spec, bench, captures=True, judges=not request.test)
        if read.program is None and model_file(Path(file.path)):
            raise InputError(read.outcome.detail)
        if read.program is None:
            raise InputError(f"{file.path}: {read.outcome.detail}. Make it run in eager first")
        program, spec, written = read.program, read.spec, read.outcome
        for note in read.notes:
            channel.send(Note(note))
    else:
        program, spec = codec.loads(request.program), prepare(request.spec or "llvm", bench)
    saver = _Saver(channel)
    if request.test:
        return _by_command(program, request.test, request, bench, saver)
    outcome = _first_failure(program, spec, bench, written)
    if not outcome.is_bug:
        return Reduced(outcome, str(spec), len(program.ops))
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
    if written is not None and written.is_bug and not outcome.is_bug:
        if program.is_onnx:
            raise InputError(
                f"the file fails on {spec} ({written}), but not once its functions are inlined "
                "and its names, IR version and shape annotations are replaced. Report it whole"
            )
        raise InputError(
            f"the file fails on {spec} ({written}), but the graph of ATen calls captured from it "
            f"does not ({outcome.verdict}). The bug needs the Python around the ops, so reduce the "
            "source instead, with a tool such as Shrink Ray"
        )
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
    it = Identity("", (), outcome.signature, "crash", "", "the test command accepts it")
    return Reduced(outcome, "", ops_before, Conclusion(it, details, b"", printed(best), True))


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
