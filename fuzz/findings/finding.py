"""A finding: one bug, as the store keeps it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from fuzz.findings.details import Details
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.targets import parse

STATUSES = ("new", "reported", "fixed", "regressed", "ignored", "duplicate")


@dataclass(frozen=True)
class Finding:
    """`key` says which bug this is, the same on every machine. `signature` is how it fails.

    `details` holds the evidence, as `fuzz show --json` prints it.
    """

    id: str
    target: str
    spec: str  # the target with the options that the failure needs
    key: str
    signature: Signature
    verdict: str
    title: str
    status: str = "new"
    reason: str = ""
    hits: int = 1
    first_seen: float = 0.0
    reduced: bool = False
    confirmed: bool = False  # its repro failed in a fresh process
    details: Details = field(default_factory=lambda: Details(Outcome("crash")))

    @property
    def is_open(self) -> bool:
        return self.status in ("new", "reported", "regressed")

    @property
    def is_shown(self) -> bool:
        """Whether a user sees it unasked. One whose repro did not fail afresh may be noise."""
        return self.status not in ("ignored", "duplicate") and self.confirmed == self.reduced

    @property
    def signatures(self) -> tuple[Signature, ...]:
        return (self.signature, *self.details.signatures)

    @property
    def targets(self) -> tuple[str, ...]:
        """Every target that has run into it, the first one first."""
        return (self.target, *self.details.met_on)

    @property
    def project(self) -> str:
        """Whose tracker it belongs in. Empty for a user's own target."""
        return self.details.project or parse(self.target).target.project


def finding_id(target: str, key: str) -> str:
    return hashlib.sha256(f"{target}\n{key}".encode(errors="replace")).hexdigest()[:8]
