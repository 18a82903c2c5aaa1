"""`fuzz reduce --test`: a shell command of the user's is the judge."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from corpus import intake
from corpus.errors import InputError
from corpus.intake.pastes import parsed
from corpus.onnx.recognise import model_file
from corpus.program import Printed, Program
from fuzz.confinement.footprint import Touch, is_within
from fuzz.confinement.run import Run, confined
from fuzz.confinement.scratch import scratch_copy
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.host.files import write_atomically
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.scripts.asking import Ask
from fuzz.scripts.script import Script
from fuzz.tasks import script as scripts
from fuzz.tasks.check import check_file, the_file
from fuzz.tasks.progress import Saver, report_source, triage_source
from fuzz.tasks.requests import File, Note, Reduce, Reduced, Shrinking
from fuzz.triage.source import SourceSubject, headed
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.serve import Channel
from reducer.driver import search

_ACCEPTED = Outcome("crash", "the test command accepts it")


def file_by_command(
    file: File, test: str, request: Reduce, executor: Executor, channel: Channel
) -> Reduced:
    """The command gets the model's case file. If it does not take that, it gets the source."""
    refusal: Reduced | InputError
    try:
        read = check_file(file, request.spec, executor, captures=True, judges=False)
        for note in read.notes:
            channel.send(Note(note))
        if read.program is None:
            raise InputError(f"{file.path}: {read.outcome.detail}. Make it run in eager first")
        refusal = program_by_command(read.program, test, request, executor, Saver(channel))
        if refusal.conclusion:
            return refusal
    except InputError as error:
        refusal = error
    with the_file(file) as path:
        examples = [] if model_file(path) else intake.examples(path) or []
        for text in (each for texts in examples for each in texts if parsed(each)):
            with scratch_copy(path, text) as copy:
                script = Script(text, str(copy.with_suffix(".py")))
                if reduced := _source_by_command(script, test, request, executor, channel):
                    return reduced
    if isinstance(refusal, InputError):
        raise refusal
    return refusal


def _source_by_command(
    script: Script, test: str, request: Reduce, executor: Executor, channel: Channel
) -> Reduced | None:
    def tried(text: str, guarded: bool) -> tuple[bool, bool, set[Touch]]:
        """Whether it runs in eager, whether the command accepts it, and its footprint."""
        ask = Ask(twin_only=True, notes_files=True)
        twin = scripts.judge(replace(script, text=text), ask, executor)
        if not (runs := twin.outcome.verdict == "ok" and twin.calls > 0) and guarded:
            return False, False, set()
        with confined(None, enforced=executor.limits.confined) as run:
            (accepted,) = _ask_command(test, [Printed(text)], request.data_name, executor, run)
        return runs, accepted, run.footprint.union(twin.footprint)

    def failure(text: str) -> Outcome | None:
        _, accepted, footprint = tried(text, guarded)
        return _ACCEPTED if accepted and is_within(footprint, allowed) else None

    def with_a_heading(it: SourceSubject) -> tuple[bool, str]:
        it.repro = Printed(text) if failure(text := headed(it.best)) else it.repro
        return True, ""

    # A command that only looks at the exit status would take any broken script.
    guarded, accepted, allowed = tried(script.text, False)
    if not accepted:
        return None
    steps = failure, lambda text, _: Printed(text), partial(report_source, channel), with_a_heading
    return triage_source(SourceSubject(script.text, _ACCEPTED, None, *steps), script.text, executor)


def program_by_command(
    program: Program, test: str, request: Reduce, executor: Executor, saver: Saver
) -> Reduced:
    ops, best = len(program.ops), program
    details = Details(_ACCEPTED, ops_before=ops, finished=False)

    def printed(each: Program) -> Printed:
        return each.dialect.print(each, doc="Reduced by opsift.", data_name=request.data_name)

    def judge(candidates: Sequence[Program]) -> list[bool]:
        return _ask_command(test, [*map(printed, candidates)], request.data_name, executor)

    def report(now: Program, checks: int, doing: str) -> None:
        nonlocal best, details
        state = Shrinking("crash", ops, len(now.ops), now.elements, checks + 1, doing)
        saver.update(now is not best or not checks, lambda: printed(now), state)
        best, details = now, replace(details, checks=checks + 1)

    if not judge([program])[0]:
        return Reduced(Outcome("ok", f"`{test}` does not exit with 0 for it"), "", ops)
    report(program, 0, "start")
    with executor.until(executor.deadline):
        search(program, judge, width=request.jobs, on_progress=report)
        details = replace(details, finished=True)
    details = replace(details, ops_after=len(best.ops), elements=best.elements)
    identity = Identity("", (), Signature(), "crash", "", _ACCEPTED.detail)
    return Reduced(_ACCEPTED, "", ops, Conclusion(identity, details, b"", printed(best), True))


def _ask_command(
    command: str,
    candidates: Sequence[Printed],
    data_name: str,
    executor: Executor,
    inside: Run | None = None,
) -> list[bool]:
    """Run the shell command once for each candidate, side by side. Exit status 0 means it fails."""
    with tempfile.TemporaryDirectory(
        prefix="opsift-", dir=inside.temporary if inside else None
    ) as scratch:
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
                processes.append(
                    start_process(["sh", "-c", line], subprocess.DEVNULL, inside=inside)
                )
            seconds = executor.limits.seconds
            statuses = [finish_process(each, seconds, executor.heartbeat) for each in processes]
        finally:
            for process in (each for each in processes if each.returncode is None):
                finish_process(process, 0, executor.heartbeat)
    if any(status in (126, 127) for status in statuses):
        raise InputError(f"the shell cannot run the test command `{command}`. Check its path")
    return [status == 0 for status in statuses]
