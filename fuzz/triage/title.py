"""A finding's title: the ops, the condition and the symptom."""

from __future__ import annotations

from collections.abc import Sequence

from corpus.errors import shortened
from corpus.program import GRADIENT
from corpus.program.dtypes import DTYPE_TRAITS
from fuzz.host.paths import without_folders
from fuzz.oracle.verdict import HALF_SUMS, STALE_VALUES, TEXT, Outcome
from fuzz.targets import BUILT_IN, Spec
from fuzz.triage.traits import Site

_WORDS = {
    "mixed": "mixed dtypes",
    "nonfinite": "NaN or infinite input",
    "inplace": "in place",
    "dynamic": "dynamic size",
    "empty": "empty tensor",
}
_WHO = {at: c.symptom for t in BUILT_IN.values() for at, c in t.components.items() if c.symptom}
_WRITTEN = {"input": "an input", "buffer": "a buffer", "variable": "a variable"}
_MOST_OPS, MOST_CHARACTERS = 4, 160


def title_of(outcome: Outcome, found: Sequence[Site] = ()) -> str:
    names = list(dict.fromkeys(site.operator for site in found))
    is_short = len(names) <= _MOST_OPS
    subject = " + ".join(names if is_short else (*names[:2], "...", names[-1])) or "a program"
    traits = {trait for site in found for trait in site.traits}
    traits -= {"scalar"} if "float scalar" in traits else set()
    if outcome.difference and outcome.difference.place == GRADIENT:
        subject, traits = f"gradient of {subject}", traits - {GRADIENT}
    conditions = [site.dtype for site in found if site.traits & DTYPE_TRAITS][:1]
    conditions += [_WORDS.get(trait, trait) for trait in sorted(traits - DTYPE_TRAITS)]
    condition = f" ({', '.join(conditions)})" if conditions and is_short else ""
    return shortened(f"{subject}{condition} {without_folders(_symptom(outcome))}", MOST_CHARACTERS)


def _symptom(outcome: Outcome) -> str:
    difference = outcome.difference
    if difference is None:
        if outcome.verdict == "unsupported":
            return f"is unsupported: {outcome.detail}"
        if outcome.verdict == "timeout":
            return f"hangs in {outcome.stage}"
        return f"{_WHO.get(outcome.stage, f'crashes in {outcome.stage}')}: {outcome.detail}"
    if outcome.signature == HALF_SUMS:
        return f"sums in half precision, with {difference.excess:.3g} times eager's error"
    if outcome.signature == STALE_VALUES:
        return "is wrong on other input values than it was compiled with"
    if difference.kind == TEXT:
        return f"prints {difference.actual}, expected {difference.expected}"
    if difference.place == "error":
        return "gives a result where eager raises"
    if difference.place == GRADIENT and difference.kind == "type":
        return f"is {difference.actual}, expected {difference.expected}".replace(
            "Tensor", "a tensor"
        )
    verb = f"leaves {_WRITTEN[difference.place]} with" if difference.place in _WRITTEN else "gives"
    if difference.kind == "count":
        return f"gives {difference}"
    if difference.kind == "values" and difference.statistic:
        return f"{verb} {difference.excess:.3g} times eager's error"
    noun = "" if difference.kind == "values" else f"{difference.aspect} "
    return f"{verb} {noun}{difference.actual}, expected {difference.expected}"


def heading(spec: Spec, title: str) -> str:
    """The title behind the compiler's name and version, as a repro's first line."""
    return f"{spec.target.name.rpartition('/')[2]} {spec.target.version}".strip() + f": {title}"
