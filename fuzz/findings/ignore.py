"""A user's rule for findings that they do not want to see."""

from __future__ import annotations

import re
from dataclasses import dataclass

from fuzz.findings.finding import Finding
from fuzz.targets import parse


@dataclass(frozen=True)
class IgnoreRule:
    """A finding is ignored if it meets every condition that the rule sets."""

    reason: str = "an ignore rule"
    target: str = ""
    verdict: str = ""
    op: str = ""
    match: str = ""  # a regular expression, looked for in the title and the error

    @property
    def covers_everything(self) -> bool:
        """A pattern that finds something in each of two unrelated texts is taken to."""
        is_open = all(re.search(self.match, text) for text in ("zq zq\nzq", "Jx7 Jx7\nJx7"))
        return is_open and not (self.target or self.verdict or self.op)

    def covers(self, finding: Finding) -> bool:
        """Its op must be in each way that the finding has shown, so that a merge hides nothing."""
        ways = [{op.lower() for op, _ in trigger} for trigger in finding.details.triggers]
        ops = set.intersection(*ways) if ways else set()
        text = f"{finding.title}\n{finding.details.outcome.detail}"
        return (
            any(map(self.covers_target, (finding.spec, *_other_targets(finding))))
            and self.verdict in ("", finding.verdict)
            and self.op in {"", *ops}
            and re.search(self.match, text) is not None
        )

    def covers_target(self, text: str) -> bool:
        if not self.target:
            return True
        spec = parse(text)
        if self.target == spec.target.name.rpartition("/")[2]:
            return True
        own = parse(self.target)
        return own.target.name == spec.target.name and own.chosen.items() <= spec.options.items()


def _other_targets(finding: Finding) -> list[str]:
    """Those that met a bug of PyTorch's, whose repro needs none of them."""
    own = parse(finding.spec).target.name
    return [each for each in finding.targets if each != own]
