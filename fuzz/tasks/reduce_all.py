"""`fuzz reduce --all`: every blocker of one model, each with a repro."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from corpus.program import Program, codec
from fuzz.findings.details import Identity
from fuzz.oracle.executor import Executor
from fuzz.targets import Spec
from fuzz.tasks import reduce
from fuzz.tasks.check import check_file
from fuzz.tasks.prepare import prepare
from fuzz.tasks.progress import shrinking
from fuzz.tasks.requests import Blocker, Note, Reduce, ReduceAll, ReducedAll
from fuzz.triage.blockers import Hunt, blocks
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.program import ProgramSubject
from fuzz.workers.serve import Channel


def run(request: ReduceAll, executor: Executor, channel: Channel) -> ReducedAll:
    each, seen = request.each, set[object]()
    program, spec = _read(each, executor, channel)

    def data_name() -> str:
        return f"{request.stem}_{len(seen) + 1}{Path(each.data_name).suffix}"

    def name_of(it: Identity) -> object:
        """Each layer may fail alike. Another op is listed even if it has the same cause."""
        return it.key, *(op for op, _ in it.trigger)

    def subject(it: FailingProgram) -> ProgramSubject:
        report = lambda best, _, doing: channel.send(shrinking(best, doing))  # noqa: E731
        return ProgramSubject(it, data_name(), report, is_news=lambda of: name_of(of) not in seen)

    if program and program.ops:
        hunt = Hunt(executor, program, spec, each.jobs)
        with executor.until(executor.deadline):
            for found in hunt.blockers(subject):
                if name_of(found.identity) not in seen:
                    seen.add(name_of(found.identity))
                    channel.send(Blocker(found))
        if seen or hunt.outcome.verdict != "ok" or each.file is None:
            return ReducedAll(hunt.outcome, str(spec), finished=not blocks(hunt.outcome))
    # A script may fail for what no graph holds, such as a backward pass.
    whole = reduce.run(replace(each, data_name=data_name()), executor, channel)
    if whole.conclusion is None:
        return ReducedAll(whole.outcome, whole.spec)
    channel.send(Blocker(whole.conclusion))
    channel.send(Note("this failure is not in one graph, so it cannot be worked around"))
    return ReducedAll(whole.outcome, whole.spec, finished=False)


def _read(request: Reduce, executor: Executor, channel: Channel) -> tuple[Program | None, Spec]:
    if request.file is None:
        return codec.loads(request.program), prepare(request.spec or "llvm", executor)
    read = check_file(request.file, request.spec, executor, captures=True, judges=False)
    for note in read.notes:
        channel.send(Note(note))
    return read.program, read.spec
