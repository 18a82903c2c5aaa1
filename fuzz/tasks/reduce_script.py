"""`fuzz reduce` for a sent script whose failure no graph holds."""

from __future__ import annotations

import ast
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
from fuzz.scripts.edits import at_the_top, seeded, with_arguments, without_telemetry
from fuzz.scripts.endings import OWN_CHECK
from fuzz.scripts.neighbours import with_neighbours_inside
from fuzz.scripts.script import Script
from fuzz.scripts.witness import with_a_check
from fuzz.targets import Spec, triton
from fuzz.tasks import script as scripts
from fuzz.tasks.progress import report_source, triage_source
from fuzz.tasks.requests import Note, Reduced
from fuzz.triage.confirm import run_afresh
from fuzz.triage.environment import about_the_place
from fuzz.triage.source import SourceSubject, headed, title_of
from fuzz.workers.serve import Channel


def _with_settings(text: str, ask: Ask) -> str:
    """What `--target` has asked for, written into the script."""
    settings = ask.settings | triton.settings(ask.triton)
    lines = [f"torch._inductor.config.{name} = {value}" for name, value in settings.items()]
    lines = ["import torch._inductor.config", *lines] if lines else []
    if ask.backend:
        lines += [
            "import torch",
            "as_written = torch.compile",
            f"torch.compile = lambda *a, **k: as_written(*a, **k | dict(backend={ask.backend!r}))",
        ]
    return at_the_top(text, lines)


def _backends(text: str) -> list[str]:
    """The code of what the script names as a backend."""
    nodes = list(ast.walk(ast.parse(text)))
    given = [
        each.value for each in nodes if isinstance(each, ast.keyword) and each.arg == "backend"
    ]
    names = {each.id for value in given for each in ast.walk(value) if isinstance(each, ast.Name)}
    defined = [each for each in nodes if isinstance(each, ast.FunctionDef) and each.name in names]
    return [ast.unparse(each) for each in (*given, *defined)]


def reduce_script(
    script: Script,
    first: Judged,
    ask: Ask,
    spec: Spec,
    executor: Executor,
    channel: Channel,
    keeps_calls: bool = False,
) -> Reduced:
    judged: dict[str, Judged] = {}

    def ask_about(text: str, **how: Any) -> Judged:
        asked = replace(ask, warm=True, notes_files=True, **how)
        return scripts.judge(Script(text, script.path), asked, executor)

    def is_alike(other: Judged) -> bool:
        return first.outcome.is_same_failure(other.outcome)

    def failure(text: str) -> Outcome | None:
        judged[text] = found = ask_about(text, what=start.what, must_fail=bool(start.ending))
        is_harmless = is_within(found.footprint, allowed)
        # On another backend it would be another bug. Without its compiler, it would be none.
        is_same = is_alike(found) and (found.ending, found.target) == (start.ending, start.target)
        is_same &= found.outcome.stage != OWN_CHECK or {*found.unreplaced} >= {*start.unreplaced}
        if is_same and start.target == "dynamo:own" and _backends(text) != _backends(last[0]):
            # The twin never runs it, so an edit there could plant any fault.
            is_same = title_of(found.outcome) == title_of(judged[last[0]].outcome)
        last[:] = [text] if is_same and is_harmless else last
        is_same &= start.is_silent or not found.is_silent
        return found.outcome if is_same and is_harmless else None

    text, met = with_arguments(script.text, script.arguments), spec.place
    if (whole := with_neighbours_inside(text, script.folder)) != text:
        if is_alike(ask_about(whole)):
            text = whole
        else:
            channel.send(Note("the repro still needs the modules that lie beside the script"))
    if spec.on_gpu and is_alike(ask_about(to_cpu(text))):
        text, spec = to_cpu(text), spec.on_the_host()
    if ask.triton and is_alike(ask_about(text, triton={})):
        ask, spec = replace(ask, triton={}), spec.on_the_host()
    start = (
        again if is_alike(again := ask_about(text)) else replace(first, footprint=again.footprint)
    )
    if not start.ending or start.is_silent:
        channel.send(Note("the script does not say that it fails, so it gets a check that does"))
        printed = lambda text, twin: ask_about(text, printed_only=True, twin_only=twin).printed  # noqa: E731
        kind = first.outcome.difference.kind if first.outcome.difference else ""
        for checked in islice(with_a_check(text, kind, printed), 7):
            found = ask_about(checked, must_fail=True)
            if found.outcome.is_bug and found.ending and not found.is_silent:
                text, start, first = checked, found, found
                break
    judged[text], last = start, [text]

    def repro(text: str, outcome: Outcome) -> Printed:
        bare = without_telemetry(seeded(_with_settings(text, ask)))
        titled, most = headed(bare, title_of(outcome)), script.text.rstrip().count("\n") + 1
        is_longer = titled.count("\n") > most >= bare.count("\n")
        return Printed(spec.with_stand_in(bare if is_longer else titled))

    def where(text: str) -> str:
        if ask.triton:
            return triton.COMPONENT
        fails_with = lambda backend: is_alike(ask_about(text, backend=backend))  # noqa: E731
        return diagnosis.first_wrong_stage(replace(script, text=text), judged[text], fails_with)

    def passes(text: str) -> bool:
        return (found := ask_about(text)).outcome.verdict == "ok" and found.target == start.target

    def what_matters(text: str) -> list[str]:
        return [
            *about_the_place(met, spec),
            *diagnosis.what_matters(script.text, text, judged[text], passes),
        ]

    def run_repro(it: SourceSubject) -> tuple[bool, str]:
        (status, output), ending = run_afresh(it.repro, "", script.folder, executor), start.ending
        is_shown = status != 0 and (ending in output or ending == "SystemExit")
        return status < 0 if ending == "death" else is_shown, output

    allowed, report = start.footprint, partial(report_source, channel)
    steps = failure, repro, report, run_repro, where, what_matters
    return triage_source(
        SourceSubject(text, first.outcome, spec, *steps, start.lines, keeps_calls),
        script.text,
        executor,
    )
