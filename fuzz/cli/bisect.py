"""`fuzz bisect`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from corpus.errors import InputError
from corpus.regression import named_target
from fuzz import targets
from fuzz.cli import options as o
from fuzz.findings.store import Store
from fuzz.host import releases
from fuzz.oracle.signature import fails_alike
from fuzz.oracle.verdict import Outcome
from fuzz.reports.terminal import say
from fuzz.targets.onnx_readers import goes_through_onnx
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
    package: Annotated[
        str | None,
        Option(metavar="NAME", help="Vary this package. Default: the compiler, then its exporter."),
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
    exports = goes_through_onnx(spec) and spec.options["exporter"] == "dynamo"
    return [spec.target.packages[0], *["onnxscript"] * exports]


def _versions(package: str, since: str | None, until: str | None) -> list[str]:
    low, high = (releases.order(each)[0] if each else None for each in (since, until))
    return [
        each
        for each in releases.releases(package)
        if (low is None or releases.order(each)[0] >= low)
        and (high is None or releases.order(each)[0] <= high)
    ]


def _bisect(package: str, versions: list[str], task: Message, pinned: list[str]) -> dict[str, Any]:
    """A release counts only if the case passes, or fails as the first in `pinned` does."""
    tried: dict[str, str] = {}
    counted: dict[str, bool] = {}

    def fails(version: str) -> bool | None:
        outcome = _try_release(package, version, task)
        tried[version] = outcome.verdict
        pinned.extend([outcome.signature] * outcome.is_bug)
        if outcome.verdict == "ok" or (
            outcome.is_bug and fails_alike(outcome.signature, pinned[0])
        ):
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
    return Outcome("invalid", f"it does not work here: {problem}")


def _sentence(result: dict[str, Any]) -> str:
    package, usable = result["package"], sorted(result["fails"], key=releases.order)
    verbs = {"brought": "brought by", "fixed": "fixed in"}
    if changes := [f"{verb} {package} {result[key]}" for key, verb in verbs.items() if result[key]]:
        return "; ".join(changes)
    verb = "fails" if result["fails"][usable[0]] else "does not fail"
    return (
        f"it {verb} on both the oldest and the newest usable {package}, {usable[0]} and "
        f"{usable[-1]}"
    )
