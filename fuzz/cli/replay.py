"""`fuzz replay`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import typer
from typer import Argument, Option

from corpus.errors import InputError, OwnFaultError
from corpus.regression import regression_cases
from fuzz import targets
from fuzz.cli import options as o
from fuzz.cli.faults import own_fault
from fuzz.cli.file import Comment, comment_on_issues
from fuzz.findings.finding import Finding
from fuzz.findings.split import split_off
from fuzz.findings.store import PROGRAM, Store, require_outside
from fuzz.host.files import require_like, write_atomically
from fuzz.oracle.verdict import Outcome
from fuzz.reports.page import refresh_page
from fuzz.reports.terminal import plain, say
from fuzz.tasks.requests import Check
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.sandbox import Limits

_FLAKY_TRIES = 20


@dataclass(frozen=True)
class Replayed:
    """`status` is a finding's, or "skipped". For a corpus case it may also be "known" or "ok"."""

    id: str
    target: str
    status: str
    outcome: Outcome
    changed: bool = False
    seconds: float = 0.0
    alike: bool = True  # false if it fails, but in another way than the finding did
    split_from: str = ""  # the finding that held its repros until now


def replay(
    ids: Annotated[list[str] | None, Argument(metavar="ID", show_default=False)] = None,
    out: o.Out = o.DEFAULT_OUT,
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="T", help="Only this target's findings or cases."),
    ] = None,
    corpus: Annotated[
        bool, Option("--corpus", help="Run opsift's regression cases, not a campaign's findings.")
    ] = False,
    junit: Annotated[Path | None, Option(metavar="PATH", help="Write JUnit XML here.")] = None,
    fail_on_regression: Annotated[
        bool, Option("--fail-on-regression", help="Exit with 1 if any has regressed.")
    ] = False,
    comment: Comment = False,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
    python: o.Python = None,
) -> None:
    """Run stored findings again, and mark them fixed or regressed.

    A finding is fixed when all its repros pass. If only some do, it is split in two.
    """
    only, results = target and targets.parse(target).target.name, []
    if junit:
        require_outside(junit, "--junit")
        require_like(junit, b'<testsuite name="opsift"', "--junit")
    with Worker(python) as worker, ExitStack() as stack:
        if not corpus:  # also after Ctrl-C, since each status is saved at once
            stack.callback(refresh_page, Store(out))
        runner = _Runner(worker, python, o.file_limits(timeout, memory, unconfined))
        for result in runner.corpus(only) if corpus else runner.findings(Store(out), ids, only):
            results.append(result)
            if not as_json:
                status = "now " * result.changed + result.status
                other = "fails in another way: " if not result.alike else ""
                split = f"split from {result.split_from}: " if result.split_from else ""
                say(f"{result.id}  {status}  {split}{other}{result.outcome}")
    if not corpus and Store(out).is_read_only:
        say(f"note: {out} is read-only, so no status is saved", stderr=True)
    if junit:
        write_atomically(junit, _junit(results))
    if as_json:
        rows = [
            {
                "id": r.id,
                "target": r.target,
                "status": r.status,
                "changed": r.changed,
                "verdict": r.outcome.verdict,
                "detail": r.outcome.detail,
                "alike": r.alike,
                "split_from": r.split_from or None,
            }
            for r in results
        ]
        o.print_json({"findings": rows})
    else:
        say(f"{len(results)} replayed, {sum(each.changed for each in results)} changed")
    if comment and not corpus:
        seen = {r.id: (r.outcome, runner.versions.get(r.target, {})) for r in results}
        comment_on_issues(Store(out), seen)
    if fail_on_regression and any(
        each.status in ("regressed", "fixed") and each.outcome.is_bug for each in results
    ):
        raise typer.Exit(1)
    if not any(each.outcome.is_judged for each in results):
        why = f"each was skipped, the first as {results[0].outcome}" if results else "none is there"
        raise InputError(f"no {'case' if corpus else 'finding'} was judged: {why}")


@dataclass(frozen=True)
class _Runner:
    worker: Worker
    python: str | None
    limits: Limits
    versions: dict[str, dict[str, str | None]] = field(default_factory=dict)  # for each target

    def _ask(self, make_task: Callable[[], Check], target: str = "") -> tuple[Outcome, float]:
        started = time.monotonic()
        try:
            answer = self.worker.ask(make_task())
            outcome = answer.outcome
            self.versions[target or targets.parse(answer.spec).target.name] = answer.versions
        except OwnFaultError as error:
            outcome = Outcome("invalid", own_fault(error))
        except (InputError, WorkerLostError) as error:
            outcome = Outcome("invalid", str(error))
        return outcome, time.monotonic() - started

    def findings(self, store: Store, ids: list[str] | None, only: str | None) -> Iterator[Replayed]:
        chosen = (
            [store.find(id) for id in ids] if ids else (f for f in store.findings() if f.is_shown)
        )
        for finding in (each for each in chosen if only in (None, *each.targets)):
            yield from self._finding(store, finding)

    def _finding(self, store: Store, finding: Finding) -> list[Replayed]:
        """Run every repro. If some pass and others still fail, they were two bugs."""
        details = finding.details
        main = self._repro(store, finding, 1, finding.spec, details.is_flaky)
        more = {
            r: self._repro(store, finding, r.number, r.spec, r.reproduced[0] < r.reproduced[1])
            for r in details.more_repros
        }
        passing = [repro for repro, each in more.items() if each.outcome.verdict == "ok"]
        failing = [repro for repro, each in more.items() if each.outcome.is_bug and each.alike]
        if main.outcome.verdict == "ok":
            leaving = [each for each in more if each not in passing] if failing else []
        else:
            leaving = passing if main.outcome.is_bug and main.alike else []
        with nullcontext() if store.is_read_only else store.transaction():
            finding, new = store.get(finding.id) or finding, None
            if (
                leaving
                and finding.status not in ("ignored", "duplicate")
                and not store.is_read_only
            ):
                told = _telling([more.pop(each) for each in leaving])
                status = _split_status(finding, told.outcome)
                reason = f"split from {finding.id} on replay: {told.outcome}"
                finding, other = split_off(store, finding, leaving, status, reason)
                new = replace(told, id=other.id, status=status, changed=True, split_from=finding.id)
            told = _telling([main, *more.values()])
            status = _status(finding, told.outcome) if told.alike else finding.status
            changed = status not in ("skipped", finding.status)
            if changed and not store.is_read_only:
                store.save(replace(finding, status=status, reason=f"on replay: {told.outcome}"))
        for each in leaving if new else ():  # only once no row names them
            store.remove_repro(finding, each.number)
        return [replace(told, status=status, changed=changed), *filter(None, [new])]

    def _repro(
        self, store: Store, finding: Finding, number: int, spec: str, is_flaky: bool
    ) -> Replayed:
        def check() -> Check:
            program = store.repro_files(finding, number)[PROGRAM]
            return Check(spec, self.limits, program=program, tries=_FLAKY_TRIES if is_flaky else 1)

        outcome, seconds = self._ask(check, finding.target)
        alike = not outcome.is_bug or any(map(outcome.signature.survives_as, finding.signatures))
        return Replayed(finding.id, finding.target, finding.status, outcome, False, seconds, alike)

    def corpus(self, only: str | None) -> Iterator[Replayed]:
        for case in regression_cases(targets.BUILT_IN):
            if only in (None, case.target.partition(",")[0]):
                outcome, seconds = self._ask(partial(self._written, case.path, case.target))
                status = {
                    (True, True): "known",
                    (True, False): "fixed",
                    (False, True): "regressed",
                }.get((case.fails, outcome.is_bug), "ok")
                proves_nothing = not outcome.is_bug and outcome.verdict != "ok" and case.fails
                status = "skipped" if outcome.verdict == "invalid" or proves_nothing else status
                name = f"{case.path.parent.name}/{case.path.stem}"
                yield Replayed(
                    name, case.target, status, outcome, status in ("fixed", "regressed"), seconds
                )

    def _written(self, path: Path, spec: str) -> Check:
        return Check(spec, self.limits, o.sent_file(path, self.python))


def _telling(results: Sequence[Replayed]) -> Replayed:
    """The one that speaks for all: a pass only if every one is."""
    told = max(results, key=lambda r: (r.outcome.is_bug, r.alike, r.outcome.verdict != "ok"))
    return replace(told, seconds=sum(each.seconds for each in results))


def _split_status(finding: Finding, outcome: Outcome) -> str:
    """Nobody has reported what is split off, even if the finding that it leaves was."""
    if not outcome.is_bug:
        return "fixed"
    return "regressed" if finding.status == "fixed" else "new"


def _status(finding: Finding, outcome: Outcome) -> str:
    if not outcome.is_bug and outcome.verdict != "ok":
        return "skipped"  # as when its op has become unsupported: that proves nothing
    if outcome.is_bug:
        return "regressed" if finding.status == "fixed" else finding.status
    return "fixed" if finding.is_open else finding.status


def _junit(results: list[Replayed]) -> bytes:
    """A finding that still fails is a failure. In the corpus, a known bug is skipped."""
    suite = ElementTree.Element("testsuite", name="opsift", tests=str(len(results)), errors="0")
    for each in results:
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=plain(each.target),
            name=each.id,
            time=f"{each.seconds:.3f}",
        )
        if each.status in ("skipped", "known") or each.outcome.is_bug:
            tag = "skipped" if each.status in ("skipped", "known") else "failure"
            message = plain(f"{each.status}: {each.outcome}")
            ElementTree.SubElement(case, tag, message=message).text = plain(each.outcome.log)
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    return ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
