"""Parts a finding in two, once a fix has shown that its repros had different causes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fuzz.findings.details import Identity, Repro
from fuzz.findings.finding import Finding
from fuzz.findings.grouping import sightings, spelled, with_sightings
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Store, numbered


def split_off(
    store: Store, finding: Finding, leaving: Sequence[Repro], status: str, reason: str
) -> tuple[Finding, Finding]:
    """Store the finding without these repros, and a new one with them. Gives both.

    The main repro never leaves, so an id goes on naming the bug that it was reported for.
    """
    first, *others = leaving
    outcome, moved = first.outcome, [(each.outcome.signature, each.trigger) for each in leaving]
    key = f"{finding.key}|{spelled(first.trigger)}"
    it = Identity(key, first.trigger, outcome.signature, outcome.verdict, first.spec, first.title)
    details = replace(
        finding.details,
        outcome=outcome,
        what_matters=(),
        needs=(),
        onnx=None,
        ops_before=None,
        ops_after=first.ops,
        elements=None,
        reproduced=first.reproduced,
        repro_output=first.output,
        reference=first.reference,
        default_tolerances=first.default_tolerances,
        nonfinite=all(_is_nonfinite(each) for each in leaving),
        cause=first.cause,
        more_repros=tuple(others),
        plain_key="",
        before_rule="",
    )
    new = Ledger(store).new(finding.target, it, details)
    new = replace(new, status=status, reason=reason, reduced=True, confirmed=True)
    files = {
        numbered(name, 1 if each is first else each.number): data
        for each in leaving
        for name, data in store.repro_files(finding, each.number).items()
    }
    store.save(new := with_sightings(new, moved), files)

    staying = tuple(each for each in finding.details.more_repros if each not in leaving)
    rest = replace(finding, details=replace(finding.details, more_repros=staying))
    rest = with_sightings(
        rest, [w for at, w in enumerate(sightings(finding)) if not at or w not in moved]
    )
    store.save(rest)
    return rest, new


def _is_nonfinite(repro: Repro) -> bool:
    return any("nonfinite" in traits for _, traits in repro.trigger)
