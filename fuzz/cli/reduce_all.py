"""`fuzz reduce --all`."""

from __future__ import annotations

import glob
from itertools import chain, count
from pathlib import Path

import typer

from corpus.errors import InputError
from fuzz.cli import options as o
from fuzz.cli.browse import print_diagnosis
from fuzz.cli.watcher import Watcher
from fuzz.findings.details import Conclusion
from fuzz.findings.ledger import exported_files
from fuzz.host.files import is_free, write_own
from fuzz.reports.terminal import say
from fuzz.tasks.requests import Blocker, Reduce, ReduceAll, ReducedAll

REPRO_OWNER = "reduce"


def reduce_all(request: Reduce, output: Path, python: str | None, as_json: bool) -> None:
    """The repros are named after `output`: NAME_1.py, NAME_2.py and so on."""
    if request.test:
        raise InputError("--all tells blockers apart by how they fail, and --test cannot. Drop one")
    listing = _Listing(_free_stem(output, request), Path(request.data_name).suffix, as_json)
    everything = ReduceAll(request, listing.stem.name, request.limits)
    answer: ReducedAll | None = listing.follow(everything, python, lambda: bool(listing.found))
    if as_json:
        o.print_json(
            {
                "blockers": [_json(*each) for each in listing.found],
                "finished": bool(answer and answer.finished),
                "target": answer and answer.spec,
                "notes": listing.notes,
            }
        )
    say(_summary(len(listing.found), answer), stderr=as_json or not listing.found)
    if not listing.found:
        raise typer.Exit(1 if answer and answer.outcome.verdict == "ok" else 2)


def _free_stem(output: Path, request: Reduce) -> Path:
    """The first of NAME, NAME-2 and so on whose numbered files would replace none of the user's."""
    given = Path(request.file.path).resolve() if request.file else None
    for stem in chain([output.stem], (f"{output.stem}-{number}" for number in count(2))):
        taken = output.parent.glob(f"{glob.escape(stem)}_[0-9]*")
        if all(is_free(each, REPRO_OWNER) and each.resolve() != given for each in taken):
            break
    return output.with_name(stem)


class _Listing(Watcher):
    """Writes and shows each blocker as it is found, so that an interrupted run keeps them."""

    def __init__(self, stem: Path, data_suffix: str, quiet: bool) -> None:
        super().__init__()
        self.stem, self._data_suffix, self._quiet = stem, data_suffix, quiet
        self.found: list[tuple[Conclusion, Path]] = []

    def on_other(self, news: Blocker) -> None:
        found = news.conclusion
        number = len(self.found) + 1
        name = f"{self.stem.name}_{number}"
        files = exported_files(found.details, name)
        suffix = found.repro.suffix or self._data_suffix
        files |= {f"{name}{suffix}": found.repro.data} if found.repro.data else {}
        for file, contents in (*files.items(), (f"{name}.py", found.repro.source.encode())):
            write_own(self.stem.with_name(file), contents, REPRO_OWNER)
        self.found.append((found, path := self.stem.with_name(f"{name}.py")))
        heading = f"{number}. {found.identity.verdict}: {found.identity.title}"
        say(heading, stderr=self._quiet, style="bold")
        if not self._quiet:
            print_diagnosis(found.details)
            if not found.confirmed:
                say("warning: the repro did not fail alike in a fresh process", style="yellow")
            say(f"repro: {path}\n")


def _json(found: Conclusion, path: Path) -> dict[str, object]:
    return {
        "verdict": found.identity.verdict,
        "title": found.identity.title,
        "repro": str(path),
        "confirmed": found.confirmed,
        "where": found.details.where or None,
        "layers": found.details.layers,
        "blame": o.blame_json(found.details.blame),
    }


def _summary(blockers: int, answer: ReducedAll | None) -> str:
    counted = f"{blockers or 'No'} blocker{'s' * (blockers != 1)}"
    if answer is None or not answer.finished:
        return f"{counted} so far. The rest was not seen to pass, so there may be more."
    if answer.outcome.verdict != "ok":
        return f"{counted}. What is left could not be judged ({answer.outcome})."
    return f"{counted} on {answer.spec}." + (" The rest of the model passes." if blockers else "")
