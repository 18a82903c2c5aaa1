"""Turns a campaign's failure into a finding, unless it proves to be a known one."""

from __future__ import annotations

from functools import partial

from corpus.program import codec
from fuzz.findings.details import Identity
from fuzz.findings.grouping import is_same_cause
from fuzz.findings.store import DATA_NAME
from fuzz.oracle.executor import Executor
from fuzz.steering.known import Triggers, recognise
from fuzz.tasks.prepare import prepare
from fuzz.tasks.progress import shrinking
from fuzz.tasks.requests import Triage, Triaged
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.pipeline import triage
from fuzz.triage.program import ProgramSubject
from fuzz.triage.python import PythonSubject
from fuzz.triage.traits import sites
from fuzz.workers.serve import Channel


def run(request: Triage, executor: Executor, channel: Channel) -> Triaged:
    spec, program = prepare(request.spec, executor), codec.loads(request.program)
    check, outcome = partial(executor.check, spec=spec, patient=True), request.outcome
    # The search gives up early, so the program may only be slow, or fail in another way.
    if outcome.verdict == "timeout" and not (outcome := check(program)).is_bug:
        return Triaged((), 1)
    hits, rest = recognise(program, outcome, Triggers(request.known), check)
    if rest is None:
        return Triaged(tuple(hits))
    it = FailingProgram(executor, rest[0], spec, rest[1])
    if not it.repeats():
        return Triaged(tuple(hits), it.tried)

    def is_news(identity: Identity) -> bool:
        causes = (is_same_cause(each, identity.cause) for each in request.causes)
        return identity.key not in request.keys and not any(causes)

    def report(best: FailingProgram, improved: bool, doing: str) -> None:
        channel.send(shrinking(best, doing))

    kind = PythonSubject if program.is_python else ProgramSubject
    subject = kind(it, DATA_NAME, report, leaves_target=True, is_news=is_news)
    conclusion, it = triage(subject, executor), subject.it
    found = () if program.is_python or program.is_rejected else sites(it.program)
    counts = tuple((site.op, site.dtype, 0, 1, 0) for site in found)
    return Triaged(tuple(hits), 0, conclusion, counts, it.met_on_the_way())
