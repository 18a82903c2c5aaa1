"""`fuzz reduce --test`: a shell command of the user's is the judge."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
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
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.scripts.asking import Ask
from fuzz.scripts.script import Script
from fuzz.tasks import script as scripts
from fuzz.tasks.check import check_file, the_file
from fuzz.tasks.reduce_source import Shrinker, headed
from fuzz.tasks.requests import File, Note, Reduce, Reduced, Shrinking
from fuzz.tasks.saver import Saver
from fuzz.workers.commands import finish_process, start_process
from fuzz.workers.serve import Channel
from reducer.driver import search

_ACCEPTED = Identity("", (), Signature(), "crash", "", "the test command accepts it")


def file_by_command(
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
        refusal = program_by_command(read.program, test, request, bench, Saver(channel))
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
    def tried(text: str, guarded: bool) -> tuple[bool, bool, set[Touch]]:
        """Whether it runs in eager, whether the command accepts it, and its footprint."""
        ask = Ask(twin_only=True, notes_files=True)
        twin = scripts.judge(replace(script, text=text), ask, bench)
        if not (runs := twin.outcome.verdict == "ok" and twin.calls > 0) and guarded:
            return False, False, set()
        with confined(None, enforced=bench.limits.confined) as run:
            (accepted,) = _ask_command(test, [Printed(text)], request.data_name, bench, run)
        return runs, accepted, run.footprint.union(twin.footprint)

    def accepts(text: str) -> bool:
        _, accepted, footprint = tried(text, guarded)
        return accepted and is_within(footprint, allowed)

    # A command that only looks at the exit status would take any broken script.
    guarded, accepted, allowed = tried(script.text, False)
    if not accepted:
        return None
    shrinker = Shrinker(script.text, accepts, "crash", channel, request.seconds, Printed)
    shrinker.shrink()
    repro = Printed(text if accepts(text := headed(shrinker.best)) else shrinker.best)
    return shrinker.result(script.text, _ACCEPTED, Details(Outcome("crash")), repro, True)


def program_by_command(
    program: Program, test: str, request: Reduce, bench: Bench, saver: Saver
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
    command: str,
    candidates: Sequence[Printed],
    data_name: str,
    bench: Bench,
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
        finally:
            statuses = [finish_process(p, bench.limits.seconds, bench.heartbeat) for p in processes]
    if any(status in (126, 127) for status in statuses):
        raise InputError(f"the shell cannot run the test command `{command}`. Check its path")
    return [status == 0 for status in statuses]
