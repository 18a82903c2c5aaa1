"""Which bug a reduced program shows, from its symptom, its calls and the code that is blamed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from corpus.aten.tape import Tape
from corpus.program import Call, Program, schema
from corpus.program.eager import evaluate, execute
from corpus.program.facts import plain_name
from fuzz.findings.details import Cause
from fuzz.findings.grouping import DATA_TRAITS
from fuzz.oracle.verdict import (
    WRONG_DTYPE,
    WRONG_SHAPE,
    WRONG_VALUES,
    Outcome,
    Signature,
)
from fuzz.triage.traits import Site

# Traits that code for a whole family of ops deals with. A bug that needs one is one bug for all.
_SHARED = frozenset(["mixed", "float scalar", "half", "float64", "empty", "0-dim", "alpha"])
# Traits that come with the op's form, or only refine another, and so tell no two bugs apart.
_INCIDENTAL = frozenset(
    ["scalar", "narrow", "bool", "bfloat16", "None index", "several indices", "weights"]
)
_COPIES = ("clone", "_to_copy", "_unsafe_view")
_PLAIN = (WRONG_VALUES, WRONG_SHAPE, WRONG_DTYPE)


def key_of(outcome: Outcome, found: Sequence[Site]) -> str:
    """The key where no code is blamed. Two failures with one key are one finding."""
    if outcome.signature.kind == "crash":
        # A tracer's errors are few, so the Python that it stumbled over tells its bugs apart.
        snippets = sorted({site.operator for site in found if site.is_python})
        return "|".join((_crash_key(outcome.signature), *snippets))
    if outcome.signature.is_habit:
        return str(outcome.signature)
    traits = conditions(found)
    is_shared = outcome.signature == WRONG_DTYPE or bool(traits & _SHARED)
    by_family = len(found) == 1 and is_shared and "nonfinite" not in traits
    names = sorted({_name(site, by_family) for site in found})
    return "|".join((str(outcome.signature), "+".join(names), ",".join(sorted(traits))))


def cause_of(
    outcome: Outcome, found: Sequence[Site], place: str, decisive: bool, upstream: bool
) -> Cause:
    signature = outcome.signature
    symptom = _crash_key(signature) if signature.kind == "crash" else str(signature)
    names = tuple(sorted({_name(site, by_family=False) for site in found}))
    return Cause(symptom, place, decisive, names, tuple(sorted(conditions(found))), upstream)


def inner_ops(program: Program) -> tuple[str, ...]:
    """What composite ops come down to in eager: `addmm` for `linear`, `flip` for `rot90`."""
    found: set[str] = set()

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with Tape() as tape:
            result = execute(call, args, kwargs)
        parts = tape.program([]).ops
        moves = [each for each in parts if schema.aliased(each) and not schema.written(each)]
        work = [each for each in parts if each not in moves and each.operator not in _COPIES]
        found.update(plain_name(each.operator) for each in work or parts)
        return result

    if program.is_flat and not program.is_onnx:
        evaluate(program, 0, step)
    return tuple(sorted(found))


def blamed_key(cause: Cause, signature: Signature, is_flat: bool) -> str:
    """The key of a failure with a place. The weaker the evidence, the more else it holds."""
    if cause.decisive and is_flat and (signature in _PLAIN or signature.kind != "mismatch"):
        return f"at {cause.place}"
    if signature.kind == "crash":
        return f"{cause.symptom}|at {cause.place}"
    is_any_op = cause.decisive or set(cause.conditions) - DATA_TRAITS
    names = "" if is_any_op else "+".join(cause.ops)
    return "|".join((cause.symptom, f"at {cause.place}", names, ",".join(cause.conditions)))


def conditions(found: Sequence[Site]) -> set[str]:
    traits = {trait for site in found for trait in site.traits} - _INCIDENTAL
    # Beside a float tensor, a float is just a scalar.
    traits -= set() if "integer" in traits else {"float scalar"}
    return {trait for trait in traits if not trait.startswith("to ")}


def _crash_key(signature: Signature) -> str:
    """Without the stage: a pass that runs a later stage's code early meets the same bug there."""
    words = " ".join(word for word in signature.words.split() if word not in ("True", "False"))
    return "|".join(("crash", signature.cause, signature.frame, words))


def _name(site: Site, by_family: bool) -> str:
    name = site.facts.same_as or re.sub(r"[123]d(?=$|_)", "Nd", site.operator)
    if not by_family:
        return name
    return site.facts.family or ("unary" if site.kind == "unary" else name)
