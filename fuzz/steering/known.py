"""Spots a known bug in a new program.

A reduced program has lost every trait that its failure does not need. So its ops, with the traits
that are left, are a *trigger*: a program that holds them all probably has the same bug.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from corpus.program import Program
from corpus.program.edit import without
from fuzz.findings.details import ANY_OP, Known
from fuzz.oracle.verdict import WRONG_DTYPE, WRONG_SHAPE, Outcome
from fuzz.triage.traits import Site, sites

_SILENT = (WRONG_SHAPE, WRONG_DTYPE)
_ROUNDS = 4


def matches(known: Known, found: Sequence[Site]) -> set[str]:
    """The calls to cut so that the trigger is gone; none if it is not there."""
    names: set[str] = set()
    for operator, traits in known.trigger:
        alike = (site for site in found if operator in (site.operator, ANY_OP))
        names = {site.name for site in alike if site.traits.issuperset(traits)}
        if not names:
            break
    return names


def recognise(
    program: Program,
    outcome: Outcome,
    known: Sequence[Known],
    check: Callable[[Program], Outcome],
) -> tuple[list[str], tuple[Program, Outcome] | None]:
    """The known triggers that explain a failure, and what still fails once they are cut out."""
    hits: list[str] = []
    for _ in range(_ROUNDS):
        if outcome.signature.is_habit:
            for each in known:
                if each.signature == outcome.signature:
                    return [*hits, each.id], None
        found = sites(program)
        # A wrong result upstream can make any later op fail in any way.
        causes = [k for k in known if k.signature == outcome.signature or k.signature in _SILENT]
        matched = [(each, names) for each in causes if (names := matches(each, found))]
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
