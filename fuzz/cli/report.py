"""`fuzz report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from corpus.errors import InputError
from fuzz.cli import options as o
from fuzz.findings.finding import Finding
from fuzz.findings.store import OWNER, Store, require_outside
from fuzz.host.files import is_edited, require_like
from fuzz.reports import opinions
from fuzz.reports.page import PAGE, write_page
from fuzz.reports.report import FORMS, Reporter, is_reportable
from fuzz.reports.terminal import say
from fuzz.workers.client import Worker

Ids = Annotated[
    list[str] | None, Argument(metavar="ID", help="Only these findings.", show_default=False)
]
Compare = Annotated[bool, Option(help="Try each finding on the other installed compilers.")]
Template = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help=f"A Jinja2 template for reports, or one of {', '.join(FORMS)}. Default: the form of "
        "the project at fault.",
    ),
]


class ReportCommand(TyperCommand):
    """Lets `--html` stand without a path, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pairs = zip(args, [*args[1:], "-"], strict=False)
        kept = [word for word, after in pairs if word != "--html" or not after.startswith("-")]
        return super().parse_args(ctx, kept)


def report(
    ids: Ids = None,
    html: Annotated[
        Path | None,
        Option(metavar="[PATH]", help=f"Where the page goes. Default: {PAGE} in the campaign."),
    ] = None,
    template: Template = None,
    compare: Compare = True,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
) -> None:
    """Write each confirmed finding's bug report beside its repro, and the campaign's page."""
    store, reporter, page = Store(out), Reporter(template), html or out / PAGE
    if page.is_dir():
        raise InputError(f"--html names the folder {page}. Give a file name, such as {PAGE}")
    if html and html.resolve() != (out / PAGE).resolve():
        require_outside(html, "--html")
        require_like(html, b'<meta name="generator" content="opsift page', "--html")
    findings = chosen(store, ids) if ids else list(filter(is_reportable, store.findings()))
    paths = {each.id: reporter.write(store, each) for each in findings}
    for path in (each for each in paths.values() if is_edited(each, OWNER)):
        say(f"note: {path} has been edited, so it is kept. Remove it for a new one", stderr=True)
    write_page(store, page)
    if compare:
        try:
            _compare(store, reporter, [each for each in findings if ids or each.is_shown])
        finally:
            write_page(store, page)
    if as_json:
        rows = [{"id": id, "report": str(path)} for id, path in paths.items()]
        o.print_json({"reports": rows, "page": str(page)})
        return
    for path in paths.values():
        say(path)
    say(f"Reports written: {len(paths)}. The page: {page}")


def chosen(store: Store, ids: list[str]) -> list[Finding]:
    findings = {each.id: each for each in map(store.find, ids)}
    for each in findings.values():
        if not each.reduced:
            raise InputError(f"{each.id} is not reduced yet. Run `fuzz reduce {each.id}` first")
        if not each.confirmed:
            raise InputError(
                f"the repro of {each.id} did not fail in a fresh process, so it gets no report. "
                f"`fuzz show {each.id}` shows what is known"
            )
    return list(findings.values())


def _compare(store: Store, reporter: Reporter, findings: list[Finding]) -> None:
    missing = {each.id: opinions.unasked(store, each) for each in findings}
    due = [(f, name) for name in opinions.installed() for f in findings if name in missing[f.id]]
    if due:
        say(f"{len(due)} checks on other compilers to do; --no-compare skips them", stderr=True)
    with Worker() as worker:
        for finding, compiler in due:
            opinion = opinions.ask(worker, store, finding, compiler)
            verdict = opinion.verdict if opinion else "could not be run"
            say(f"{finding.id} on {compiler}: {verdict}", stderr=True, style="dim")
            reporter.write(store, finding)
