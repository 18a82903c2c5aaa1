"""How urgent a finding is. Lists, the page and filing all follow this order."""

from __future__ import annotations

from collections.abc import Iterable

from fuzz.findings.details import Trigger
from fuzz.findings.finding import Finding
from fuzz.findings.ordinary import is_ordinary
from fuzz.oracle.verdict import HALF_SUMS
from fuzz.targets import parse

SILENT, LOUD, UNUSUAL, LIMITATION = 1, 2, 3, 4
MEANINGS = {
    SILENT: "a silent wrong result that an ordinary model could meet with default settings",
    LOUD: "a crash or a hang that one could meet, or a wrong result under another setting",
    UNUSUAL: "it needs a rare op or dtype, NaN, an empty tensor, odd Python, a deprecated path or "
    "an input that eager rejects, or sums in half",
    LIMITATION: "a limitation and no bug: the compiler refuses the program and says why",
}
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
    if is_deprecated or not is_ordinary(trigger):
        return UNUSUAL
    # The choice of an importer is no setting, and a user's own options are not reduced.
    known = spec.target.options
    settings = [key for key in spec.chosen if key in known and not known[key].gates_ops]
    is_set = settings and spec.target.gives_opinions
    return SILENT if verdict == "mismatch" and not is_set else LOUD


def by_priority(findings: Iterable[Finding]) -> list[Finding]:
    """The open ones first, by their urgency, and among equals the most often met."""
    return sorted(findings, key=lambda f: (not f.is_open, priority(f), not f.reduced, -f.hits))
