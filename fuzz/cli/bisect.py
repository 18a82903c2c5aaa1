"""`fuzz bisect`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from corpus.errors import InputError
from corpus.regression import named_target
from corpus.store import Store
from fuzz import releases, targets
from fuzz.cli import options as o
from fuzz.terminal import say
from fuzz.verdict import Outcome
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.wire import Message


def bisect(
    source: Annotated[str, Argument(metavar="ID|FILE", show_default=False)],
    target: o.OneTarget = None,
    since: Annotated[
        str | None, Option(metavar="VERSION", help="The oldest release to try.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="VERSION", help="The newest release to try.")
    ] = None,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
) -> None:
    """Name the release that brought or fixed a finding, or the failure in a file.

    It installs releases of the target's package with pip, in environments that it caches.
    """
    path = Path(source)
    finding = None if path.exists() or path.suffix else Store(out).find(source)
    text = target or (finding.spec if finding else named_target(path))
    if text is None:
        raise InputError(f"say which compiler's releases to try on {source}, as in --target tvm")
    spec = targets.parse(text)
    if not spec.is_built_in or spec.target.name == "llvm":
        raise InputError(
            f"{spec.target.name} is not a package with releases to try. Use `git bisect` with "
            "the repro"
        )
    data = {"spec": str(spec), "limits": o.file_limits(timeout, None)}
    task = (
        Message("replay", data, (Store(out).program(finding),))
        if finding
        else o.file_task("check", path, "", data)
    )
    package = spec.target.packages[0]
    low, high = (releases.order(each)[0] if each else None for each in (since, until))
    versions = [
        each
        for each in releases.releases(package)
        if (low is None or releases.order(each)[0] >= low)
        and (high is None or releases.order(each)[0] <= high)
    ]
    tried: dict[str, str] = {}

    def fails(version: str) -> bool | None:
        outcome = _try_release(package, version, task)
        tried[version] = outcome.verdict
        say(f"{package} {version}: {outcome}", stderr=True)
        return None if outcome.verdict == "invalid" else outcome.is_bug

    changes = find_changes(versions, fails)
    if all(verdict == "invalid" for verdict in tried.values()):
        raise InputError(
            f"no release of {package} in that range could be tried. See the lines above"
        )
    if as_json:
        o.print_json(
            {"package": package, "brought": None, "fixed": None, **changes, "releases": tried}
        )
    else:
        say(_sentence(package, changes, tried))


def find_changes(versions: Sequence[str], fails: Callable[[str], bool | None]) -> dict[str, str]:
    """The newest fix, and the release that brought the bug. `fails` is None for an unusable one."""
    usable, known = list(versions), dict[str, bool]()

    def at(index: int) -> bool | None:
        version = usable[index]
        if version not in known:
            if (result := fails(version)) is None:
                usable.remove(version)
                return None
            known[version] = result
        return known[version]

    def first_like(late: str, early: str) -> str:
        while (gap := usable.index(late) - usable.index(early)) > 1:
            middle = usable[usable.index(early) + gap // 2]
            if (result := at(usable.index(middle))) is not None:
                early, late = (early, middle) if result == known[late] else (middle, late)
        return late

    for end in (-1, 0):
        while usable and at(end) is None:
            pass
    if usable and not any(known.values()):  # it may have come and gone in between
        any(at(usable.index(version)) for version in reversed(usable[1:-1]))
    failing = [version for version in usable if known.get(version)]
    changes = {}
    if failing and not known[usable[0]]:
        changes["brought"] = first_like(failing[0], usable[0])
    if failing and not known[usable[-1]]:
        changes["fixed"] = first_like(usable[-1], failing[-1])
    return changes


def _try_release(package: str, version: str, task: Message) -> Outcome:
    problem = ""
    for oldest in (False, True):
        try:
            with Worker(
                releases.environment(package, version, oldest_dependencies=oldest)
            ) as worker:
                worker.ask(Message("prepare", {**task.data, "smoke_test": True}))
                return Outcome.from_json(worker.ask(task).data["outcome"])
        except (InputError, WorkerLostError) as error:
            problem = str(error)
    return Outcome("invalid", f"skipped, as it does not work here: {problem}")


def _sentence(package: str, changes: dict[str, str], tried: dict[str, Any]) -> str:
    if changes:
        return "; ".join(
            f"{verb} {'by' if verb == 'brought' else 'in'} {package} {v}"
            for verb, v in changes.items()
        )
    usable = sorted((v for v in tried if tried[v] != "invalid"), key=releases.order)
    verb = "fails" if Outcome(tried[usable[0]]).is_bug else "does not fail"
    return (
        f"it {verb} on both the oldest and the newest usable {package}, {usable[0]} and "
        f"{usable[-1]}"
    )
