"""A campaign as one HTML file that loads nothing from anywhere."""

from __future__ import annotations

import base64
import hashlib
import re
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from corpus.errors import InputError
from corpus.program.outline import read_outline
from fuzz.findings.finding import Finding
from fuzz.findings.priority import MEANINGS, by_priority
from fuzz.findings.store import PROGRAM, Store
from fuzz.host.files import write_atomically
from fuzz.oracle.verdict import UNCHANGED, VERDICTS
from fuzz.reports import charts, graph
from fuzz.reports.coverage import coverage
from fuzz.reports.evidence import Evidence, gather
from fuzz.reports.privacy import Scrubber
from fuzz.reports.report import TEMPLATES
from fuzz.reports.terminal import clock, kind_of, plain, project_name, short_target, state_of

if TYPE_CHECKING:
    from jinja2 import Template

PAGE = "index.html"
_MOST_SCRIPT_CHARACTERS = 200_000


@dataclass(frozen=True)
class Row:
    finding: Finding
    evidence: Evidence
    state: str
    reason: str
    shown: bool
    picture: graph.Picture | None
    kind: str  # its verdict, or "limitation"
    project: str
    blamed: str  # the function and its file


def write_page(store: Store, path: Path, *, live: bool = False, most: int | None = None) -> None:
    """A `live` page reloads itself. With `most`, it holds only so many of the most urgent."""
    scrubber, findings = Scrubber(), by_priority(store.findings())
    kept = sorted(findings, key=lambda each: not (each.is_shown and each.is_open))[:most]
    ids = {each.id for each in kept}
    totals = store.state("totals", {"seconds": 0, "verdicts": {}})
    timeline = store.state("timeline", [])
    verdicts: dict[str, Counter[str]] = {}
    for name, counts in totals["verdicts"].items():
        verdicts.setdefault(scrubber.text(short_target(name)), Counter()).update(counts)
    cases = sum(each.total() for each in verdicts.values())
    cells, aim = coverage(store.cells()), store.state("aim")
    script = (TEMPLATES / "page.js").read_text("utf-8")
    html = html_template("page.html.j2").render(
        rows=[_row(store, each, scrubber) for each in findings if each.id in ids],
        shown=sum(each.is_shown for each in findings),
        left_out=len(findings) - len(ids),
        verdicts=verdicts,
        meanings=MEANINGS,
        verdict_names=(*VERDICTS, UNCHANGED),
        cases=cases,
        duration=clock(totals["seconds"]),
        rate=cases / totals["seconds"] if totals["seconds"] else 0,
        found_chart=charts.findings_chart(timeline),
        rate_chart=charts.throughput_chart(timeline),
        chart_size=(charts.WIDTH, charts.HEIGHT),
        coverage=replace(cells, targets=[(scrubber.text(n), v) for n, v in cells.targets]),
        aim=aim
        and aim | {"unreached": [(scrubber.text(p), n) for p, n in aim["unreached"].items()]},
        live=live,
        written=int(time.time()),
        written_text=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomically(path, plain(html))


def _row(store: Store, finding: Finding, scrubber: Scrubber) -> Row:
    evidence = gather(store, finding, scrubber)
    signature = re.search(r"def forward\(([^)]*)\)", evidence.script)
    arguments = re.findall(r"\w+", signature[1])[1:] if signature else []
    if len(evidence.script) > _MOST_SCRIPT_CHARACTERS:
        evidence = replace(evidence, script=f"# Too long to show: findings/{finding.id}/repro.py")
    try:
        nodes = read_outline(store.file(finding, PROGRAM), arguments)
    except InputError:
        nodes = []  # the rest of the finding is still worth showing
    nodes = [replace(each, note=scrubber.text(each.note)) for each in nodes]
    picture = graph.draw(nodes) if 0 < len(nodes) <= graph.MOST_NODES else None
    reason = scrubber.text(finding.reason)
    state = finding.status if finding.status in ("ignored", "duplicate") else state_of(finding)
    blame, project = finding.details.blame, scrubber.text(project_name(finding))
    labels = kind_of(finding), project, scrubber.text(scrubber.blame(blame).name) if blame else ""
    return Row(finding, evidence, state, reason, finding.is_shown, picture, *labels)


@cache
def html_template(name: str) -> Template:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)
