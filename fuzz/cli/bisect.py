"""`fuzz bisect`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from packaging.version import Version
from typer import Argument, Option

from corpus.errors import InputError
from corpus.regression import named_target
from fuzz import targets
from fuzz.cli import options as o
from fuzz.findings.store import Store
from fuzz.host import releases
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.reports.terminal import say
from fuzz.tasks.requests import Check, Prepare
from fuzz.workers.client import Worker, WorkerLostError


def bisect(
    source: Annotated[str, Argument(metavar="ID|FILE", show_default=False)],
    target: o.OneTarget = None,
    since: Annotated[
        str | None, Option(metavar="VERSION", help="The oldest release to try.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="VERSION", help="The newest release to try.")
    ] = None,
    package: Annotated[
        str | None,
        Option(metavar="NAME", help="Vary this package. Default: the compiler, then its exporter."),
    ] = None,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    unconfined: o.Unconfined = False,
) -> None:
    """Name the release that brought or fixed a finding, or the failure in a file.

    It installs releases of the target's package with pip, in environments that it caches.
    """
    path = Path(source).expanduser()
    finding = None if path.exists() or path.suffix else Store(out).find(source)
    text = target or (finding.spec if finding else named_target(path, targets.BUILT_IN))
    if text is None:
        raise InputError(f"say which compiler's releases to try on {source}, as in --target tvm")
    spec = targets.parse(text)
    if not spec.target.has_releases:
        raise InputError(
            f"{spec.target.name} is not a package with releases to try. Use `git bisect` with "
            "the repro"
        )
    limits = o.file_limits(timeout, None, unconfined)
    if finding:
        task = Check(str(spec), limits, program=Store(out).program(finding))
    else:
        task = Check(str(spec), limits, o.sent_file(path, ""))
    pinned = [finding.signature] if finding else []
    if package not in (None, *_packages(spec), *spec.target.packages):
        raise InputError(
            f"{spec} does not use {package}. Choose from {', '.join(spec.target.packages)}"
        )
    results: list[dict[str, Any]] = []
    for name in [package] if package else _packages(spec):
        if results and (since or until or results[-1]["brought"] or results[-1]["fixed"]):
            break  # a range of versions means nothing for another package
        results.append(_bisect(name, _versions(name, since, until), task, pinned))
        if not as_json:
            say(_sentence(results[-1]))
    best = next((each for each in results if each["brought"] or each["fixed"]), results[0])
    if as_json:
        o.print_json({**best, "packages": results})


def _packages(spec: targets.Spec) -> list[str]:
    """The compiler's own, and that of the exporter, which writes the model that it reads."""
    exports = spec.through_onnx and spec.options["exporter"] == "dynamo"
    return [spec.target.packages[0], *["onnxscript"] * exports]


def _versions(package: str, since: str | None, until: str | None) -> list[str]:
    low, high = (releases.release(each) if each else None for each in (since, until))
    offered = {each: releases.release(each) for each in releases.releases(package)}
    return [text for text, it in offered.items() if (low or it) <= it <= (high or it)]


def _bisect(
    package: str, versions: list[str], task: Check, pinned: list[Signature]
) -> dict[str, Any]:
    """A release counts only if the case passes, or fails as the first in `pinned` does."""
    tried: dict[str, str] = {}
    counted: dict[str, bool] = {}

    def fails(version: str) -> bool | None:
        outcome = _try_release(package, version, task)
        tried[version] = outcome.verdict
        pinned.extend([outcome.signature] if outcome.is_bug else [])
        if outcome.verdict == "ok" or (outcome.is_bug and outcome.signature.survives_as(pinned[0])):
            counted[version] = outcome.is_bug
        skipped = "" if version in counted else " (skipped: neither this bug nor a pass)"
        say(f"{package} {version}: {outcome}{skipped}", stderr=True)
        return counted.get(version)

    changes = find_changes(versions, fails)
    if not counted:
        raise InputError(
            f"no release of {package} in that range could be tried. See the lines above"
        )
    return {
        "package": package,
        "brought": None,
        "fixed": None,
        **changes,
        "releases": tried,
        "fails": counted,
    }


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


def _try_release(package: str, version: str, task: Check) -> Outcome:
    target, problem = targets.parse(str(task.spec)).target, ""
    together = (target.packages[0], *target.lockstep)
    along = [name for name in together if name != package and package in together]
    for oldest in (False, True):
        try:
            with Worker(
                releases.environment(package, version, along=along, oldest_dependencies=oldest)
            ) as worker:
                worker.ask(Prepare(str(task.spec), task.limits, smoke_test=True))
                return worker.ask(task).outcome
        except (InputError, WorkerLostError) as error:
            problem = str(error)
    return Outcome("invalid", f"it does not work here: {problem}")


def _sentence(result: dict[str, Any]) -> str:
    package, usable = result["package"], sorted(result["fails"], key=Version)
    verbs = {"brought": "brought by", "fixed": "fixed in"}
    if changes := [f"{verb} {package} {result[key]}" for key, verb in verbs.items() if result[key]]:
        return "; ".join(changes)
    verb = "fails" if result["fails"][usable[0]] else "does not fail"
    return (
        f"it {verb} on both the oldest and the newest usable {package}, {usable[0]} and "
        f"{usable[-1]}"
    )
