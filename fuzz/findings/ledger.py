"""Groups failures into findings, in the store.

A failure with a signature that no finding has gets an unreduced finding at once, which keeps its id
when the reduction is done. Other failures wait unseen until their reduction tells what they are.
"""

from __future__ import annotations

import base64
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fuzz.campaign.plan import IgnoreRule
from fuzz.findings.finding import Finding, finding_id
from fuzz.findings.store import PROGRAM, REPRO, Failure, Store
from fuzz.targets import Spec, parse
from fuzz.workers.wire import Message

DATA_NAME = "repro.data"
MODEL_NAME = "repro.onnx"  # in its place, for an ONNX finding
_MOST_TRIGGERS = 40
_MOST_WAITING = 500


def is_shown(finding: Finding) -> bool:
    """Whether a user should see it unasked. One whose repro did not fail afresh may be noise."""
    return finding.status not in ("ignored", "duplicate") and finding.confirmed == finding.reduced


def _names_its_bug(signature: str) -> bool:
    """An exception names its bug well. A mismatch, a signal or a hang does only once reduced."""
    return signature.startswith("crash|")


def exported_files(details: Mapping[str, Any], stem: str) -> dict[str, bytes]:
    """The repro of a PyTorch finding's exported model, and that model, if it has them."""
    if not (exported := details.get("onnx")):
        return {}
    script, model = exported["script"].encode(), base64.b64decode(exported["model"])
    return {f"{stem}_onnx.py": script, f"{stem}_onnx.onnx": model}


class Ledger:
    def __init__(self, store: Store, ignore: Sequence[IgnoreRule] = ()) -> None:
        self._store, self._ignore = store, ignore
        self.waiting = store.failures()
        self.findings: dict[str, Finding] = {}
        self._known: dict[str, list[dict[str, Any]]] = {}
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

    def known(self, target: str) -> list[dict[str, Any]]:
        """The triggers of a target's live bugs. A fixed one must show itself again in full."""
        if target not in self._known:
            self._known[target] = [
                {"id": f"{finding.id}/{at}", "signature": signature, "trigger": trigger}
                for finding in self._of(target)
                if finding.status != "fixed"
                for at, (signature, trigger) in enumerate(
                    zip(
                        finding.details.get("signatures", ()),
                        finding.details.get("triggers", ()),
                        strict=True,
                    )
                )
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
        self,
        spec: Spec,
        failures: Iterable[dict[str, Any]],
        programs: Iterable[bytes],
        *,
        by_the_way: bool = False,
    ) -> list[Finding]:
        """Take in failures, and give the unreduced findings that they start."""
        pairs = zip(failures, programs, strict=True)
        added = [
            self._add(spec, {**details, "by_the_way": by_the_way}, data) for details, data in pairs
        ]
        return [each for each in added if each]

    def _add(self, spec: Spec, details: dict[str, Any], program: bytes) -> Finding | None:
        outcome, target = details["outcome"], spec.target.name
        signature = outcome["signature"]
        alike = [
            each
            for each in self._of(target)
            if signature in (each.signature, *each.details.get("signatures", ()))
        ]
        finding = None
        alike.sort(key=lambda each: each.reduced and not each.confirmed)
        if alike and alike[0].reduced and not alike[0].confirmed:
            self.count_hits({alike[0].id: 1})
        elif alike and _names_its_bug(signature) and alike[0].status != "fixed":
            self.count_hits({alike[0].id: not details["by_the_way"]})
            queued = any(each.details["outcome"]["signature"] == signature for each in self.waiting)
            full = len(alike[0].details.get("triggers", ())) >= _MOST_TRIGGERS
            if queued or full or details["by_the_way"]:
                return None
            details = {**details, "optional": True}  # it can only teach another trigger
        elif not alike and not (outcome["verdict"] == "timeout" and spec.target.extra):
            finding = Finding(
                id=self._new_id(target, signature),
                target=target,
                spec=str(spec.shortened()),
                key=signature,
                signature=signature,
                verdict=outcome["verdict"],
                title=details["title"],
                first_seen=time.time(),
                details={"outcome": outcome},
            )
            details = {**details, "finding": finding.id}
        if finding or len(self.waiting) < _MOST_WAITING:
            self.waiting.append(self._store.add_failure(str(spec), details, program))
        return finding and self._save(self._ruled(finding), {PROGRAM: program})

    def _new_id(self, target: str, key: str) -> str:
        while (id := finding_id(target, key)) in self.findings:
            key += "'"
        return id

    def drop(self, failure: Failure) -> None:
        self._store.remove_failure(failure)
        self.waiting = [each for each in self.waiting if each.id != failure.id]

    def conclude(
        self, target: str, answer: Message, started: str | None
    ) -> tuple[Finding | None, str | None]:
        """Record an investigation that began as the unreduced finding `started`, if any.

        Gives the finding if it is news, and the id of the trigger that the failure had.
        """
        data = answer.data
        start = self._store.get(started) if started else None
        start = start if start and not start.reduced else None
        same = next((f for f in self._of(target) if f.reduced and _is_same(f, data)), None)
        same = same and self._store.get(same.id)
        fresh = data["state"] == "new" and (
            same is None or same.status == "fixed" or not same.confirmed
        )
        if start and data["state"] == "gone" and start.verdict != "timeout":
            # Load makes timeouts come and go. Any other failure that did is worth a look.
            details = {**start.details, "reproduced": [0, data["tried"]]}
            self._save(replace(start, reduced=True, details=details))
            return None, None
        if start and (same or not fresh):
            self._store.remove(start)
            del self.findings[start.id]
        if not fresh:
            if same is None:
                return None, None
            same, trigger = _with_trigger(replace(same, hits=same.hits + 1), data)
            self._save(same)
            return None, trigger
        earlier = (
            (same and replace(same, hits=same.hits + 1))
            or start
            or Finding(
                self._new_id(target, data["key"]),
                target,
                "",
                "",
                "",
                "",
                "",
                first_seen=time.time(),
            )
        )
        return self.record(earlier, answer)

    def record(self, earlier: Finding, answer: Message) -> tuple[Finding, str]:
        """Give a finding the reduced program, the repro and the diagnosis in `answer`."""
        data = answer.data
        finding = replace(
            earlier,
            **{name: data[name] for name in ("spec", "key", "signature", "verdict", "title")},
            status="regressed" if earlier.status == "fixed" else earlier.status,
            reduced=True,
            confirmed=data["confirmed"],
            details={**earlier.details, **data["details"], "nonfinite": data["nonfinite"]},
        )
        finding, trigger = _with_trigger(finding, data)
        program, repro, repro_data = answer.blobs[:3]
        files = {PROGRAM: program, REPRO: repro, **exported_files(data["details"], "repro")}
        if repro_data:
            files[MODEL_NAME if "reference" in data["details"] else DATA_NAME] = repro_data
        return self._save(self._ruled(finding), files), trigger

    def _ruled(self, finding: Finding) -> Finding:
        rule = next((each for each in self._ignore if each.covers(finding)), None)
        return replace(finding, status="ignored", reason=rule.reason) if rule else finding

    def _save(self, finding: Finding, files: Mapping[str, bytes] | None = None) -> Finding:
        self._store.save(finding, files)
        self.findings[finding.id] = finding
        self._known.pop(finding.target, None)
        return finding


def _is_same(finding: Finding, data: dict[str, Any]) -> bool:
    """One call that fails under one unusual condition is one bug, in however many ways it shows."""
    if "key" not in data:  # it was known or gone, and so never reduced
        return False
    if finding.key == data["key"]:
        return True
    is_unusual = any(traits for _, traits in data["trigger"])
    return (
        is_unusual
        and data["trigger"] in finding.details.get("triggers", ())
        and parse(finding.spec).variant == parse(data["spec"]).variant
    )


def _with_trigger(finding: Finding, data: dict[str, Any]) -> tuple[Finding, str]:
    pairs = list(
        zip(finding.details.get("signatures", ()), finding.details.get("triggers", ()), strict=True)
    )
    pair = (data["signature"], data["trigger"])
    if pair not in pairs:
        pairs = [*pairs[: _MOST_TRIGGERS - 1], pair]
    columns = {"signatures": [each for each, _ in pairs], "triggers": [each for _, each in pairs]}
    return replace(
        finding, details={**finding.details, **columns}
    ), f"{finding.id}/{pairs.index(pair)}"
