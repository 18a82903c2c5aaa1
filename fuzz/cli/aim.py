"""The flags of `fuzz run` that aim it or seed it, and what it says of them in the end."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from corpus.errors import InputError
from fuzz.aim import passes, places
from fuzz.aim.places import Place
from fuzz.aim.records import Seed
from fuzz.campaign.corpus import Corpus
from fuzz.cli import options as o
from fuzz.reports.terminal import say
from fuzz.targets import Spec
from fuzz.tasks.requests import CutSeed
from fuzz.workers.client import Worker
from fuzz.workers.sandbox import Limits

Aim = Annotated[
    list[str] | None,
    Option(
        metavar="FILE[:FIRST-LAST]",
        help="Steer toward this code of the compiler, or toward pass:NAME. Repeatable.",
    ),
]
AimDiff = Annotated[
    str | None, Option(metavar="REF", help="Steer toward what has changed since this git ref.")
]
FailUnlessReached = Annotated[
    bool,
    Option("--fail-unless-reached", help="Exit with 1 unless aimed code ran, not just its `if`."),
]
Seeds = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Also mutate this case, script, model or folder. Repeatable."),
]
_SEED_SUFFIXES = (".py", ".onnx", ".pt2", ".pt", ".ipynb", ".md")


def aimed_places(named: Sequence[str], ref: str | None, specs: Sequence[Spec]) -> tuple[Place, ...]:
    found, names = list(map(places.named, named)), [spec.target.name for spec in specs]
    if not all(each.is_python for each in found):
        passes.require_watcher(names)
    if ref is not None:
        # The compiler's repository is the current one, or else the one that holds the plug-in.
        own = (spec.target for spec in specs if not spec.target.is_built_in)
        files = (Path(path) for target in own for path in target.measured)
        folder = next((each.parent for each in files if each.is_file()), Path())
        changed = places.changed_since(ref, folder, native=bool(passes.WATCHERS.keys() & names))
        if not changed and not found:
            raise InputError(f"--aim-diff: no code has changed since {ref}")
        found += changed
    return tuple(found)


def cut_seeds(paths: Sequence[Path], python: str | None, limits: Limits) -> tuple[Seed, ...]:
    """A file in a folder may be no model. One that is named must be."""
    files: dict[Path, bool] = {}
    for path in paths:
        inside = sorted(each for each in path.rglob("*") if each.suffix.lower() in _SEED_SUFFIXES)
        files |= dict.fromkeys(inside, False) if path.is_dir() else {path: True}
    requests = [CutSeed(o.sent_file(path, python), limits) for path in files]
    pieces: list[Seed] = []
    if requests:
        with Worker(python) as worker:
            for request, is_named in zip(requests, files.values(), strict=True):
                cut = worker.ask(request)
                if cut.problem and is_named:
                    raise InputError(f"cannot use a seed: {cut.problem}")
                if cut.problem:
                    say(f"left out of the seeds: {cut.problem}", stderr=True, style="yellow")
                pieces += cut.pieces
    if paths and not pieces:
        raise InputError("--seeds: none of these holds a case, a script or a model")
    return tuple(dict.fromkeys(pieces))


def print_reach(corpus: Corpus) -> None:
    counts = corpus.counts
    say(f"Reached {counts['reached']} of the {counts['lines']} lines aimed at.")
    for path, lines in corpus.unreached.items():
        say(f"  not reached: {path}" + (f": {lines}" if Place(path).is_python else ""))
