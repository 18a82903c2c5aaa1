"""Groups failures into findings, in the store.

A failure with a signature that no finding has gets an unreduced finding at once, which keeps its id
when the reduction is done. Other failures wait unseen until their reduction tells what they are.
"""

from __future__ import annotations

import base64
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fuzz.findings.details import Conclusion, Details, Failing, Identity, Known, Trigger
from fuzz.findings.finding import Finding, finding_id
from fuzz.findings.ignore import IgnoreRule
from fuzz.findings.store import DATA_NAME, MODEL_NAME, PROGRAM, REPRO, Failure, Store
from fuzz.oracle.verdict import Signature
from fuzz.targets import Spec, parse

_MOST_TRIGGERS = 40
_MOST_WAITING = 500


def exported_files(details: Details, stem: str) -> dict[str, bytes]:
    """The repro of a PyTorch finding's exported model, and that model, if it has them."""
    if details.onnx is None:
        return {}
    script, model = details.onnx.script.encode(), base64.b64decode(details.onnx.model)
    return {f"{stem}_onnx.py": script, f"{stem}_onnx.onnx": model}


class Ledger:
    def __init__(self, store: Store, ignore: Sequence[IgnoreRule] = ()) -> None:
        self._store, self._ignore = store, ignore
        self.waiting = store.failures()
        self.findings: dict[str, Finding] = {}
        self._known: dict[str, list[Known]] = {}
        self.refresh()
        for finding in list(self.findings.values()):
            if finding.status == "new" and (ruled := self._ruled(finding)) is not finding:
                self._save(ruled)

    def refresh(self) -> None:
        """Read the store again, since `fuzz mark` and `fuzz replay` may write to it meanwhile."""
        self.findings = {each.id: each for each in self._store.findings()}
        self._known.clear()

    def _of(self, target: str) -> list[Finding]:
        return [each for each in self.findings.values() if each.target == target]

    def known(self, target: str) -> list[Known]:
        """The triggers of a target's live bugs. A fixed one must show itself again in full."""
        if target not in self._known:
            self._known[target] = [
                Known(f"{finding.id}/{at}", *pair)
                for finding in self._of(target)
                if finding.status != "fixed"
                for at, pair in enumerate(_ways(finding))
            ]
        return self._known[target]

    def keys(self, target: str) -> list[str]:
        """The bugs that need no second diagnosis."""
        return [each.key for each in self._of(target) if each.confirmed and each.status != "fixed"]

    def count_hits(self, hits: Mapping[str, int]) -> None:
        for name, count in hits.items():
            if finding := self.findings.get(name.partition("/")[0]):
                self._store.add_hits(finding.id, count)
                self.findings[finding.id] = replace(finding, hits=finding.hits + count)

    def add_all(
        self, spec: Spec, failures: Iterable[Failing], *, by_the_way: bool = False
    ) -> list[Finding]:
        """Take in failures, and give the unreduced findings that they start."""
        return [new for each in failures if (new := self._add(spec, each, by_the_way))]

    def _add(self, spec: Spec, failing: Failing, by_the_way: bool) -> Finding | None:
        outcome, target, finding = failing.outcome, spec.target.name, None
        failure, signature = (
            Failure(0, str(spec), outcome, by_the_way=by_the_way),
            outcome.signature,
        )
        alike = [each for each in self._of(target) if signature in each.signatures]
        alike.sort(key=lambda each: each.reduced and not each.confirmed)
        if alike and alike[0].reduced and not alike[0].confirmed:
            self.count_hits({alike[0].id: 1})
        elif alike and signature.kind == "crash" and alike[0].status != "fixed":
            # An exception names its bug well. A mismatch, a signal or a hang does once reduced.
            self.count_hits({alike[0].id: not by_the_way})
            queued = any(each.outcome.signature == signature for each in self.waiting)
            if queued or by_the_way or len(alike[0].details.triggers) >= _MOST_TRIGGERS:
                return None
            failure = replace(failure, optional=True)
        elif not alike and not (outcome.verdict == "timeout" and spec.target.start_up):
            seen = Identity(
                str(signature), (), signature, outcome.verdict, str(spec.shortened()), failing.title
            )
            finding = self._new(target, seen, Details(outcome))
            failure = replace(failure, finding=finding.id)
        if finding or len(self.waiting) < _MOST_WAITING:
            self.waiting.append(self._store.add_failure(failure, failing.program))
        return finding and self._save(self._ruled(finding), {PROGRAM: failing.program})

    def _new(self, target: str, it: Identity, details: Details) -> Finding:
        key = it.key
        while (id := finding_id(target, key)) in self.findings:
            key += "'"
        told = it.spec, it.key, it.signature, it.verdict, it.title
        return Finding(id, target, *told, first_seen=time.time(), details=details)

    def drop(self, failure: Failure) -> None:
        self._store.remove_failure(failure)
        self.waiting = [each for each in self.waiting if each.id != failure.id]

    def _unreduced(self, id: str | None) -> Finding | None:
        finding = self._store.get(id) if id else None
        return finding if finding and not finding.reduced else None

    def _remove(self, finding: Finding | None) -> None:
        if finding:
            self._store.remove(finding)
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
        self, target: str, it: Identity, conclusion: Conclusion | None, started: str | None = None
    ) -> tuple[Finding | None, str | None]:
        """Record a reduced failure. One that is known to be a duplicate has no conclusion.

        Gives the finding if it is news, and the id of the trigger that the failure had.
        """
        start = self._unreduced(started)
        same = next((f for f in self._of(target) if f.reduced and _is_same(f, it)), None)
        if same := same and self._store.get(same.id):
            same = replace(same, hits=same.hits + 1)
        if same or not conclusion:
            self._remove(start)
        if conclusion and (same is None or same.status == "fixed" or not same.confirmed):
            return self.record(
                same or start or self._new(target, it, conclusion.details), conclusion
            )
        if same is None:
            return None, None
        same, trigger = _with_trigger(same, it)
        self._save(same)
        return None, trigger

    def record(self, earlier: Finding, conclusion: Conclusion) -> tuple[Finding, str]:
        """Give a finding its reduced program, its repro and its diagnosis."""
        it, repro, known = conclusion.identity, conclusion.repro, earlier.details
        details = replace(conclusion.details, signatures=known.signatures, triggers=known.triggers)
        finding = replace(
            earlier,
            **{
                name: getattr(it, name) for name in ("spec", "key", "signature", "verdict", "title")
            },
            status="regressed" if earlier.status == "fixed" else earlier.status,
            reduced=True,
            confirmed=conclusion.confirmed,
            details=replace(details, nonfinite=it.nonfinite),
        )
        finding, trigger = _with_trigger(finding, it)
        files = {PROGRAM: conclusion.program, REPRO: repro.source.encode()}
        files |= exported_files(details, "repro")
        if repro.data:
            files[MODEL_NAME if details.reference else DATA_NAME] = repro.data
        return self._save(self._ruled(finding), files), trigger

    def _ruled(self, finding: Finding) -> Finding:
        rule = next((each for each in self._ignore if each.covers(finding)), None)
        return replace(finding, status="ignored", reason=rule.reason) if rule else finding

    def _save(self, finding: Finding, files: Mapping[str, bytes] | None = None) -> Finding:
        self._store.save(finding, files)
        self.findings[finding.id] = finding
        self._known.pop(finding.target, None)
        return finding


def _is_same(finding: Finding, it: Identity) -> bool:
    """One call that fails under one unusual condition is one bug, in however many ways it shows."""
    return finding.key == it.key or (
        any(traits for _, traits in it.trigger)
        and it.trigger in finding.details.triggers
        and parse(finding.spec).variant == parse(it.spec).variant
    )


def _ways(finding: Finding) -> list[tuple[Signature, Trigger]]:
    return list(zip(finding.details.signatures, finding.details.triggers, strict=True))


def _with_trigger(finding: Finding, it: Identity) -> tuple[Finding, str]:
    ways, way = _ways(finding), (it.signature, it.trigger)
    ways = ways if way in ways else [*ways[: _MOST_TRIGGERS - 1], way]
    signatures, triggers = zip(*ways, strict=True)
    details = replace(finding.details, signatures=signatures, triggers=triggers)
    return replace(finding, details=details), f"{finding.id}/{ways.index(way)}"
