"""A failure that no graph holds as a subject of triage: the file's own source is made smaller."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from corpus.errors import shortened
from corpus.program import Printed
from corpus.quoting import docstring
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.host.paths import without_folders
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.triage.blame.frames import raised
from fuzz.triage.environment import environment
from fuzz.triage.title import MOST_CHARACTERS
from reducer.driver import search

if TYPE_CHECKING:
    from reducer.source import Source

_HEADING = "Reduced by opsift"
# Once no statement can go, each further edit may cost a C++ build and gains little.
_POLISH_SECONDS = 45.0


@dataclass
class SourceSubject:
    """Holds the smallest text that has failed. Each of its functions is given such a text."""

    best: str
    outcome: Outcome
    spec: Spec | None  # None if a command is the judge
    failure: Callable[[str], Outcome | None]  # None if it does not fail in the same way
    printed: Callable[[str, Outcome], Printed]
    report: Callable[[SourceSubject, bool, str], None]
    run_repro: Callable[[SourceSubject], tuple[bool, str]]
    where: Callable[[str], str] = lambda text: ""
    what_matters: Callable[[str], Sequence[str]] = lambda text: ()
    lines: Collection[int] = ()  # that the failure passes through
    keeps_calls: bool = False  # only whole statements go, so that a diagnosis of it still holds
    checks: int = 0
    repro: Printed = field(init=False)
    _outcomes: dict[str, Outcome] = field(default_factory=dict)
    _earlier: list[tuple[str, Outcome]] = field(default_factory=list)
    _confirmed: bool = False

    def __post_init__(self) -> None:
        self._details = Details(self.outcome, finished=False)
        self.repro = self.printed(self.best, self.outcome)
        self.report(self, True, "start")

    def reduce(self) -> None:
        # Under `--python`, a worker may lack libcst, and nothing else needs it.
        from reducer.source import COARSE, PASSES, PYTHON, STATEMENTS, Source
        from reducer.source.statements import slices

        for text in dict.fromkeys(each.text for each in slices(Source(self.best), self.lines)):
            if len(text) < len(self.best) and self._judge([Source(text)])[0]:
                self._adopt(text, "slice")
                break
        crowding = max(1, os.getloadavg()[0] / (os.cpu_count() or 1))
        rounds = ((COARSE, None), (PASSES, _POLISH_SECONDS * crowding))
        for passes, seconds in [(STATEMENTS, None)] if self.keeps_calls else rounds:
            search(
                Source(self.best),
                self._judge,
                seconds=seconds,
                on_progress=lambda best, _, name: self._adopt(best.text, name),
                passes=passes,
                language=PYTHON,
            )
        self._details = replace(self._details, finished=True)

    def _judge(self, candidates: Sequence[Source]) -> list[bool]:
        self.checks += len(candidates)
        self._outcomes |= {c.text: found for c in candidates if (found := self.failure(c.text))}
        return [each.text in self._outcomes for each in candidates]

    def _adopt(self, text: str, doing: str) -> None:
        if improved := text != self.best:
            outcome = self._outcomes[text]
            self._earlier.append((self.best, self.outcome))
            self.repro, self.best, self.outcome = self.printed(text, outcome), text, outcome
        self.report(self, improved, doing)

    def blame(self) -> None:
        self.report(self, False, "looking for the fault")
        location = raised(self.outcome, self.spec.target) if self.spec else None
        self._details = replace(self._details, blame=location.blame if location else None)
        self._details = replace(self._details, where=self.where(self.best))

    def confirm(self) -> None:
        self.report(self, False, "running the repro")
        smallest = self.best, self.outcome
        # A script may lean on what only a worker gives it. Then an earlier version serves.
        for text, outcome in dict(
            [smallest, *self._earlier[len(self._earlier) // 2 :][:1], *self._earlier[:1]]
        ).items():
            self.repro, self.best, self.outcome = self.printed(text, outcome), text, outcome
            self._confirmed, output = self.run_repro(self)
            self._details = replace(self._details, repro_output=output)
            if self._confirmed:
                return
        self.repro, (self.best, self.outcome) = self.printed(*smallest), smallest

    def explain(self) -> None:
        self.report(self, False, "trying what matters")
        self._details = replace(self._details, what_matters=(*self.what_matters(self.best),))

    def conclusion(self) -> Conclusion:
        outcome, spec, title = self.outcome, self.spec, title_of(self.outcome)
        details = replace(self._details, outcome=outcome, checks=self.checks)
        details = replace(details, environment=environment(spec, False)) if spec else details
        name = str(spec.shortened()) if spec else ""
        identity = Identity(title, (), outcome.signature, outcome.verdict, name, title)
        return Conclusion(identity, details, b"", self.repro, self._confirmed)


def title_of(outcome: Outcome) -> str:
    title = re.sub(r" in line \d+| \(\S+ times what rounding allows\)", "", outcome.detail)
    return shortened(without_folders(title), MOST_CHARACTERS)


def headed(text: str, title: str = "") -> str:
    """With a docstring that says what it shows, and no more blank lines than are usual."""
    lines, first = text.split("\n"), next(iter(ast.parse(text).body), None)
    if first and ast.get_docstring(ast.Module([first], [])) is not None:
        del lines[first.lineno - 1 : first.end_lineno]
    body = "\n".join(lines).strip()
    tidy = re.sub(r"\n{4,}", "\n\n\n", body)
    body = tidy if ast.dump(ast.parse(tidy)) == ast.dump(ast.parse(body)) else body
    return f"{docstring(f'{_HEADING}: {title}' if title else f'{_HEADING}.')}\n\n{body}\n"
