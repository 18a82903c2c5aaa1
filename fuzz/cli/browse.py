"""`fuzz list`, `fuzz show` and `fuzz mark`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from corpus.errors import InputError
from fuzz.cli import options as o
from fuzz.findings.details import Details
from fuzz.findings.finding import STATUSES, Finding
from fuzz.findings.priority import MEANINGS, by_priority, priority
from fuzz.findings.store import REPRO, Store, numbered
from fuzz.host.records import to_data
from fuzz.reports.page import refresh_page
from fuzz.reports.terminal import (
    console,
    counted,
    plain,
    print_findings,
    project_name,
    say,
    short_target,
    state_of,
)
from fuzz.targets import BUILT_IN

Id = Annotated[str, Argument(metavar="ID", help="A finding's id, or the start of it.")]
_LOG_LINES = 12


def list_findings(
    out: o.Out = o.DEFAULT_OUT,
    target: Annotated[
        str | None, Option("--target", "-t", metavar="T", help="Only this target's.")
    ] = None,
    project: Annotated[
        str | None, Option(metavar="NAME", help="Only those that belong in this project's tracker.")
    ] = None,
    status: Annotated[str | None, Option(metavar="S", help="Only those with this status.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Also ignored, duplicate and unconfirmed ones.")
    ] = False,
    finite_only: Annotated[
        bool, Option("--finite-only", help="Not those that need NaN or infinite inputs.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """List a campaign's findings, the most urgent first. It works while the campaign runs."""
    store = Store(out)
    every = by_priority(store.findings())
    project = project and _project(project, every)
    findings = [
        each
        for each in every
        if (each.status == _status(status) if status else everything or each.is_shown)
        and (target is None or any(target.lower() in name.lower() for name in each.targets))
        and project in (None, project_name(each).lower())
        and not (finite_only and each.details.nonfinite)
    ]
    if as_json:
        o.print_json({"findings": [o.finding_json(store, each) for each in findings]})
        return
    if findings:
        print_findings(findings)
    hidden = len(every) - len(findings)
    say(
        counted(len(findings), "finding")
        + (f"; {hidden} more with --all and no filter" if hidden else "")
    )


def _project(text: str, findings: Sequence[Finding]) -> str:
    known = {each.project for each in BUILT_IN.values()} | set(map(project_name, findings))
    if (name := short_target(text).lower()) not in map(str.lower, known):
        listed = ", ".join(sorted(filter(None, known)))
        raise InputError(f"unknown project {text!r}. Use one of {listed}")
    return name


def _status(text: str) -> str:
    if text.lower() not in STATUSES:
        raise InputError(f"unknown status {text!r}. Use one of {', '.join(STATUSES)}")
    return text.lower()


def show(id: Id, out: o.Out = o.DEFAULT_OUT, as_json: o.Json = False) -> None:
    """Show one finding: its diagnosis and its repro."""
    store = Store(out)
    finding = store.find(id)
    if as_json:
        o.print_json(
            {**to_data(finding.details), **o.finding_json(store, finding), "reason": finding.reason}
        )
        return
    outcome = finding.details.outcome
    say(f"{finding.id}: {finding.title}", style="bold")
    reason = f" ({finding.reason})" if finding.reason else ""
    say(f"{finding.verdict} on {finding.spec}; {state_of(finding)}{reason}; {finding.hits} hits")
    say(outcome.detail)
    say(f"priority {priority(finding)}: {MEANINGS[priority(finding)]}")
    say(f"project: {project_name(finding)}")
    if len(finding.targets) > 1:
        say(f"met on: {', '.join(map(short_target, finding.targets))}")
    print_diagnosis(finding.details)
    for each in finding.details.more_repros:
        say(f"also: {each.title}: {store.file(finding, numbered(REPRO, each.number))}")
    kept = [each.trigger for each in finding.details.more_repros]
    triggers = [each for each in finding.details.triggers[1:] if each not in kept]
    others = {" + ".join(op for op, _ in each) for each in triggers}
    if others:
        say(f"also seen with: {', '.join(sorted(others))}")
    if outcome.log:
        say("\n" + "\n".join(outcome.log.splitlines()[-_LOG_LINES:]), style="dim")
    if (repro := store.repro(finding)) is None:
        unreduced = f"Unreduced. `fuzz reduce {finding.id}` does it, as does the next `fuzz run`."
        say(f"\n{'It has no repro.' if finding.reduced else unreduced}")
        return
    if (report := repro.with_name("report.md")).exists():
        say(f"report: {report}")
    say(f"\n{repro}", style="bold")
    if console().is_terminal:
        from rich.syntax import Syntax

        console().print(
            Syntax(plain(repro.read_text()), "python", theme="ansi_dark", word_wrap=True)
        )
    else:
        say(repro.read_text())


def print_diagnosis(details: Details) -> None:
    lines = {
        "in the model": ", ".join(details.layers),
        "what matters": "; ".join(details.what_matters),
        "reference": details.reference,
        "where": details.where,
        "blame": f"{details.blame}: {details.blame.evidence}" if details.blame else "",
        "flaky": "it failed in {} of {} runs".format(*details.reproduced) * details.is_flaky,
    }
    for name, text in lines.items():
        if text:
            say(f"{name}: {text}")


def mark(
    id: Id,
    status: Annotated[str, Argument(metavar="STATUS", help=f"One of {', '.join(STATUSES)}.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why, or a link.")] = "",
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
) -> None:
    """Set a finding's status."""
    status, store = _status(status), Store(out)
    with store.transaction():
        details = replace((finding := store.find(id)).details, before_rule="")
        store.save(finding := replace(finding, status=status, reason=reason, details=details))
    refresh_page(store)
    if as_json:
        o.print_json(o.finding_json(store, finding))
    else:
        say(f"{finding.id} is {status}")
