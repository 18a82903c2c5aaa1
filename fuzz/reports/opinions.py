"""What the other installed compilers make of a finding's program."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass
from functools import cache

from corpus.errors import InputError
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store
from fuzz.targets import BUILT_IN
from fuzz.tasks.requests import Check
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.sandbox import Limits

_VERSION = 1
_SECONDS = 120.0


@dataclass(frozen=True)
class Opinion:
    compiler: str
    version: str
    verdict: str


@cache
def installed() -> dict[str, str]:
    """The compilers that can be asked, with their versions. The registry has the quickest first."""
    found = {name: [*t.versions().values()] for name, t in BUILT_IN.items() if t.gives_opinions}
    return {name: str(versions[0]) for name, versions in found.items() if all(versions)}


def _subject(store: Store, finding: Finding) -> str:
    """Changes when a finding gets another program, which ends what was said of the last."""
    repro = store.repro(finding)
    return hashlib.sha256(repro.read_bytes() if repro else b"").hexdigest()


def opinions(store: Store, finding: Finding) -> list[Opinion]:
    kept = store.state(f"opinions {finding.id}", {})
    if kept.get("version") != _VERSION or kept["subject"] != _subject(store, finding):
        return []
    return [Opinion(**each) for each in kept["opinions"]]


def unasked(store: Store, finding: Finding) -> list[str]:
    """The other compilers that have not seen this finding in their installed version."""
    asked = {(each.compiler, each.version) for each in opinions(store, finding)}
    return [
        name
        for name, version in installed().items()
        if name not in finding.targets and (name, version) not in asked
    ]


def ask(worker: Worker, store: Store, finding: Finding, compiler: str) -> Opinion | None:
    """Check the program and keep the verdict. None if there is none to trust."""
    subject, program = _subject(store, finding), store.program(finding)
    task = Check(compiler, Limits(_SECONDS), program=program, gives_way=True)
    try:
        verdict = worker.ask(task).outcome.verdict
    except (InputError, WorkerLostError):
        return None
    opinion = Opinion(compiler, installed()[compiler], verdict)
    with store.transaction():
        others = [each for each in opinions(store, finding) if each.compiler != compiler]
        kept = [asdict(each) for each in (*others, opinion)]
        store.set_state(
            f"opinions {finding.id}", {"version": _VERSION, "subject": subject, "opinions": kept}
        )
    return opinion
