"""Groups failures into findings, in the store.

A failure with a signature that no finding has gets an unreduced finding at once, which keeps its id
when the reduction is done. Other failures wait unseen until their reduction tells what they are.
"""

from __future__ import annotations

import base64
import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fuzz.findings.details import Conclusion, Details, Failing, Identity, Known, Repro
from fuzz.findings.finding import Finding, finding_id
from fuzz.findings.grouping import (
    MOST_REPROS,
    MOST_SIGHTINGS,
    index_of,
    owner,
    sightings,
    spelled,
    with_sighting,
)
from fuzz.findings.ignore import IgnoreRule
from fuzz.findings.store import DATA_NAME, MODEL_NAME, PROGRAM, REPRO, Failure, Store, numbered
from fuzz.targets import Spec

# Two bugs may raise one error from a dispatcher, so this many programs with it are reduced.
_SURELY_REDUCED = 3


def exported_files(details: Details, stem: str) -> dict[str, bytes]:
    """The repro of a PyTorch finding's exported model, and that model, if it has them."""
    if details.onnx is None:
        return {}
    script, model = details.onnx.script.encode(), base64.b64decode(details.onnx.model)
    return {f"{stem}_onnx.py": script, f"{stem}_onnx.onnx": model}


class Ledger:
    def __init__(self, store: Store, ignore: Sequence[IgnoreRule] | None = None) -> None:
        """With rules, even none, a finding is only hidden by a rule while one covers it."""
        self._store, self._ignore = store, ignore
        self.waiting = store.failures()
        self.findings: dict[str, Finding] = {}
        self._known: dict[str, list[Known]] = {}
        self._changes = -1
        self.refresh()
        for finding in list(self.findings.values()):
            is_open_to_rules = finding.status == "new" or finding.details.before_rule
            if is_open_to_rules and (ruled := self._ruled(finding)) != finding:
                self._save(ruled)

    def refresh(self) -> None:
        """Read the store again, if `fuzz mark` or `fuzz replay` has written to it meanwhile."""
        if (changes := self._store.changes_by_others()) != self._changes:
            self.findings = {each.id: each for each in self._store.findings()}
            self._changes = changes
            self._known.clear()

    def _of(self, target: str) -> list[Finding]:
        return [each for each in self.findings.values() if target in each.targets]

    def known(self, target: str) -> list[Known]:
        """The triggers of a target's live bugs. A fixed one must show itself again in full."""
        if target not in self._known:
            self._known[target] = [
                Known(f"{finding.id}/{at}", *pair)
                for finding in self._of(target)
                if finding.status != "fixed"
                for at, pair in enumerate(sightings(finding))
            ]
        return self._known[target]

    def diagnosed(self, target: str) -> list[Finding]:
        live = (each for each in self._of(target) if each.status != "fixed")
        return [each for each in live if each.confirmed and each.details.finished]

    def count_hits(self, hits: Mapping[str, int]) -> None:
        for name, count in hits.items():
            if finding := self.findings.get(name.partition("/")[0]):
                self._store.add_hits(finding.id, count)
                self.findings[finding.id] = replace(finding, hits=finding.hits + count)

    def add_all(self, spec: Spec, failures: Iterable[Failing], **how: Any) -> list[Finding]:
        """Take in failures, and give the unreduced findings that they start.

        `how` holds further fields of `Failure`.
        """
        pairs = ((Failure(0, str(spec), each.outcome, **how), each) for each in failures)
        return [new for pair in pairs if (new := self._add(spec, *pair))]

    def _add(self, spec: Spec, failure: Failure, failing: Failing) -> Finding | None:
        outcome, target, finding = failing.outcome, spec.target.name, None
        is_same = outcome.signature.matches
        alike = [each for each in self._of(target) if any(map(is_same, each.signatures))]
        alike.sort(key=lambda each: (each.reduced and not each.confirmed, each.status == "fixed"))
        if alike and alike[0].reduced and not alike[0].confirmed:
            self.count_hits({alike[0].id: 1})
        elif alike and outcome.signature.kind == "crash" and alike[0].status != "fixed":
            # An exception names its bug well. A mismatch, a signal or a hang does once reduced.
            self.count_hits({alike[0].id: not failure.incidental})
            queued = sum(is_same(each.outcome.signature) for each in self.waiting)
            known = sum(sum(map(is_same, each.details.signatures)) for each in alike)
            needed = 1 if outcome.signature.line else _SURELY_REDUCED
            optional = failure.incidental or queued + known >= needed
            if optional and (queued or failure.incidental or known >= MOST_SIGHTINGS):
                return None
            failure = replace(failure, optional=optional)
        elif not alike and not (outcome.verdict == "timeout" and spec.target.is_built_in):
            told = outcome.signature, outcome.verdict, str(spec.shortened()), failing.title
            seen, program = Identity(str(told[0]), (), *told), hashlib.sha256(failing.program)
            finding = self.new(target, seen, Details(outcome), program.hexdigest())
            failure = replace(failure, finding=finding.id)
        self.waiting.append(self._store.add_failure(failure, failing.program))
        return finding and self._save(self._ruled(finding), {PROGRAM: failing.program})

    def new(self, target: str, it: Identity, details: Details, program: str = "") -> Finding:
        """Its id comes from the bug, or from the program while the bug is not known."""
        name = f"{it.key}\n{program or spelled(it.trigger)}"
        while (id := finding_id(target, name)) in self.findings:
            name += "'"
        told = it.spec, it.key, it.signature, it.verdict, it.title
        return Finding(id, target, *told, first_seen=time.time(), details=details)

    def advance(self, failure: Failure, so_far: Conclusion) -> None:
        """Its next triage goes on from the best so far, unless that has become another failure."""
        if failure.outcome.is_same_failure(so_far.details.outcome):
            self._store.replace_program(failure, so_far.program)

    def drop(self, failure: Failure) -> None:
        self._store.remove_failure(failure)
        self.waiting = [each for each in self.waiting if each.id != failure.id]

    def _unreduced(self, id: str | None) -> Finding | None:
        """It may hold the best so far of a run whose time was up."""
        finding = self._store.get(id) if id else None
        return finding if finding and not (finding.reduced and finding.details.finished) else None

    def _remove(self, finding: Finding | None) -> None:
        if finding:
            self._store.remove(finding)
            self._known.clear()
            del self.findings[finding.id]

    def withdraw(self, started: str | None, tries: int = 0) -> None:
        """The failure that `started` a finding was a known one, or did not come in these tries."""
        if (start := self._unreduced(started)) and tries and start.verdict != "timeout":
            # Load makes timeouts come and go. Any other failure that did is worth a look.
            details = replace(start.details, reproduced=(0, tries))
            self._save(replace(start, reduced=True, details=details))
        else:
            self._remove(start)

    def conclude(
        self, target: str, conclusion: Conclusion, started: str | None = None
    ) -> tuple[Finding | None, str]:
        """Record a reduced failure. Gives the finding if it is news, and the trigger's id."""
        it, start = conclusion.identity, self._unreduced(started)
        peers = self.findings.values() if it.cause.upstream else self._of(target)
        same = owner(it, [each for each in peers if each.reduced and each.id != started])
        if not (same := same and self._store.get(same.id)):
            return self.record(start or self.new(target, it, conclusion.details), conclusion)
        met_on = tuple(dict.fromkeys([*same.targets, target]))[1:]
        same = replace(same, hits=same.hits + 1, details=replace(same.details, met_on=met_on))
        self._remove(start)
        if not same.confirmed:
            return self.record(same, conclusion)
        is_back = conclusion.confirmed and same.status == "fixed"
        same, files = _with_repro(same, conclusion, is_back)
        same, trigger = with_sighting(replace(same, status="regressed") if is_back else same, it)
        was_hidden = bool(same.details.before_rule)
        same = self._save(self._ruled(same) if was_hidden else same, files)
        return same if is_back or (was_hidden and same.is_open) else None, trigger

    def record(self, earlier: Finding, conclusion: Conclusion) -> tuple[Finding, str]:
        """Give a finding its reduced program, its repro and its diagnosis."""
        it, known = conclusion.identity, earlier.details
        details = replace(
            conclusion.details,
            nonfinite=it.nonfinite,
            cause=it.cause,
            met_on=known.met_on,
            before_rule=known.before_rule,
        )
        finding = replace(
            earlier,
            **{name: getattr(it, name) for name in ("spec", "signature", "verdict", "title")},
            key=self.free_key(earlier, it),
            status="regressed" if earlier.status == "fixed" else earlier.status,
            reduced=True,
            confirmed=conclusion.confirmed,
            details=details,
        )
        finding, trigger = with_sighting(finding, it)
        files = _files(conclusion) | exported_files(details, "repro")
        return self._save(self._ruled(finding), files), trigger

    def free_key(self, finding: Finding, it: Identity) -> str:
        """A tracker knows a finding by its key, so two that were told apart cannot share one."""
        others = (each for each in self._of(finding.target) if each.id != finding.id)
        is_taken = any(each.reduced and each.key == it.key for each in others)
        return f"{it.key}|{spelled(it.trigger)}" if is_taken else it.key

    def _ruled(self, finding: Finding) -> Finding:
        before = finding.details.before_rule
        if self._ignore is None or (finding.status == "ignored" and not before):
            return finding
        if rule := next((each for each in self._ignore if each.covers(finding)), None):
            details = replace(finding.details, before_rule=before or finding.status)
            return replace(finding, status="ignored", reason=rule.reason, details=details)
        if not before:
            return finding
        details = replace(finding.details, before_rule="")
        return replace(finding, status=before, reason="", details=details)

    def _save(self, finding: Finding, files: Mapping[str, bytes] | None = None) -> Finding:
        self._store.save(finding, files)
        self.findings[finding.id] = finding
        self._known.clear()
        return finding


def _files(conclusion: Conclusion) -> dict[str, bytes]:
    repro = conclusion.repro
    files = {PROGRAM: conclusion.program, REPRO: repro.source.encode()}
    if repro.data:
        files[MODEL_NAME if conclusion.details.reference else DATA_NAME] = repro.data
    return files


def _with_repro(
    finding: Finding, conclusion: Conclusion, is_back: bool
) -> tuple[Finding, dict[str, bytes]]:
    """With one more repro, if this one is distinct and there is room, and its files.

    A bug that is back keeps the program that says so, since its earlier ones may still pass.
    """
    it, found, kept = conclusion.identity, conclusion.details, finding.details.more_repros
    is_distinct = index_of(it, finding) is None
    if not conclusion.confirmed or not (is_back or (is_distinct and len(kept) + 1 < MOST_REPROS)):
        return finding, {}
    number = max((each.number for each in kept), default=1) + 1
    if len(kept) + 1 >= MOST_REPROS:
        number, kept = kept[-1].number, kept[:-1]
    repro = Repro(
        number,
        it.spec,
        it.title,
        it.trigger,
        it.cause,
        found.outcome,
        found.ops_after,
        found.reproduced,
        found.repro_output,
        found.reference,
        found.default_tolerances,
    )
    nonfinite = finding.details.nonfinite and it.nonfinite
    details = replace(finding.details, more_repros=(*kept, repro), nonfinite=nonfinite)
    files = {numbered(name, number): data for name, data in _files(conclusion).items()}
    return replace(finding, details=details), files
