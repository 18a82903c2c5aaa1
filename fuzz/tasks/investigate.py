"""Turns a campaign's failure into a finding, unless it proves to be a known one."""

from __future__ import annotations

from corpus.program import codec
from fuzz.findings.store import DATA_NAME
from fuzz.oracle.bench import Bench
from fuzz.steering.known import recognise
from fuzz.tasks.prepare import prepare
from fuzz.tasks.requests import Investigate, Investigated, Shrinking
from fuzz.triage.diagnosis import conclude
from fuzz.triage.investigation import Investigation
from fuzz.triage.location import locate
from fuzz.triage.traits import sites
from fuzz.workers.serve import Channel


def run(request: Investigate, bench: Bench, channel: Channel) -> Investigated:
    spec, program = prepare(request.spec, bench), codec.loads(request.program)
    hits, rest = recognise(program, request.outcome, request.known, lambda p: bench.check(p, spec))
    if rest is None:
        return Investigated(tuple(hits))
    it = Investigation(bench, rest[0], spec, rest[1])
    if not it.repeats():
        return Investigated(tuple(hits), it.tried)

    def report(improved: bool, pass_name: str) -> None:
        channel.send(shrinking(it, pass_name))

    it.reduce(request.seconds, report)
    while cause := it.cause_upstream(("mismatch", "crash")):
        it = cause
        it.reduce(request.seconds, report)
    identity, conclusion = it.identity(), None
    if not (identity.nonfinite and request.finite_only):
        located = locate(it, leave_target=True)
        identity = located.identity
        # One more repro of a known bug needs no second diagnosis.
        is_new = identity.key not in request.keys
        conclusion = conclude(it, DATA_NAME, diagnose=is_new, located=located)
    counts = tuple((site.op, site.dtype, 0, 1, 0) for site in sites(it.program))
    return Investigated(tuple(hits), 0, identity, conclusion, counts, it.met_on_the_way())


def shrinking(it: Investigation, doing: str) -> Shrinking:
    sizes = it.ops_before, len(it.program.ops), it.program.elements
    return Shrinking(it.outcome.verdict, *sizes, it.checks, doing)
