"""Turns a campaign's failure into a finding, unless it proves to be a known one."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from corpus.program import codec
from fuzz import targets
from fuzz.findings.ledger import DATA_NAME
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.steering.known import Known, recognise
from fuzz.triage.investigation import Investigation
from fuzz.triage.title import title_of
from fuzz.triage.traits import sites
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    """The result's `state` is "known", "gone", "duplicate" or "new"."""
    data, spec = task.data, targets.parse(task.data["spec"])
    hits, rest = recognise(
        codec.loads(task.blobs[0]),
        Outcome.from_json(data["outcome"]),
        Known.all_from(data["known"]),
        lambda program: bench.check(program, spec),
    )
    if rest is None:
        return Message("result", {"state": "known", "hits": hits})
    case = Investigation(bench, rest[0], spec, rest[1])
    if not case.repeats():
        return Message("result", {"state": "gone", "hits": hits, "tried": case.tried})

    def report(improved: bool, pass_name: str) -> None:
        channel.progress(ops=len(case.program.ops), checks=case.checks)

    case.reduce(data["seconds"], report)
    while cause := case.cause_upstream(("mismatch", "crash")):
        case = cause
        case.reduce(data["seconds"], report)
    identity = case.identity()
    if identity["key"] in data["keys"] or (identity["nonfinite"] and data["finite_only"]):
        answer = Message("result", {"state": "duplicate", **identity})
    else:
        answer = case.conclude(DATA_NAME)
        answer = replace(answer, data={"state": "new", **answer.data})
    cells = [[site.op, site.dtype, 0, 1, 0] for site in sites(case.program)]
    return with_others(replace(answer, data={**answer.data, "hits": hits, "cells": cells}), case)


def with_others(answer: Message, case: Investigation) -> Message:
    """Add the other bugs that were met on the way. Their programs are the last blobs."""
    others: list[dict[str, Any]] = [
        {"outcome": asdict(outcome), "title": title_of(outcome, sites(program))}
        for program, outcome in case.others.values()
    ]
    blobs = (*answer.blobs, *(codec.dumps(program) for program, _ in case.others.values()))
    return Message("result", {**answer.data, "others": others}, blobs)
