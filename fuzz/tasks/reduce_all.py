"""`fuzz reduce --all`: every blocker of one model, each with a repro."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from corpus.program import Program, codec
from fuzz.findings.details import Conclusion
from fuzz.oracle.bench import Bench
from fuzz.targets import Spec
from fuzz.tasks import reduce
from fuzz.tasks.check import check_file
from fuzz.tasks.investigate import shrinking
from fuzz.tasks.prepare import prepare
from fuzz.tasks.requests import Blocker, Note, Reduce, ReduceAll, ReducedAll
from fuzz.triage.blockers import Hunt, blocks
from fuzz.triage.diagnosis import conclude
from fuzz.triage.investigation import Investigation
from fuzz.workers.serve import Channel


def run(request: ReduceAll, bench: Bench, channel: Channel) -> ReducedAll:
    each, seen = request.each, set[object]()
    program, spec = _read(each, bench, channel)

    def report(it: Investigation, pass_name: str) -> None:
        channel.send(shrinking(it, pass_name))

    def data_name() -> str:
        return f"{request.stem}_{len(seen) or 1}{Path(each.data_name).suffix}"

    if program and program.ops:
        hunt = Hunt(bench, program, spec, each.jobs)
        for it in hunt.blockers(each.seconds, report):
            # Each layer may fail alike. Another op is listed even if it has the same cause.
            identity = it.identity()
            if (name := (identity.key, *(op for op, _ in identity.trigger))) not in seen:
                seen.add(name)
                channel.send(Blocker(_concluded(it, data_name())))
        if seen or hunt.outcome.verdict != "ok" or each.file is None:
            return ReducedAll(hunt.outcome, str(spec), finished=not blocks(hunt.outcome))
    # A script may fail for what no graph holds, such as a backward pass.
    whole = reduce.run(replace(each, data_name=data_name()), bench, channel)
    if whole.conclusion is None:
        return ReducedAll(whole.outcome, whole.spec)
    channel.send(Blocker(whole.conclusion))
    channel.send(Note("this failure is not in one graph, so it cannot be worked around"))
    return ReducedAll(whole.outcome, whole.spec, finished=False)


def _read(request: Reduce, bench: Bench, channel: Channel) -> tuple[Program | None, Spec]:
    if request.file is None:
        return codec.loads(request.program), prepare(request.spec or "llvm", bench)
    read = check_file(request.file, request.spec, bench, captures=True, judges=False)
    for note in read.notes:
        channel.send(Note(note))
    return read.program, read.spec


def _concluded(it: Investigation, data_name: str) -> Conclusion:
    if not (it.outcome.is_bug and it.finished):
        return conclude(it, data_name, diagnose=False)
    it.repeats()
    return conclude(it, data_name)
