"""Spots a known bug in a new program.

A reduced program has lost every trait that its failure does not need. So its ops, with the traits
that are left, are a *trigger*: a program that holds them all probably has the same bug.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from corpus.errors import InvalidProgramError
from corpus.program import Program
from corpus.program.edit import cut
from fuzz.oracle.verdict import Outcome
from fuzz.triage.traits import Site, sites

Trigger = list[tuple[str, list[str]]]

_SILENT = ("mismatch|shape", "mismatch|dtype")
_ROUNDS = 4


@dataclass(frozen=True)
class Known:
    """One trigger of one finding."""

    id: str  # the finding's id, a slash, and the trigger's number
    signature: str
    trigger: Trigger

    @classmethod
    def all_from(cls, data: list[dict[str, Any]]) -> list[Known]:
        return [cls(**each) for each in data]

    def matches(self, found: Sequence[Site]) -> set[str]:
        """The calls to cut so that the trigger is gone; none if it is not there."""
        names: set[str] = set()
        for operator, traits in self.trigger:
            names = {
                s.name for s in found if s.operator == operator and s.traits.issuperset(traits)
            }
            if not names:
                break
        return names


def trigger_of(found: Sequence[Site]) -> Trigger:
    return [(site.operator, sorted(site.traits)) for site in found]


def without(program: Program, names: set[str]) -> Program | None:
    """The rest of a program once these calls are cut out, if any op is left."""
    try:
        rest = cut(program, names, keep_operands=True)
    except InvalidProgramError:
        return None
    return rest if rest.ops and rest.outputs else None


def recognise(
    program: Program,
    outcome: Outcome,
    known: Sequence[Known],
    check: Callable[[Program], Outcome],
) -> tuple[list[str], tuple[Program, Outcome] | None]:
    """The known triggers that explain a failure, and what still fails once they are cut out."""
    hits: list[str] = []
    for _ in range(_ROUNDS):
        found = sites(program)
        # A wrong result upstream can make any later op fail in any way.
        causes = [k for k in known if k.signature == outcome.signature or k.signature in _SILENT]
        matched = [(each, names) for each in causes if (names := each.matches(found))]
        if not matched:
            return hits, (program, outcome)
        # The most particular trigger is the likeliest.
        best, names = max(
            matched,
            key=lambda m: (
                m[0].signature == outcome.signature,
                sum(1 + len(t) for _, t in m[0].trigger),
            ),
        )
        rest = without(program, names)
        after = Outcome("ok") if rest is None else check(rest)
        if after.signature != outcome.signature or not after.is_bug:
            hits.append(best.id)
        if rest is None or not after.is_bug:
            return hits, None
        program, outcome = rest, after
    return hits, (program, outcome)
