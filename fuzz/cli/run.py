"""`fuzz run`."""

from __future__ import annotations

import re
import shlex
import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import psutil
import typer
from typer import Option

from corpus.errors import InputError
from fuzz.campaign.loop import Campaign, Observer
from fuzz.campaign.plan import Plan
from fuzz.cli import options as o
from fuzz.cli.aim import (
    Aim,
    AimDiff,
    FailUnlessReached,
    Seeds,
    aimed_places,
    cut_seeds,
    print_reach,
)
from fuzz.cli.config import read_config
from fuzz.cli.display import LiveDisplay, PlainDisplay, summary, verdict_lines
from fuzz.cli.file import FileTo, PerDay, reporting_observers
from fuzz.cli.report import Compare, Template
from fuzz.filing.filer import PER_DAY
from fuzz.findings.store import Store
from fuzz.host.files import locked
from fuzz.oracle.verdict import JUDGED, VERDICTS
from fuzz.reports.page import PAGE
from fuzz.reports.terminal import console, counted, print_findings, say
from fuzz.steering.languages import languages_for
from fuzz.workers.client import Worker
from fuzz.workers.cluster import ClusterPool
from fuzz.workers.pool import LocalPool, Pool
from fuzz.workers.sandbox import Limits

SWEEP = "sweep"  # the command that takes the same flags
_LARGE_COPIES = 8  # how many times its inputs a check of a large program may hold
_LARGE_BYTES = 1 << 30


def _apply_config(context: typer.Context, path: Path | None) -> Path | None:
    """Make the file's [run] table the defaults of the other flags."""
    flags = {each.opts[0].lstrip("-").replace("-", "_"): each for each in context.command.params}
    config = context.obj = read_config(path, set(flags) - {"config"})
    context.default_map = {
        str(flags[key].name): [value]
        if flags[key].multiple and not isinstance(value, list)
        else value
        for key, value in config.run.items()
    }
    return path


def run(
    context: typer.Context,
    target: o.Targets = None,
    time: Annotated[
        str | None, Option(metavar="D", help="Stop after 90s, 10m, 8h or the like.")
    ] = None,
    cases: Annotated[
        int | None, Option(min=0, metavar="N", help="Stop after this many programs.")
    ] = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    out: o.Out = o.DEFAULT_OUT,
    fail_on_new: Annotated[
        bool,
        Option("--fail-on-new", help="Exit with 1 on a new, regressed or unconfirmed finding."),
    ] = False,
    as_json: o.Json = False,
    ops: o.Ops = None,
    exclude_ops: o.ExcludeOps = None,
    dtypes: o.Dtypes = None,
    features: o.Features = None,
    exclude_features: o.ExcludeFeatures = None,
    with_features: o.WithFeatures = None,
    language: o.Language = None,
    min_ops: o.MinOps = None,
    max_ops: o.MaxOps = None,
    max_elements: o.MaxElements = None,
    finite_only: Annotated[
        bool, Option("--finite-only", help="Leave out findings that need NaN or infinite inputs.")
    ] = False,
    large: Annotated[
        bool, Option("--large", help="Few ops on up to 1 GiB of inputs, or an eighth of --memory.")
    ] = False,
    feedback: Annotated[
        bool, Option(help="Steer around known bugs and what the target lacks.")
    ] = True,
    pack: Annotated[
        int,
        Option(
            min=0, max=64, metavar="N", help="Programs to a compile; 0 fits it to the failure rate."
        ),
    ] = 0,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
    python: o.Python = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    template: Template = None,
    compare: Compare = True,
    file_to: FileTo = None,
    max_per_day: PerDay = PER_DAY,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            is_eager=True,
            callback=_apply_config,
            help="Defaults and ignore rules. Default: ./fuzz.toml.",
        ),
    ] = None,
    aim: Aim = None,
    aim_diff: AimDiff = None,
    fail_unless_reached: FailUnlessReached = False,
    seeds: Seeds = None,
    coverage: Annotated[
        bool, Option(help="Keep the programs that reach new code of the compiler, and mutate them.")
    ] = False,
) -> None:
    """Run a campaign. With no limit it runs until Ctrl-C; the same --out continues it."""
    only_sweeps = context.info_name == SWEEP
    if only_sweeps and (aim or aim_diff or seeds or large or language == "python"):
        raise InputError(
            "a sweep goes through samples of operators. --aim, --seeds, --large and --language "
            "python are for `fuzz run`"
        )
    jobs = jobs or o.cores()
    seconds = o.duration(timeout) or (120.0 if large else 30.0)
    limits = Limits(seconds, _memory(memory, large, jobs), not unconfined)
    settings = o.generator_settings(
        ops=ops,
        exclude_ops=exclude_ops,
        dtypes=dtypes,
        features=features,
        exclude_features=[*(exclude_features or ()), *["nonfinite"] * finite_only],
        with_features=with_features,
        language=language,
        min_ops=min_ops,
        max_ops=max_ops,
        max_elements=max_elements,
        large_bytes=large * min(_LARGE_BYTES, limits.memory // _LARGE_COPIES),
    )
    specs = {
        str(s): s for s in (o.usable_spec(text, python or scheduler) for text in target or ["llvm"])
    }
    for spec in specs.values():
        languages_for(spec, settings)  # refused before a folder is made
    places = aimed_places(aim or (), aim_diff, list(specs.values()))
    if fail_unless_reached and not places:
        raise InputError("--fail-unless-reached needs --aim or --aim-diff")
    if (places or seeds) and (large or not feedback):
        raise InputError("--aim and --seeds go with neither --large nor --no-feedback")
    plan = Plan(
        specs=tuple(specs.values()),
        settings=settings,
        limits=limits,
        seconds=o.duration(time),
        cases=cases,
        seed=seed,
        feedback=feedback,
        pack=pack,
        finite_only=finite_only,
        ignore=context.obj.ignore,
        places=places,
        seeds=cut_seeds(seeds or (), python, limits),
        only_sweeps=only_sweeps,
        coverage=coverage,
    )
    for rule in (each for each in plan.ignore if re.match(r"[^/]+\.py:", each.target)):
        if not any(rule.covers_target(text) for text in specs):
            raise InputError(
                f"an ignore rule has target = {rule.target!r}, and there is no such file"
            )
    store, screen = Store(out, create=True), console(stderr=as_json)
    refusal = f"another campaign is running in {out}. Stop it, or choose another --out"
    with locked(out / "campaign.lock", refusal), ExitStack() as stack:
        reporting = reporting_observers(
            stack, store, screen, template, compare, file_to, max_per_day
        )
        pool: Pool = (
            ClusterPool(scheduler, python)
            if scheduler
            else LocalPool(jobs, partial(Worker, python))
        )
        observers: list[Observer] = [PlainDisplay(screen)]
        if screen.is_terminal:
            observers = [display := LiveDisplay(screen)]
            stack.enter_context(display.live)
        campaign = Campaign(plan, store, pool, [*observers, *reporting])
        with _stopping_on_signals(campaign):
            campaign.run()
    (_print_json if as_json else _print_summary)(campaign)
    if campaign.unconfirmed:
        say(
            f"{counted(len(campaign.unconfirmed), 'failure')} could not be confirmed: no second "
            "failure, or a repro that does not fail on its own. See: fuzz list --all",
            stderr=as_json,
            style="yellow",
        )
    for cause, count in Counter(campaign.put_off.values()).items():
        say(f"error: {count} failures are kept, but could not be reduced: {cause}", stderr=True)
    if fail_on_new and (campaign.news or campaign.unconfirmed):
        raise typer.Exit(1)
    idle = [run for run in campaign.runs if not any(run.verdicts[each] for each in JUDGED)]
    if len(idle) == len(campaign.runs) and not campaign.triaged:
        raise InputError(f"nothing was judged: {_why_idle(campaign, scheduler)}")
    for run in (each for each in idle if each.quota):
        say(f"warning: no case was judged on {run.spec}", stderr=True, style="yellow")
    if fail_unless_reached and not campaign.corpus.is_reached:
        some = campaign.corpus.counts["reached"]
        what = (
            "Only conditions ran, and not what they guard"
            if some
            else "Nothing that was aimed at ran"
        )
        say(f"{what}.", stderr=True, style="yellow")
        raise typer.Exit(1)
    if campaign.put_off:
        raise typer.Exit(2)


def _why_idle(campaign: Campaign, scheduler: str | None) -> str:
    if verdicts := +campaign.verdicts:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
        return f"the cases were {counts}. The last: {campaign.unjudged}"
    if campaign.stopped:
        return "the campaign was stopped before its first verdict"
    if campaign.plan.only_sweeps and not any(run.unswept for run in campaign.runs):
        return "this sweep is done. For another, give a new --seed"
    if campaign.plan.cases == 0:
        return "--cases is 0, and no failure waited to be reduced"
    if scheduler and all(run.version is None for run in campaign.runs):
        return f"no worker of the cluster at {scheduler} has answered. Start one with `dask worker`"
    if campaign.errors:
        return f"every task was lost. See {campaign.store.folder / 'errors.log'}"
    return "the time was up before the first verdict. Raise --time"


def _memory(text: str | None, large: bool, jobs: int) -> int:
    if text:
        return o.size(text)
    share = 3 * psutil.virtual_memory().total // (4 * jobs)
    return max(1 << 30, min(share, _LARGE_BYTES * _LARGE_COPIES if large else 2 << 30))


@contextmanager
def _stopping_on_signals(campaign: Campaign) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the loop between two steps, never inside one."""

    def stop(*_: object) -> None:
        campaign.stopped = True

    before = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _waiting(campaign: Campaign) -> int:
    return sum(not each.optional for each in campaign.ledger.waiting)


def _print_json(campaign: Campaign) -> None:
    verdicts = campaign.verdicts
    passes = [run for run in campaign.runs if run.spec.target.without_pass]
    depths = sum((run.depths for run in campaign.runs), Counter[str]())
    o.print_json(
        {
            "cases": verdicts.total(),
            "verdicts": {name: verdicts[name] for name in VERDICTS} | +verdicts,
            "findings": [o.finding_json(campaign.store, each) for each in campaign.findings],
            "new": [each.id for each in campaign.news],
            "unconfirmed": [each.id for each in campaign.unconfirmed],
            "seed": campaign.seed,
            "seconds": round(campaign.elapsed, 1),
            "errors": campaign.errors,
            "cpu": {use: round(seconds, 1) for use, seconds in campaign.cpu.items()},
            "waiting": _waiting(campaign),
        }
        | ({"swept": campaign.swept} if campaign.plan.only_sweeps or campaign.swept["of"] else {})
        | ({"changed": sum(run.changed for run in passes)} if passes else {})
        | ({"depths": depths} if depths else {})
        | ({"aim": campaign.corpus.counts} if campaign.plan.places else {})
    )


def _print_summary(campaign: Campaign) -> None:
    folder = campaign.store.folder
    say(f"{summary(campaign)}  (seed {campaign.seed})", style="bold")
    for line in verdict_lines(campaign):
        console().print(line)
    if total := sum(campaign.cpu.values()):
        shares = (f"{seconds / total:.0%} {use}" for use, seconds in campaign.cpu.items())
        say(f"CPU: {total:.0f} s, {', '.join(shares)}")
    if campaign.plan.places:
        print_reach(campaign.corpus)
    if campaign.errors:
        say(f"{campaign.errors} tasks were lost; see {folder / 'errors.log'}")
    if campaign.findings:
        say("")
        print_findings(campaign.findings)
        where = "" if folder == o.DEFAULT_OUT else f" --out {shlex.quote(str(folder))}"
        say(
            f"\nRepros and reports are in {folder / 'findings'}. See one with: fuzz show "
            f"{campaign.findings[0].id}{where}"
        )
    say(f"The campaign's page: {folder / PAGE}")
    if waiting := _waiting(campaign):
        say(
            f"{counted(waiting, 'failure')} left to reduce. Run again with the same --out to go on."
        )
