"""A call that kills eager PyTorch, as a finding. It is not reduced, since that would run it."""

from __future__ import annotations

from dataclasses import asdict, replace

from corpus.program import Program, codec
from fuzz import targets
from fuzz.oracle.bench import Bench, outcome_of
from fuzz.triage import repro
from fuzz.triage.environment import environment
from fuzz.triage.title import heading
from fuzz.workers.sandbox import Death
from fuzz.workers.wire import Message


def eager_crash(program: Program, death: Death, bench: Bench) -> Message:
    spec, operator = targets.parse("eager"), program.calls[0].operator
    outcome = outcome_of(replace(death, stage="run"), bench.limits)
    title = f"{operator} crashes eager PyTorch: {outcome.detail}"
    printed = repro.write_repro(program, spec, outcome, heading(spec, title), "repro.data")
    confirmed, output = repro.fails_afresh(printed, "repro.data", spec, outcome, bench.heartbeat)
    details = {
        "outcome": asdict(outcome),
        "where": "eager PyTorch's own kernel",
        "ops_after": 1,
        "repro_output": output,
        "environment": environment(spec, True),
    }
    data = {
        "state": "new",
        "key": f"{outcome.signature}|{operator}",
        "trigger": [(operator, [])],
        "signature": outcome.signature,
        "verdict": outcome.verdict,
        "spec": str(spec),
        "title": title,
        "nonfinite": False,
        "confirmed": confirmed,
        "details": details,
    }
    blobs = (codec.dumps(program), printed.source.encode(), printed.data or b"")
    return Message("result", data, blobs)
