"""`fuzz reduce` for a failure that no graph holds: the script's own source is made smaller."""

from __future__ import annotations

import ast
import math
import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from corpus.intake.cuda import to_cpu
from corpus.program import Printed
from corpus.quoting import docstring
from fuzz.confinement.footprint import is_within
from fuzz.findings.details import Conclusion, Details, Identity
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.scripts import diagnosis
from fuzz.scripts.asking import Ask, Judged
from fuzz.scripts.script import Script
from fuzz.scripts.witness import with_a_check
from fuzz.targets import Spec
from fuzz.tasks import script as scripts
from fuzz.tasks.requests import Note, Reduced, Shrinking
from fuzz.triage.confirm import run_afresh
from fuzz.triage.environment import environment
from fuzz.triage.place import about_the_place
from fuzz.workers.serve import Channel
from reducer.driver import search

if TYPE_CHECKING:
    from reducer.source import Source

HEADING = "Reduced by opsift"
# Once no statement can go, each further edit may cost a C++ build and gains little.
_POLISH_SECONDS = 45.0
_RANDOM = re.compile(r"\brand|\bnn\.[A-Z]|normal|uniform|[dD]ropout|bernoulli|Config\(|run_repro")


@dataclass
class Shrinker:
    """Holds the smallest text for which `fails` has been true."""

    best: str
    fails: Callable[[str], bool]
    verdict: str
    channel: Channel
    seconds: float | None
    finish: Callable[[str], Printed]
    checks: int = 0
    finished: bool = True

    def shrink(self, lines: Collection[int] = ()) -> None:
        # Under `--python`, a worker may lack libcst, and nothing else needs it.
        from reducer.source import COARSE, PASSES, PYTHON, Source
        from reducer.source.statements import slices

        deadline = time.monotonic() + (math.inf if self.seconds is None else self.seconds)
        self._report(self.best, "start", changed=True)
        for text in dict.fromkeys(each.text for each in slices(Source(self.best), lines)):
            if len(text) < len(self.best) and self._judge([Source(text)])[0]:
                self._report(text, "slice")
                break
        for passes, limit in ((COARSE, math.inf), (PASSES, _POLISH_SECONDS)):
            left = deadline - time.monotonic()
            result = search(
                Source(self.best),
                self._judge,
                seconds=min(left, limit * _crowding()),
                on_progress=lambda best, _, name: self._report(best.text, name),
                passes=passes,
                language=PYTHON,
            )
            self._report(result.program.text, "diagnose")
        self.finished = time.monotonic() < deadline

    def _judge(self, candidates: Sequence[Source]) -> list[bool]:
        self.checks += len(candidates)
        return [self.fails(each.text) for each in candidates]

    def _report(self, text: str, doing: str, changed: bool = False) -> None:
        repro = self.finish(text) if changed or text != self.best else None
        self.best, lines = text, count_lines(text)
        self.channel.send(Shrinking(self.verdict, 0, 0, 0, self.checks, doing, repro, lines))

    def result(
        self, original: str, it: Identity, details: Details, repro: Printed, confirmed: bool
    ) -> Reduced:
        details = replace(details, checks=self.checks, finished=self.finished)
        conclusion = Conclusion(it, details, b"", repro, confirmed)
        lines = count_lines(original), count_lines(repro.source)
        return Reduced(details.outcome, it.spec, 0, conclusion, lines=lines)


def _crowding() -> float:
    return max(1, os.getloadavg()[0] / (os.cpu_count() or 1))


def count_lines(text: str) -> int:
    return len(text.strip().splitlines())


def headed(text: str, title: str = "") -> str:
    """With a docstring that says what it shows, and no more blank lines than are usual."""
    lines, first = text.split("\n"), next(iter(ast.parse(text).body), None)
    if first and ast.get_docstring(ast.Module([first], [])) is not None:
        del lines[first.lineno - 1 : first.end_lineno]
    body = "\n".join(lines).strip()
    tidy = re.sub(r"\n{4,}", "\n\n\n", body)
    body = tidy if ast.dump(ast.parse(tidy)) == ast.dump(ast.parse(body)) else body
    return f"{docstring(f'{HEADING}: {title}' if title else f'{HEADING}.')}\n\n{body}\n"


def _seeded(text: str) -> str:
    """Scripts are judged with fixed seeds, so one that draws and sets none gets them."""
    imports = [n for n in ast.parse(text).body if isinstance(n, ast.Import | ast.ImportFrom)]
    lines = text.split("\n")
    for module, call in (("torch", "manual_seed"), ("np", "random.seed"), ("random", "seed")):
        draws = _RANDOM.search(text) if module == "torch" else re.search(r"\brandom\.", text)
        for node in imports if draws and f"{module}.{call}(" not in text else ():
            if module in {(each.asname or each.name).partition(".")[0] for each in node.names}:
                following = [n for n in imports if n.lineno >= node.lineno]
                last = next(
                    a
                    for a, b in zip(following, [*following[1:], None], strict=True)
                    if b is None or "".join(lines[a.end_lineno : b.lineno - 1]).strip()
                )
                lines[(last.end_lineno or 1) - 1] += f"\n\n{module}.{call}(0)"
                break
    return "\n".join(lines)


def _with_settings(text: str, ask: Ask) -> str:
    """What `--target` has asked for, written into the script."""
    lines = [f"torch._inductor.config.{name} = {value}" for name, value in ask.settings.items()]
    lines = ["import torch._inductor.config", *lines] * bool(lines)
    if ask.backend:
        lines += [
            "import torch",
            "as_written = torch.compile",
            f"torch.compile = lambda *a, **k: as_written(*a, **k | dict(backend={ask.backend!r}))",
        ]
    return "\n".join([*lines, text])


def reduce_script(
    script: Script,
    first: Judged,
    ask: Ask,
    spec: Spec,
    seconds: float | None,
    bench: Bench,
    channel: Channel,
) -> Reduced:
    judged: dict[str, Judged] = {script.text: first}

    def ask_about(text: str, **how: Any) -> Judged:
        asked = replace(ask, warm=True, notes_files=True, **how)
        return scripts.judge(replace(script, text=text), asked, bench)

    def is_alike(other: Judged) -> bool:
        return other.outcome.is_bug and other.outcome.signature == first.outcome.signature

    def fails(text: str) -> bool:
        if script.has_twin and not replace(script, text=text).has_twin:
            return False  # nothing would tell a check that fails by itself from the bug
        judged[text] = found = ask_about(text, what=start.what, must_fail=bool(start.ending))
        is_harmless = is_within(found.footprint, allowed)
        return is_alike(found) and found.ending == start.ending and is_harmless

    text, start, met = script.text, first, spec.place
    if spec.on_gpu and is_alike(moved := ask_about(to_cpu(text))):
        text, start, first, spec = to_cpu(text), moved, moved, spec.on_the_host()
        judged[text] = moved
    if not first.ending:
        channel.send(Note("the script exits with 0, so it gets a check that fails"))
        printed = lambda text, twin: ask_about(text, printed_only=True, twin_only=twin).printed  # noqa: E731
        kind = first.outcome.difference.kind if first.outcome.difference else ""
        for checked in islice(with_a_check(text, kind, printed), 6):
            if (found := ask_about(checked, must_fail=True)).outcome.is_bug and found.ending:
                text, start, first = checked, found, found
                judged[text] = found
                break

    def finish(text: str) -> Printed:
        return Printed(headed(_seeded(_with_settings(text, ask)), title_of(judged[text].outcome)))

    allowed = ask_about(text).footprint
    shrinker = Shrinker(text, fails, first.outcome.verdict, channel, seconds, finish)
    shrinker.shrink(start.lines)
    best, last, repro = shrinker.best, judged[shrinker.best], finish(shrinker.best)
    reduced, details = replace(script, text=best), Details(last.outcome)
    if shrinker.finished:
        where = diagnosis.first_wrong_stage(
            reduced, last, lambda backend: is_alike(ask_about(best, backend=backend))
        )
        matters = (*about_the_place(met, spec), *diagnosis.what_matters(script.text, best, last))
        details = replace(details, where=where, what_matters=matters)
    status, output = run_afresh(repro, "", script.folder, bench)
    confirmed = (
        status < 0
        if last.ending == "death"
        else status != 0 and (last.ending in output or last.ending == "SystemExit")
    )
    details = replace(details, repro_output=output, environment=environment(spec, False))
    outcome, title = last.outcome, title_of(last.outcome)
    it = Identity(title, (), outcome.signature, outcome.verdict, str(spec.shortened()), title)
    return shrinker.result(script.text, it, details, repro, confirmed)


def title_of(outcome: Outcome) -> str:
    return re.sub(r" in line \d+| \(\S+ times what rounding allows\)", "", outcome.detail)[:160]
