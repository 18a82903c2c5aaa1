"""One finding as the page shows it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from corpus.errors import InputError
from corpus.program.outline import Node, read_outline
from fuzz.findings.finding import Finding
from fuzz.findings.store import PROGRAM, Store
from fuzz.reports import graph
from fuzz.reports.downloads import Download, downloads
from fuzz.reports.evidence import Evidence, gather
from fuzz.reports.privacy import Scrubber
from fuzz.reports.terminal import kind_of, project_name, state_of

_MOST_SCRIPT_CHARACTERS = 200_000
# A repro's model or function, without its title, its imports and the code that checks it.
_PROGRAM = re.compile(r"(?ms)^(?:class Model|def run)\b.*?(?=^\S|\Z)")


@dataclass(frozen=True)
class Row:
    finding: Finding
    evidence: Evidence
    state: str
    reason: str
    picture: graph.Picture | None
    kind: str  # its verdict, or "limitation"
    project: str
    blamed: str  # the function and its file
    downloads: list[Download]
    searched: str  # what is particular to it, without the words that every finding has


def row_of(store: Store, finding: Finding, scrubber: Scrubber) -> Row:
    evidence, blame = gather(store, finding, scrubber), finding.details.blame
    nodes = _outline(store, finding, evidence.script, scrubber)
    reason, project = scrubber.text(finding.reason), scrubber.text(project_name(finding))
    blamed = scrubber.text(scrubber.blame(blame).name) if blame else ""
    titles = (evidence.title, *(each["title"] for each in evidence.more_repros))
    searched = [
        *(finding.id, evidence.spec, project, blamed, reason),
        *(each.replace(", expected ", " ") for each in titles),
        *(f"{each.label} {each.note}" for each in nodes if each.kind != "output"),
        *_PROGRAM.findall(evidence.script[:_MOST_SCRIPT_CHARACTERS]),
        "" if finding.details.outcome.difference else scrubber.text(finding.details.outcome.detail),
    ]
    if len(evidence.script) > _MOST_SCRIPT_CHARACTERS:
        evidence = replace(evidence, script=f"# Too long to show: findings/{finding.id}/repro.py")
    return Row(
        finding,
        evidence,
        state_of(finding),
        reason,
        graph.draw(nodes) if 0 < len(nodes) <= graph.MOST_NODES else None,
        kind_of(finding),
        project,
        blamed,
        list(downloads(store, finding, scrubber)),
        " ".join(dict.fromkeys(" ".join(searched).lower().split())),
    )


def _outline(store: Store, finding: Finding, script: str, scrubber: Scrubber) -> list[Node]:
    signature = re.search(r"def forward\(([^)]*)\)", script)
    arguments = re.findall(r"\w+", signature[1])[1:] if signature else []
    try:
        nodes = read_outline(store.file(finding, PROGRAM), arguments)
    except InputError:
        return []  # the rest of the finding is still worth showing
    return [replace(n, label=scrubber.text(n.label), note=scrubber.text(n.note)) for n in nodes]
