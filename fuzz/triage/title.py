"""A finding's title: the ops, the condition and the symptom."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from corpus.errors import shortened
from corpus.program import GRADIENT, REJECTED
from corpus.program.dtypes import DTYPE_TRAITS
from corpus.python.form import FUNCTION, TENSOR, Form, statements
from fuzz.host.paths import without_folders
from fuzz.oracle.verdict import HALF_SUMS, STALE_VALUES, TEXT, WRONG_PYTHON, Outcome
from fuzz.targets import BUILT_IN, Spec
from fuzz.triage.site import Site

_WORDS = {
    "mixed": "mixed dtypes",
    "nonfinite": "NaN or infinite input",
    "inplace": "in place",
    "dynamic": "dynamic size",
    "empty": "empty tensor",
}
_WHO = {at: c.symptom for t in BUILT_IN.values() for at, c in t.components.items() if c.symptom}
_WRITTEN = {"input": "an input", "buffer": "a buffer", "variable": "a variable"}
_MOST_OPS, _MOST_CODE, MOST_CHARACTERS = 4, 60, 160
_NO_WORK = (ast.Pass, ast.Try, ast.Global, ast.Nonlocal)
_PLAIN = re.compile(r"\w+|torch._dynamo.graph_break\(\)")


def title_of(outcome: Outcome, found: Sequence[Site] = ()) -> str:
    if outcome.signature == WRONG_PYTHON and not found:
        return shortened(f"a function is wrong: {outcome.detail}", MOST_CHARACTERS)
    names = list(dict.fromkeys(site.operator for site in found))
    is_short = len(names) <= _MOST_OPS
    subject = " + ".join(names if is_short else (*names[:2], "...", names[-1])) or "a program"
    traits = {trait for site in found for trait in site.traits}
    traits -= {f"in {REJECTED}"}
    traits -= {"scalar"} if "float scalar" in traits else set()
    if outcome.difference and outcome.difference.place == GRADIENT:
        subject, traits = f"gradient of {subject}", traits - {GRADIENT}
    conditions = [site.dtype for site in found if site.traits & DTYPE_TRAITS][:1]
    conditions += [_WORDS.get(trait, trait) for trait in sorted(traits - DTYPE_TRAITS)]
    condition = f" ({', '.join(conditions)})" if conditions and is_short else ""
    return shortened(f"{subject}{condition} {without_folders(_symptom(outcome))}", MOST_CHARACTERS)


def python_title(outcome: Outcome, text: str) -> str:
    """It quotes the last thing that the function does, which a reduction leaves there."""
    done = (each for each in statements(Form(text).f.body) if not isinstance(each, _NO_WORK))
    lines = [ast.unparse(each).partition("\n")[0] for each in done]
    lines = [re.sub(r"^v\d+ = |:$|\bcollections\.", "", each) for each in lines]
    last = next((each for each in lines[::-1] if not _PLAIN.fullmatch(each)), "a function")
    is_worded = outcome.difference and outcome.difference.kind == "value"
    symptom = f": {outcome.detail}" if is_worded else f" {_symptom(outcome)}"
    symptom = re.sub(r"^ crashes in \w+: (InternalTorchDynamoError: )?", " crashes: ", symptom)
    later = ", called again" if text.count(f" {FUNCTION}({TENSOR}") > 2 else ""
    caught = " in a try" if re.search(r"(?m)^ {8,}except\b", text) else ""
    title = f"{shortened(last, _MOST_CODE)}{caught}{later}{without_folders(symptom)}"
    return shortened(title, MOST_CHARACTERS)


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
        return outcome.detail if outcome.signature.accepts else "gives a result where eager raises"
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
