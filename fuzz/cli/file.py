"""`fuzz file`, and the filing that `fuzz run` and `fuzz replay` do on request."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from time import sleep
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text
from typer import Option

from corpus.errors import InputError
from fuzz.campaign.loop import Observer
from fuzz.cli import options as o
from fuzz.cli.report import Ids, Template, chosen
from fuzz.filing.comments import Rerun, comment_all
from fuzz.filing.destination import Destination, parse_destination
from fuzz.filing.filer import PER_DAY, Filer, due, sent_today
from fuzz.filing.github import GitHub
from fuzz.filing.records import records
from fuzz.filing.tracker import Tracker
from fuzz.filing.unattended import UnattendedFiling
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store
from fuzz.reports import opinions
from fuzz.reports.keeper import Keeper
from fuzz.reports.page import refresh_page
from fuzz.reports.report import Report, Reporter
from fuzz.reports.terminal import plain, say

_TRACKER = "github:OWNER/REPO"
_LONGEST_WAIT_SECONDS = 300

FileTo = Annotated[
    str | None,
    Option(metavar=_TRACKER, help="File findings as they come, in a tracker that you run."),
]
PerDay = Annotated[int, Option(min=0, metavar="N", help="The most issues to open in 24 hours.")]
Comment = Annotated[
    bool, Option("--comment", help="Tell a filed bug's issue, once, that it is fixed or back.")
]


def file(
    to: Annotated[str, Option(metavar=_TRACKER, help="The tracker.", show_default=False)],
    ids: Ids = None,
    yes: Annotated[bool, Option("--yes", help="Send the reports.")] = False,
    max_per_day: PerDay = PER_DAY,
    template: Template = None,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
) -> None:
    """File confirmed findings as issues. Without --yes it only shows what it would send.

    The token comes from GITHUB_TOKEN or GH_TOKEN, and the server from GITHUB_API_URL. A compiler's
    own repository gets only what you confirm one by one, or send yourself from a link.
    """
    destination, store, reporter = parse_destination(to), Store(out), Reporter(template)
    named = chosen(store, ids or [])
    for each in named:
        if not each.is_open:
            raise InputError(f"{each.id} is {each.status}. To file it: fuzz mark {each.id} new")
    findings, confirm = due(store, destination, named), _confirmer()
    rows: list[dict[str, Any]] = []
    sends = yes and (confirm is not None or not destination.upstream)
    try:
        if not sends:
            room = max(0, max_per_day - sent_today(store, destination))
            rows += [_preview(store, each, destination, reporter) for each in findings[:room]]
            _print_previews(rows, as_json)
            say(_what_next(store, destination, findings, room), stderr=as_json)
        elif findings:
            tracker = Tracker(GitHub(destination.api, _wait), destination)
            if tracker.destination.upstream and not destination.upstream:
                raise InputError(f"{destination} is now {tracker.destination}. Name that with --to")
            filer = Filer(store, tracker, destination, reporter, max_per_day, confirm)
            for result in filer.file_all(findings):
                row = {"id": result.finding.id, "action": result.action, "detail": result.detail}
                rows.append({**row, "attachments": result.attachments})
                say(result, stderr=as_json)
        else:
            say(_what_next(store, destination, findings, 0), stderr=as_json)
    finally:
        if sends and rows:
            refresh_page(store)
        if as_json:
            o.print_json({"to": destination.repository, "issues": rows})
    if refused := [row["id"] for row in rows if row["action"] == "rejected"]:
        raise InputError(f"GitHub refused {', '.join(refused)}. See above, and file by hand")


def _preview(
    store: Store, finding: Finding, destination: Destination, reporter: Reporter
) -> dict[str, Any]:
    report, link = reporter.report(store, finding), None
    attachments = report.attachments
    if destination.upstream:
        brief = reporter.report(store, finding, destination.fits_a_link)
        link, attachments = destination.link(brief), brief.attachments
    return {
        "id": finding.id,
        "action": "shown",
        "title": report.title,
        "body": report.body,
        "link": link,
        "attachments": [str(store.file(finding, name)) for name in attachments],
    }


def _print_previews(rows: Sequence[dict[str, Any]], as_json: bool) -> None:
    for row in () if as_json else rows:
        say(f"==== {row['id']}: {row['title']}\n", style="bold")
        say(row["body"])
        if row["link"]:
            say(f"To send it yourself, open:\n{row['link']}\n")
        if row["attachments"]:
            say(f"Attach by hand: {', '.join(row['attachments'])}\n")


def _what_next(store: Store, destination: Destination, findings: list[Finding], room: int) -> str:
    if not findings:
        filed = sum(each.destination.key == destination.key for each in records(store))
        whose = " that belongs there" if destination.upstream else ""
        return f"Filed in {destination}: {filed}. No confirmed finding{whose} is left."
    shown = findings[:room]
    lines = [f"Nothing was sent. Reports ready for {destination}: {len(shown)}."]
    if len(findings) > room:
        lines.append(f"Waiting for the daily limit (--max-per-day): {len(findings) - room}.")
    if any(opinions.unasked(store, each) for each in shown):
        lines.append("Run `fuzz report` first to add what the other compilers make of them.")
    lines.append(
        "That is a project's own tracker: read each report and search for it there. Then open its "
        "link, or add --yes in a terminal to be asked about each."
        if destination.upstream
        else "Add --yes to send those that the tracker does not hold yet."
    )
    return "\n".join(lines)


def _confirmer() -> Callable[[Report], bool] | None:
    """Only a person at a terminal can confirm: `yes | fuzz file` is not one."""

    def confirm(report: Report) -> bool:
        say(f"==== {report.title}\n\n{report.body}", stderr=True)
        return typer.confirm("Have you checked this, and shall it be sent in your name?", err=True)

    return confirm if sys.stdin and sys.stdin.isatty() else None


def _wait(seconds: float, reason: str) -> None:
    if seconds > _LONGEST_WAIT_SECONDS:
        raise InputError(
            f"{reason} lifts in {seconds / 60:.0f} minutes. Run this again then; nothing is lost"
        )
    if reason:
        say(f"waiting {seconds:.0f} s for {reason}", stderr=True)
    sleep(seconds)


def reporting_observers(
    stack: ExitStack,
    store: Store,
    screen: Console,
    template: str | None,
    compare: bool,
    file_to: str | None,
    per_day: int,
) -> list[Observer]:
    """What keeps a campaign's reports, its page and its tracker up to date until `stack` ends."""

    def tell(line: str) -> None:
        screen.print(Text(plain(line)), soft_wrap=True)

    reporter = Reporter(template)
    keeper = Keeper(store, reporter, tell, compare=compare)
    if file_to is None:
        return [stack.enter_context(keeper)]
    destination = parse_destination(file_to)
    filing = UnattendedFiling(store.folder, destination, reporter, per_day, tell, keeper.hurry)
    return [stack.enter_context(keeper), stack.enter_context(filing)]


def comment_on_issues(store: Store, seen: Mapping[str, Rerun]) -> None:
    problems = []
    for went_well, line in comment_all(store, seen, _wait, _confirmer()):
        if went_well:
            say(line, stderr=True)
        else:
            problems.append(line)
    if problems:
        raise InputError("\n".join(problems))
