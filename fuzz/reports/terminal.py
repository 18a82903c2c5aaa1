"""Text for a terminal. What a program or a compiler wrote never acts as markup or an escape."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fuzz.findings.finding import Finding
from fuzz.findings.priority import by_priority, priority

# Also what reorders text on a screen, and what XML cannot hold.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
COLOURS = {"ok": "green", "mismatch": "red", "crash": "red", "timeout": "red"}


def plain(text: object) -> str:
    """With control characters spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    made.soft_wrap = not made.is_terminal
    return made


def say(text: object, *, stderr: bool = False, style: str = "") -> None:
    console(stderr=stderr).print(Text(plain(text), style), soft_wrap=True)


def counted(count: int | None, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def state_of(finding: Finding) -> str:
    """Its status. Of a new one, how far triage has come."""
    if finding.status != "new":
        return finding.status
    return "unreduced" if not finding.reduced else "new" if finding.confirmed else "unconfirmed"


def short_target(name: str) -> str:
    return name.rpartition("/")[2]


def project_name(finding: Finding) -> str:
    """A user's own target is its own project."""
    return finding.project or short_target(finding.target)


def kind_of(finding: Finding) -> str:
    return "limitation" if finding.details.refusal else finding.verdict


def _notes(finding: Finding) -> str:
    """What follows a title: another project, the function to blame, and further repros."""
    details = finding.details
    notes = [f"{details.project}'s"] if details.project else []
    notes += [f"in {details.blame.function}"] if details.blame else []
    notes += [f"{len(details.more_repros) + 1} repros"] if details.more_repros else []
    return f"  [{', '.join(notes)}]" if notes else ""


def finding_line(finding: Finding) -> str:
    words = (finding.id, short_target(finding.target), kind_of(finding), state_of(finding))
    counts = f"x{finding.hits}  P{priority(finding)}"
    return plain(f"{'  '.join(words)}  {counts}  {finding.title}{_notes(finding)}")


def findings_table(findings: Sequence[Finding], *, one_line: bool = False) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold", expand=one_line)
    for name in ("id", "P", "target", "verdict", "status", "hits"):
        table.add_column(name, no_wrap=True, justify="right" if name == "hits" else "left")
    table.add_column(
        "title", no_wrap=one_line, overflow="ellipsis" if one_line else "fold", ratio=1
    )
    for each in findings:
        cells = (
            each.id,
            priority(each),
            short_target(each.target),
            kind_of(each),
            state_of(each),
            each.hits,
            each.title + _notes(each),
        )
        table.add_row(*(Text(plain(cell)) for cell in cells))
    return table


def print_findings(findings: Sequence[Finding]) -> None:
    findings = by_priority(findings)
    if console().is_terminal:
        console().print(findings_table(findings))
    else:
        for finding in findings:
            say(finding_line(finding))


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
