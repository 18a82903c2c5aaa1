"""`fuzz reduce` for a sent script whose failure no graph holds."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from corpus.intake.cuda import to_cpu
from corpus.program import Printed
from fuzz.confinement.footprint import is_within
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome
from fuzz.scripts import diagnosis
from fuzz.scripts.asking import Ask, Judged
from fuzz.scripts.script import Script
from fuzz.scripts.witness import with_a_check
from fuzz.targets import Spec
from fuzz.tasks import script as scripts
from fuzz.tasks.progress import report_source, triage_source
from fuzz.tasks.requests import Note, Reduced
from fuzz.triage.confirm import run_afresh
from fuzz.triage.environment import about_the_place
from fuzz.triage.source import SourceSubject, headed, title_of
from fuzz.workers.serve import Channel

_RANDOM = re.compile(r"\brand|\bnn\.[A-Z]|normal|uniform|[dD]ropout|bernoulli|Config\(|run_repro")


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
    lines = ["import torch._inductor.config", *lines] if lines else []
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
    executor: Executor,
    channel: Channel,
) -> Reduced:
    judged: dict[str, Judged] = {script.text: first}

    def ask_about(text: str, **how: Any) -> Judged:
        asked = replace(ask, warm=True, notes_files=True, **how)
        return scripts.judge(replace(script, text=text), asked, executor)

    def is_alike(other: Judged) -> bool:
        return first.outcome.is_same_failure(other.outcome)

    def failure(text: str) -> Outcome | None:
        if script.has_twin and not replace(script, text=text).has_twin:
            return None  # nothing would tell a check that fails by itself from the bug
        judged[text] = found = ask_about(text, what=start.what, must_fail=bool(start.ending))
        is_harmless = is_within(found.footprint, allowed)
        is_same = is_alike(found) and found.ending == start.ending
        return found.outcome if is_same and is_harmless else None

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

    def repro(text: str, outcome: Outcome) -> Printed:
        return Printed(headed(_seeded(_with_settings(text, ask)), title_of(outcome)))

    def where(text: str) -> str:
        fails_with = lambda backend: is_alike(ask_about(text, backend=backend))  # noqa: E731
        return diagnosis.first_wrong_stage(replace(script, text=text), judged[text], fails_with)

    def what_matters(text: str) -> list[str]:
        return [
            *about_the_place(met, spec),
            *diagnosis.what_matters(script.text, text, judged[text]),
        ]

    def run_repro(it: SourceSubject) -> tuple[bool, str]:
        (status, output), ending = run_afresh(it.repro, "", script.folder, executor), start.ending
        is_shown = status != 0 and (ending in output or ending == "SystemExit")
        return status < 0 if ending == "death" else is_shown, output

    allowed, report = ask_about(text).footprint, partial(report_source, channel)
    steps = failure, repro, report, run_repro, where, what_matters
    return triage_source(
        SourceSubject(text, first.outcome, spec, *steps, start.lines), script.text, executor
    )
