"""Which bug a reduced program shows. Two failures with one key are one finding."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fuzz.oracle.verdict import Difference, Outcome, Signature
from fuzz.triage.traits import Site

# Traits that code for a whole family of ops deals with. A bug that needs one is one bug for all.
_SHARED = frozenset(["mixed", "float scalar", "half", "float64", "empty", "0-dim", "alpha"])
# Traits that come with the op's form, or only refine another, and so tell no two bugs apart.
_INCIDENTAL = frozenset(
    ["scalar", "narrow", "bool", "bfloat16", "None index", "several indices", "inplace", "weights"]
)
_FLOORS = "rounding_mode=floor"  # with this, `div` is `floor_divide`
_SYNONYMS = {"unbiased": "correction"}
_DTYPES = frozenset(["integer", "mixed", "half", "float64", "autocast"])


def key_of(outcome: Outcome, found: Sequence[Site]) -> str:
    if outcome.signature.kind == "crash":
        return _crash_key(outcome.signature, found)
    symptom, difference = str(outcome.signature), outcome.difference
    traits = {trait for site in found for trait in site.traits}
    if "inplace" in traits and difference and difference.kind == "values" and not traits & _DTYPES:
        others = [site for site in found if "inplace" not in site.traits]
        if all(site.kind == "view" for site in others):
            return f"{symptom}|a write {'through a view' if others else 'to an input'}"
    traits = {_SYNONYMS.get(t, t) for t in traits - _INCIDENTAL if not t.startswith("to ")}
    traits.discard(_FLOORS)
    takes_float = any(site.takes_float for site in found)
    if "float64" in traits and _is_off_by_float32(difference):
        if takes_float:
            return f"{symptom}|a Python scalar is rounded to float32"
        traits &= _DTYPES  # digits are lost whatever the shapes and the options are
    traits -= set() if "integer" in traits else {"float scalar"}
    wrong_dtype = symptom == "mismatch|dtype"
    if wrong_dtype and "autocast" in traits:
        return f"{symptom}|autocast"
    shared = len(found) == 1 and "nonfinite" not in traits and (wrong_dtype or traits & _SHARED)
    if shared and difference and traits & {"mixed", "float scalar"}:
        symptom = "mismatch"  # a wrong promotion shows in the dtype or in the values
        traits -= _DTYPES - {"mixed"} if "mixed" in traits else set()
    elif shared and difference and wrong_dtype:
        actual = "kept" if difference.actual == found[0].dtype else difference.actual
        symptom, traits = f"{symptom} {actual}", traits & {"dtype"}
    names = sorted({_name(site, by_family=bool(shared)) for site in found})
    return "|".join((symptom, "+".join(names), ",".join(sorted(traits))))


def _crash_key(signature: Signature, found: Sequence[Site]) -> str:
    """Without the stage: a pass that runs a later stage's code early meets the same bug there."""
    error, frame, words = signature.cause, signature.frame, signature.words
    is_one_function = len(found) == 1 and found[0].kind == "unary"
    if is_one_function and "integer" in found[0].traits:
        frame = "a function of integers"  # each has a frame of its own, and all lack one cast
    words = " ".join(word for word in words.split() if word not in ("True", "False"))
    return "|".join(("crash", error, frame, words))


def _is_off_by_float32(difference: Difference | None) -> bool:
    if difference is None or difference.target_error is None:
        return False
    return difference.target_error < 1e-6 * max(abs(float(difference.expected)), 1)


def _name(site: Site, by_family: bool) -> str:
    name = site.facts.same_as or re.sub(r"[123]d(?=$|_)", "Nd", site.operator)
    name = "floor_divide" if _FLOORS in site.traits else name
    if not by_family:
        return name
    return site.facts.family or ("unary" if site.kind == "unary" else name)
