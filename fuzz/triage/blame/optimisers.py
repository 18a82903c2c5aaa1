"""Blame inside a built-in ONNX optimiser: its passes are run one at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fuzz.findings.details import Blame
from fuzz.oracle.effort import Effort
from fuzz.oracle.verdict import Outcome
from fuzz.targets.passes.changes import CHECK_STAGE, STAGE
from fuzz.targets.passes.optimisers import FOLDING, NONE, OPTIMISERS, PASSES
from fuzz.triage.blame.query import BlameQuery, Location

_NO_PASS = "reading, shape inference or writing"


def blame(query: BlameQuery) -> Location | None:
    optimiser = OPTIMISERS[query.spec.target.name]
    name, evidence = next(_faulty(query, optimiser.passes()), ("", ""))
    if not name:
        return None
    place, found, alike = name, query.outcome.signature, []
    if query.outcome.stage == CHECK_STAGE and found.cause == AssertionError.__name__:
        place = found.words  # whichever pass has left an input unused, one place drops it
    elif name in (FOLDING, _NO_PASS, *optimiser.broad):
        ops = query.outcome.touched or sorted({call.operator for call in query.program.ops})
        place += f" of {'+'.join(ops)}"
        if query.outcome.stage == STAGE:  # the ops around the one that it raises for are incidental
            alike = [f"{name}: {found}"]
        elif query.outcome.stage == CHECK_STAGE or len(ops) == 1:  # one op in common is enough
            alike = [f"{name} of {_family(op)}: {found}" for op in ops]
    blamed = Blame(optimiser.name, name, 0, evidence)
    return Location(blamed, place, decisive=True, rules=(place, *alike))


def _family(operator: str) -> str:
    """`ReduceSum` and `ReduceMax` share their code."""
    return re.split("(?<=[a-z])(?=[A-Z])", operator)[0]


def _faulty(query: BlameQuery, passes: list[str]) -> Iterator[tuple[str, str]]:
    def run(*names: str) -> Outcome:
        spec = query.spec.choosing({PASSES: "+".join(names)})
        return query.executor.check_all([query.program], spec, patient=True, level=Effort.QUICK)[0]

    def fails(*names: str) -> bool:
        """Of an invalid model, the checker only names the first fault."""
        outcome = run(*names)
        is_invalid = outcome.is_bug and outcome.stage == query.outcome.stage == CHECK_STAGE
        return is_invalid or query.outcome.is_same_failure(outcome)

    if fails(NONE):
        yield _NO_PASS, "it fails with no pass at all"
    for name in passes:
        if fails(name):
            yield name, "this pass alone gives the failure"
    # An earlier pass may only prepare the pattern that a later one gets wrong.
    for name in passes[::-1] if fails(*passes) else ():
        if run(*(each for each in passes if each != name)).verdict == "ok":
            yield name, "the repro passes without this pass"
