"""What checking one example of a file comes to."""

from __future__ import annotations

from dataclasses import dataclass

from corpus.program import Program
from fuzz.oracle.verdict import Outcome
from fuzz.scripts.asking import Ask, Judged
from fuzz.targets import Spec


@dataclass(frozen=True)
class Sent:
    text: str
    judged: Judged
    ask: Ask


@dataclass(frozen=True)
class Reading:
    outcome: Outcome
    spec: Spec
    notes: list[str]
    program: Program | None = None
    sent: Sent | None = None  # if the file is a script that fails as a whole
    source: str = ""  # of the example that was checked
