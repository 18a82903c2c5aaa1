"""How urgent a finding is. Lists, the page and filing all follow this order."""

from __future__ import annotations

from collections.abc import Iterable

from corpus.program.dtypes import DTYPE_TRAITS
from fuzz.findings.details import Trigger
from fuzz.findings.finding import Finding
from fuzz.oracle.verdict import HALF_SUMS
from fuzz.targets import parse

SILENT, LOUD, UNUSUAL, LIMITATION = 1, 2, 3, 4
MEANINGS = {
    SILENT: "a silent wrong result with ordinary inputs and default settings",
    LOUD: "a crash or a hang, or a wrong result under another setting",
    UNUSUAL: "it needs NaN, an empty tensor, an odd dtype, odd Python, a deprecated path or an "
    "input that eager rejects, or sums in half",
    LIMITATION: "a limitation and no bug: the compiler refuses the program and says why",
}
CURIOSITY = "curiosity"  # the trait of Python that a model seldom holds
# int64 and bool are in every model, as indices and masks.
_UNUSUAL = (DTYPE_TRAITS - {"integer", "bool"}) | {"nonfinite", "empty", "huge argument", CURIOSITY}
_DEPRECATED = {"exporter": "torchscript"}


def priority(finding: Finding) -> int:
    """That of its most urgent repro."""
    details = finding.details
    if details.refusal:
        return LIMITATION
    main = _of_repro(finding.verdict, finding.spec, next(iter(details.triggers), ()))
    more = (_of_repro(r.outcome.verdict, r.spec, r.trigger) for r in details.more_repros)
    is_mild = details.nonfinite or details.outcome.signature == HALF_SUMS
    is_mild |= details.outcome.signature.accepts
    return UNUSUAL if is_mild else min([main, *more])


def _of_repro(verdict: str, text: str, trigger: Trigger) -> int:
    spec = parse(text)
    is_deprecated = spec.target.is_built_in and _DEPRECATED.items() & spec.chosen.items()
    if is_deprecated or any(_UNUSUAL.intersection(traits) for _, traits in trigger):
        return UNUSUAL
    # The choice of an importer is no setting, and a user's own options are not reduced.
    known = spec.target.options
    settings = [key for key in spec.chosen if key in known and not known[key].gates_ops]
    is_set = settings and spec.target.gives_opinions
    return SILENT if verdict == "mismatch" and not is_set else LOUD


def by_priority(findings: Iterable[Finding]) -> list[Finding]:
    """The most urgent first, and among equals the most often met."""
    return sorted(findings, key=lambda each: (priority(each), not each.reduced, -each.hits))
