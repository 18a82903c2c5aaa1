"""A call that kills eager PyTorch, as a finding. It is not reduced, since that would run it."""

from __future__ import annotations

from dataclasses import replace

from corpus.program import Program, codec
from fuzz import targets
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.findings.store import DATA_NAME
from fuzz.oracle.executor import Executor, outcome_of
from fuzz.triage import repro
from fuzz.triage.confirm import fails_afresh
from fuzz.triage.environment import environment
from fuzz.triage.title import heading
from fuzz.workers.sandbox import Death


def eager_crash(program: Program, death: Death, executor: Executor) -> Conclusion:
    spec, operator = targets.parse("eager"), program.calls[0].operator
    outcome = outcome_of(replace(death, stage="run"), executor.limits)
    title = f"{operator} crashes eager PyTorch: {outcome.detail}"
    printed = repro.write_repro(program, spec, outcome, heading(spec, title), DATA_NAME)
    confirmed, output = fails_afresh(printed, DATA_NAME, spec, outcome, executor.heartbeat)
    key, where = f"{outcome.signature}|{operator}", "eager PyTorch's own kernel"
    it = Identity(key, ((operator, ()),), outcome.signature, outcome.verdict, str(spec), title)
    details = Details(
        outcome, where=where, ops_after=1, repro_output=output, environment=environment(spec, True)
    )
    return Conclusion(it, details, codec.dumps(program), printed, confirmed)
