"""Shows a running campaign: live on a terminal, and as plain lines elsewhere."""

from __future__ import annotations

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from fuzz.campaign.loop import Campaign, Observer
from fuzz.findings.finding import Finding
from fuzz.oracle.verdict import VERDICTS
from fuzz.reports.terminal import COLOURS, clock, finding_line, findings_table, plain, short_target

_LINE_SECONDS = 10
_MOST_FINDINGS, _MOST_REDUCTIONS = 10, 4


def summary(campaign: Campaign) -> str:
    cases, elapsed = campaign.verdicts.total(), campaign.elapsed
    rate = cases / max(elapsed, 1e-9)
    line = f"{clock(elapsed)}  {cases} cases  {rate:.1f}/s  {len(campaign.findings)} findings"
    return line + (
        "  swept {done} of {of}".format(**campaign.swept) if campaign.plan.only_sweeps else ""
    )


def verdict_lines(campaign: Campaign) -> list[Text]:
    lines = []
    for run in campaign.runs:
        line = Text(plain(f"{short_target(str(run.spec))}:"), "bold")
        for verdict in VERDICTS:
            if run.verdicts[verdict]:
                line.append(
                    f"  {run.verdicts[verdict]} {verdict}",
                    f"not bold {COLOURS.get(verdict, '')}",
                )
        if run.spec.target.without_pass and run.verdicts:
            line.append(f"  (the pass changed {run.changed} of {run.verdicts.total()})", "not bold")
        elif run.depths:
            depths = ", ".join(f"{count} {depth}" for depth, count in run.depths.most_common())
            line.append(f"  (as far as: {depths})", "not bold dim")
        lines.append(line if run.verdicts else line.append("  starting", "dim"))
    return lines


def _reductions(campaign: Campaign) -> list[str]:
    lines: list[str] = []
    for running in campaign.running.values():
        if running.failure and len(lines) < _MOST_REDUCTIONS:
            so_far, what = running.progress, running.failure.outcome.detail
            state = f"({so_far.ops} ops, {so_far.checks} checks) " if so_far else ""
            lines.append(plain(f"reducing {state}{short_target(running.spec.target.name)}: {what}"))
    return lines


class LiveDisplay(Observer):
    def __init__(self, console: Console) -> None:
        self.live = Live(console=console, auto_refresh=False, transient=True)

    def on_tick(self, campaign: Campaign) -> None:
        latest = [each for each in campaign.findings if each.reduced][-_MOST_FINDINGS:]
        parts = [
            Text(summary(campaign), "bold"),
            *verdict_lines(campaign),
            *(
                Text(line, "dim", no_wrap=True, overflow="ellipsis")
                for line in _reductions(campaign)
            ),
        ]
        table: list[RenderableType] = (
            [Text(), findings_table(latest, one_line=True)] if latest else []
        )
        self.live.update(Group(*parts, *table), refresh=True)


class PlainDisplay(Observer):
    def __init__(self, console: Console) -> None:
        self._console, self._next = console, _LINE_SECONDS

    def on_finding(self, finding: Finding) -> None:
        self._console.print(f"found {finding_line(finding)}")

    def on_tick(self, campaign: Campaign) -> None:
        if campaign.elapsed >= self._next:
            # Less often as the campaign ages, so that days of it make a short log.
            self._next += max(_LINE_SECONDS, min(600, int(campaign.elapsed / 10)))
            parts = (summary(campaign), *(line.plain for line in verdict_lines(campaign)))
            self._console.print("  |  ".join(parts))
