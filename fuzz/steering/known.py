"""Spots a known bug in a new program.

A reduced program has lost every trait that its failure does not need. So its ops, with the traits
that are left, are a *trigger*: a program that holds them all probably has the same bug.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from corpus.program import Program
from corpus.program.edit import ending_with, without
from fuzz.findings.details import ANY_OP, Known
from fuzz.oracle.verdict import WRONG_DTYPE, WRONG_SHAPE, Outcome
from fuzz.triage.site import Site
from fuzz.triage.traits import sites

_ROUNDS = 4
Match = tuple[Known, set[str]]  # with the calls to cut so that the trigger is gone


class Triggers:
    def __init__(self, known: Iterable[Known]) -> None:
        self._by_operator: dict[str, list[Known]] = defaultdict(list)
        for each in known:
            is_anywhere = each.signature.is_habit or not each.trigger
            self._by_operator[ANY_OP if is_anywhere else each.trigger[0][0]].append(each)

    def habit(self, outcome: Outcome) -> Known | None:
        habits = (each for each in self._by_operator[ANY_OP] if each.signature.is_habit)
        return next((each for each in habits if each.signature.matches(outcome.signature)), None)

    def within(self, found: Sequence[Site]) -> list[Match]:
        """The most particular first, which is the likeliest."""
        operators = sorted({ANY_OP, *(site.operator for site in found)})
        known = (each for operator in operators for each in self._by_operator.get(operator, ()))
        matches = [(each, names) for each in known if (names := _calls_of(each, found))]
        return sorted(matches, key=lambda m: -sum(1 + len(traits) for _, traits in m[0].trigger))


def _calls_of(known: Known, found: Sequence[Site]) -> set[str]:
    names: set[str] = set()
    for operator, traits in known.trigger:
        alike = (site for site in found if operator in (site.operator, ANY_OP))
        if not (names := {site.name for site in alike if site.traits.issuperset(traits)}):
            break
    return names


def recognise(
    program: Program, outcome: Outcome, triggers: Triggers, check: Callable[[Program], Outcome]
) -> tuple[list[str], tuple[Program, Outcome] | None]:
    """The known triggers that explain a failure, and what still fails once they are cut out.

    A trigger only explains a failure of its own kind. An exception needs no compile for that.
    """
    hits: list[str] = []
    for _ in range(_ROUNDS):
        if habit := triggers.habit(outcome):
            return [*hits, habit.id], None
        present = triggers.within(sites(program))
        match = next((m for m in present if m[0].signature.matches(outcome.signature)), None)
        if match and outcome.signature.kind == "crash":
            return [*hits, match[0].id], None
        if not (match := match or _upstream(program, present, check)):
            break
        rest = without(program, match[1])
        after = Outcome("ok") if rest is None else check(rest)
        if not outcome.is_same_failure(after):
            hits.append(match[0].id)
        if rest is None or not after.is_bug:
            return hits, None
        program, outcome = rest, after
    return hits, (program, outcome)


def _upstream(
    program: Program, present: Sequence[Match], check: Callable[[Program], Outcome]
) -> Match | None:
    """A wrong shape or dtype can make any later op fail in any way, if it is really there."""
    for known, names in present:
        if known.signature in (WRONG_SHAPE, WRONG_DTYPE):
            head = ending_with(program, names)
            is_there = head and check(head).signature == known.signature
            return (known, names) if is_there else None
    return None
