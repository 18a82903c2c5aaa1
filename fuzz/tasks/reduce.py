"""`fuzz reduce`: a file or a stored program, down to a repro and a diagnosis."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.onnx.recognise import model_file
from corpus.printer import Printed, print_case
from corpus.program import Program, codec
from fuzz.host.files import write_atomically
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.tasks.check import check_file
from fuzz.tasks.investigate import with_others
from fuzz.tasks.prepare import prepare
from fuzz.triage.investigation import Investigation
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message
from reducer.driver import search

_TRIES = 10  # a failure that comes and goes gets this many chances, if they are quick
_TRYING_SECONDS = 3.0
_SAVE_SHARE = 0.1  # of the time, at most, goes to printing the best program so far


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    """Progress carries the best repro so far as blobs. A result with no blobs did not fail."""
    data, started = task.data, time.monotonic()
    written: Outcome | None = None
    if "path" in data:
        checked = check_file(task, bench, captures=True, judges=not data["test"])
        if checked.program is None and model_file(Path(data["path"])):
            raise InputError(checked.outcome.detail)
        if checked.program is None:
            raise InputError(
                f"{data['path']}: {checked.outcome.detail}. Make it run in eager first"
            )
        program, spec, written = checked.program, checked.spec, checked.outcome
        channel.progress(notes=checked.notes, spec=str(spec))
    else:
        program, spec = codec.loads(task.blobs[0]), prepare(data["spec"], bench)
    saver = _Saver(channel)
    if data["test"]:
        return _by_command(program, task, bench, saver)
    outcome = _first_failure(program, spec, bench, written)
    if not outcome.is_bug:
        return Message(
            "result", {"outcome": asdict(outcome), "spec": str(spec), "ops": len(program.ops)}
        )
    case = Investigation(bench, program, spec, outcome, data["jobs"])
    case.repeats()

    def report(improved: bool, pass_name: str) -> None:
        state = {"ops": len(case.program.ops), "elements": case.program.elements}
        saver.update(
            improved,
            lambda: case.repro(data["data_name"]),
            verdict=outcome.verdict,
            ops_before=case.ops_before,
            checks=case.checks,
            doing=pass_name,
            **state,
        )

    report(True, "start")
    seconds = data["seconds"] and max(0.0, data["seconds"] - (time.monotonic() - started))
    case.reduce(seconds, report)
    # An importer's wrong shape or value often shows only as the complaint of a later node.
    while program.is_onnx and case.finished and (cause := case.cause_upstream()):
        channel.progress(notes=[f"an earlier wrong result is the cause of: {case.title}"])
        case, outcome = cause, cause.outcome
        case.reduce(seconds and max(0.0, data["seconds"] - (time.monotonic() - started)), report)
    saver.flush()
    report(True, "diagnose")
    answer = case.conclude(data["data_name"], diagnose=case.finished)
    answer.data["checked_spec"] = str(spec)
    return with_others(answer, case)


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

    def update(self, improved: bool, printed: Callable[[], Printed], **state: object) -> None:
        self._stale |= improved
        blobs: tuple[bytes, ...] = ()
        if self._stale and (started := time.monotonic()) >= self._next:
            repro = printed()
            blobs, self._stale = (repro.source.encode(), repro.data or b""), False
            cost = time.monotonic() - started
            self._next = started + cost / _SAVE_SHARE if cost > 0.2 else 0.0
        self._channel.progress(*blobs, **state)


def _by_command(program: Program, task: Message, bench: Bench, saver: _Saver) -> Message:
    data, ops_before = task.data, len(program.ops)

    def printed(best: Program) -> Printed:
        return print_case(best, doc="Reduced by opsift.", data_name=data["data_name"])

    def judge(candidates: Sequence[Program]) -> list[bool]:
        return _ask_command(data["test"], [printed(each) for each in candidates], data, bench)

    if not judge([program])[0]:
        outcome = Outcome("ok", f"`{data['test']}` does not exit with 0 for it")
        return Message("result", {"outcome": asdict(outcome), "spec": "", "ops": ops_before})
    last = None

    def report(best: Program, checks: int, pass_name: str) -> None:
        nonlocal last
        state = {"ops": len(best.ops), "elements": best.elements, "ops_before": ops_before}
        saver.update(
            best is not last,
            lambda: printed(best),
            verdict="crash",
            checks=checks,
            doing=pass_name,
            **state,
        )
        last = best

    report(program, 1, "start")
    result = search(program, judge, width=data["jobs"], seconds=data["seconds"], on_progress=report)
    details = {
        "ops_before": ops_before,
        "ops_after": len(result.program.ops),
        "elements": result.program.elements,
        "checks": result.checks + 1,
        "finished": result.finished,
    }
    repro = printed(result.program)
    answer = {"verdict": "crash", "title": "the test command accepts it", "details": details}
    return Message("result", answer, (b"", repro.source.encode(), repro.data or b""))


def _ask_command(
    command: str, candidates: Sequence[Printed], data: dict[str, Any], bench: Bench
) -> list[bool]:
    """Run the shell command once for each candidate, side by side. Exit status 0 means it fails."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as scratch:
        processes = []
        try:
            for at, candidate in enumerate(candidates):
                path = Path(scratch, str(at), "candidate.py")
                write_atomically(path, candidate.source)
                if candidate.data is not None:
                    write_atomically(path.with_name(data["data_name"]), candidate.data)
                if data["data_name"].endswith(".onnx"):
                    path = path.with_name(data["data_name"])
                quoted = shlex.quote(str(path))
                line = command.replace("{}", quoted) if "{}" in command else f"{command} {quoted}"
                processes.append(start_process(["sh", "-c", line], subprocess.DEVNULL))
        finally:
            statuses = [finish_process(p, bench.limits.seconds, bench.heartbeat) for p in processes]
    if any(status in (126, 127) for status in statuses):
        raise InputError(f"the shell cannot run the test command `{command}`. Check its path")
    return [status == 0 for status in statuses]
