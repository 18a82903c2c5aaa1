"""Which finding a reduced failure belongs to. docs/grouping.md gives the rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from corpus.program.dtypes import DTYPE_TRAITS
from fuzz.findings.details import Cause, Identity, Trigger
from fuzz.findings.finding import Finding
from fuzz.oracle.verdict import WRONG_DTYPE, Signature
from fuzz.targets import parse

MOST_REPROS, MOST_SIGHTINGS = 12, 40
# Traits of the data. Each op of a table meets them in code of its own, behind one shared function.
DATA_TRAITS = DTYPE_TRAITS | {"nonfinite"}

_AROUND = {"gradient"}  # every failure of a backward pass has it

Sighting = tuple[Signature, Trigger]


def owner(it: Identity, findings: Sequence[Finding]) -> Finding | None:
    """The finding that has shown in this very way, or else a live one with the same cause."""
    exact = [each for each in findings if index_of(it, each) is not None]
    exact = [each for each in exact if not _is_elsewhere(each, it)]
    alike = [each for each in findings if _is_alike(each, it)]
    # A fixed bug is only back if the same ops fail again. With others, the fix was not for this.
    operators = _operators(it.trigger)
    alike = [
        each
        for each in alike
        if each.status != "fixed" or operators in map(_operators, each.details.triggers)
    ]
    return min(exact or alike, key=lambda each: each.status == "fixed", default=None)


def _is_alike(finding: Finding, it: Identity) -> bool:
    if finding.key == it.key or any(is_same_cause(each, it.cause) for each in _causes(finding)):
        return True
    if it.signature.line and any(map(it.signature.matches, finding.signatures)):
        return True
    # One call that fails under one unusual condition is one bug, whatever its errors say.
    return (
        any(traits for _, traits in it.trigger)
        and finding.signature.symptom == it.signature.symptom
        and it.trigger in finding.details.triggers
        and parse(finding.spec).variant == parse(it.spec).variant
        and not _is_elsewhere(finding, it)
    )


def is_same_cause(one: Cause, other: Cause) -> bool:
    """The same kind of failure, in the same place."""
    if one.rules and other.rules:  # a rule that lacks a condition goes wrong in many ways
        return not set(one.rules).isdisjoint(other.rules)
    if _kind(one) != _kind(other):
        # Only a line that fails whenever it runs links two kinds, or one way through the compiler.
        is_same_way = one.decisive and other.decisive and one.lines == other.lines != ()
        return one.place == other.place and (is_same_way or (one.whole and other.whole))
    if one.lines and other.lines:
        if _are_nested(one.lines, other.lines) and _are_nested(one.around, other.around):
            return True  # what else one of them runs is incidental
        if set(one.lines).isdisjoint(other.lines) and not one.place == other.place != "":
            return False
    is_unplaced = not (one.decisive and other.decisive)
    if one.around and one.around == other.around and is_unplaced and _kind(one) != "crash":
        return True  # the ops are then mostly incidental
    if one.place != other.place:  # one function may raise one error for each of its arguments
        functions = {each.place.partition(": ")[0] for each in (one, other)}
        return _kind(one) == "crash" and one.symptom == other.symptom and len(functions) == 1
    if not one.place:
        ops = (one.inner, other.inner) if one.inner and other.inner else (one.ops, other.ops)
        is_same_error = _kind(one) != "crash" or one.symptom == other.symptom
        is_same_call = ops[0] == ops[1] and _are_nested(one.conditions, other.conditions)
        return (is_same_call or _are_kin(one, other)) and bool(one.ops) and is_same_error
    if one.decisive or other.decisive:
        return True
    is_same_op = one.ops == other.ops or not set(one.inner).isdisjoint(other.inner)
    is_same_call = is_same_op and _are_nested(one.conditions, other.conditions)
    # A dtype is settled before any op's own code runs, so there the data's traits count too.
    unshared = set() if one.symptom == str(WRONG_DTYPE) else DATA_TRAITS
    shared = set(one.conditions).intersection(other.conditions) - unshared - _AROUND
    return is_same_call or (one.symptom == other.symptom and bool(shared))


def _are_kin(one: Cause, other: Cause) -> bool:
    """Two ops of one name, as `ReduceSum` and `ReduceMax`, that need the same argument or shape."""
    names = ({trait.partition("=")[0] for trait in each.conditions} for each in (one, other))
    if (
        len(one.ops) != 1
        or len(other.ops) != 1
        or set.intersection(*names) <= DATA_TRAITS | _AROUND
    ):
        return False
    first, second = (re.findall("[A-Z]?[a-z]+", each.ops[0]) or [""] for each in (one, other))
    return first[0] == second[0] or first[-1] == second[-1]


def _are_nested(one: Collection[str], other: Collection[str]) -> bool:
    return {*one} <= {*other} or {*other} <= {*one}


def _kind(cause: Cause) -> str:
    return Signature.parse(cause.symptom).symptom


def _is_elsewhere(finding: Finding, it: Identity) -> bool:
    """Whether firm evidence puts the two in different code."""
    return it.cause.decisive and all(
        each.decisive and not is_same_cause(each, it.cause) for each in _causes(finding)
    )


def _causes(finding: Finding) -> list[Cause]:
    return [finding.details.cause, *(each.cause for each in finding.details.more_repros)]


def _operators(trigger: Trigger) -> set[str]:
    return {operator for operator, _ in trigger}


def spelled(trigger: Trigger) -> str:
    return "+".join(f"{operator}({','.join(traits)})" for operator, traits in trigger)


def sightings(finding: Finding) -> list[Sighting]:
    return list(zip(finding.details.signatures, finding.details.triggers, strict=True))


def index_of(it: Identity, finding: Finding) -> int | None:
    """Among the finding's sightings."""
    alike = [it.signature.matches(s) and t == it.trigger for s, t in sightings(finding)]
    return alike.index(True) if any(alike) else None


def with_sightings(finding: Finding, found: Sequence[Sighting]) -> Finding:
    signatures, triggers = tuple(each[0] for each in found), tuple(each[1] for each in found)
    details = replace(finding.details, signatures=signatures, triggers=triggers)
    return replace(finding, details=details)


def with_sighting(finding: Finding, it: Identity) -> tuple[Finding, str]:
    """Also gives the id of that trigger."""
    if index_of(it, finding) is None:
        found = [*sightings(finding)[: MOST_SIGHTINGS - 1], (it.signature, it.trigger)]
        finding = with_sightings(finding, found)
    return finding, f"{finding.id}/{index_of(it, finding)}"
