"""A campaign as one HTML file, which can be read without the campaign and without a network."""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzz.findings.priority import MEANINGS, by_priority
from fuzz.findings.store import Store
from fuzz.host.files import write_atomically
from fuzz.oracle.verdict import UNCHANGED, VERDICTS
from fuzz.reports import charts
from fuzz.reports.coverage import coverage
from fuzz.reports.privacy import Scrubber
from fuzz.reports.report import TEMPLATES
from fuzz.reports.rows import Row, row_of
from fuzz.reports.terminal import clock, plain, short_target

if TYPE_CHECKING:
    from jinja2 import Template

PAGE = "index.html"
HEARD = "heard"  # in the store: when a campaign that has not ended last showed that it runs
SILENCE_SECONDS = 150  # after which it counts as stopped. One that is killed cannot say so
_EXACT = "findings/repros.js"
_MOST_LIVE_ROWS = 300  # each takes milliseconds, and a campaign writes its page again and again


def refresh_page(store: Store) -> None:
    """Write the page in the campaign's folder, after anything that it shows has changed."""
    if not store.is_read_only:
        write_page(store, store.folder / PAGE, _MOST_LIVE_ROWS if store.state(HEARD) else None)


def write_page(store: Store, path: Path, most: int | None = None) -> None:
    """With `most`, it holds only so many of the most urgent findings."""
    scrubber, findings = Scrubber(), by_priority(store.findings())
    ids = {each.id for each in sorted(findings, key=lambda each: not each.is_shown)[:most]}
    rows = [row_of(store, each, scrubber) for each in findings if each.id in ids]
    shown = sum(each.is_shown for each in findings)
    is_at_home = path.resolve() == (store.folder / PAGE).resolve()
    cells, aim = coverage(store.cells(), store.state("operators", [])), store.state("aim")
    script = (TEMPLATES / "page.js").read_text("utf-8")
    html = html_template("page.html.j2").render(
        **_progress(store, shown, scrubber),
        rows=rows,
        shown=shown,
        left_out=len(findings) - len(ids),
        meanings=MEANINGS,
        coverage=replace(cells, targets=[(scrubber.text(n), v, w) for n, v, w in cells.targets]),
        aim=aim
        and aim | {"unreached": [(scrubber.text(p), n) for p, n in aim["unreached"].items()]},
        is_at_home=is_at_home,
        exact=_EXACT if is_at_home and _write_exact(store, rows) else "",
        nonce=secrets.token_hex(16),
        heard=store.state(HEARD) if is_at_home else None,
        silence=SILENCE_SECONDS,
        now=time.time(),
        moment=lambda seconds: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds)),
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomically(path, plain(html))


def _write_exact(store: Store, rows: list[Row]) -> bool:
    """The page may be sent alone, so repros that name this machine's paths lie beside it."""
    exact = {each.path: each.exact for row in rows for each in row.downloads if each.exact}
    if exact:
        write_atomically(store.folder / _EXACT, f"window.exactFiles = {json.dumps(exact)};\n")
    return bool(exact)


def _progress(store: Store, shown: int, scrubber: Scrubber) -> dict[str, Any]:
    def by_target(table: dict[str, dict[str, Any]]) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = {}
        for name, counts in table.items():
            found.setdefault(scrubber.text(short_target(name)), Counter()).update(counts)
        return found

    totals = store.state("totals", {"seconds": 0, "verdicts": {}})
    timeline, verdicts = store.state("timeline", []), by_target(totals["verdicts"])
    cases = sum(each.total() for each in verdicts.values())
    return {
        "verdicts": verdicts,
        "verdict_names": (*VERDICTS, UNCHANGED),
        "cpu": {name: +each for name, each in by_target(totals.get("cpu", {})).items() if +each},
        "sweeps": [
            each | {"target": scrubber.text(short_target(each["target"]))}
            for each in store.state("swept", {}).values()
        ],
        "cases": cases,
        "clock": clock,
        "duration": clock(totals["seconds"]),
        "rate": cases / totals["seconds"] if totals["seconds"] else 0,
        "charts": charts.of_a_campaign(timeline, shown),
        "chart_size": (charts.WIDTH, charts.HEIGHT),
    }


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
