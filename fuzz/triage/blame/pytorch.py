"""Blame inside PyTorch: a decomposition, a pass of Inductor's, or a lowering.

PyTorch asks its `CompilerBisector` before each of these whether to leave it out. We answer in its
place, by name: its own search counts calls, and keeps its state in files that workers would share.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any
from unittest.mock import patch

from fuzz.findings.details import Blame
from fuzz.oracle.verdict import WRONG_DTYPE, WRONG_SHAPE, Outcome
from fuzz.triage.blame.inquiry import Inquiry, Lead
from fuzz.triage.blame.source import blame_function, short_path
from fuzz.workers.sandbox import Enter

_DECOMPOSITION, _LOWERING, _PASS = "decomposition", "lowerings", "pass"
_MOST_TRIES = 6


@dataclass(frozen=True)
class _Step:
    """Something that PyTorch can leave out, with the code behind it."""

    subsystem: str
    name: str
    blame: Blame | None


def decomposition(inquiry: Inquiry) -> Lead | None:
    return inquiry.in_a_fork(partial(_decomposition, inquiry))


def inductor(inquiry: Inquiry) -> Lead | None:
    return inquiry.in_a_fork(partial(_inductor, inquiry))


def _decomposition(inquiry: Inquiry, enter: Enter) -> Lead | None:
    """Leaving one out also leaves out those that it calls, so the innermost is tried first."""
    steps = [each for each in _steps(inquiry, enter) if each.subsystem == _DECOMPOSITION]
    for step in steps[::-1][:_MOST_TRIES]:
        if _passes_without(inquiry, [step], enter):
            return _lead(step)
    return None


def _inductor(inquiry: Inquiry, enter: Enter) -> Lead | None:
    steps = _steps(inquiry, enter)
    passes = [each for each in steps if each.subsystem == _PASS]
    if passes and _passes_without(inquiry, passes, enter):
        while len(passes) > 1:
            halves = passes[: len(passes) // 2], passes[len(passes) // 2 :]
            passes = next((h for h in halves if _passes_without(inquiry, h, enter)), [])
        return _lead(passes[0]) if passes else None
    # To fall back to eager also goes round scheduling and code generation, so it clears nothing
    # of wrong values. But a dtype and a shape are settled by the lowering.
    if inquiry.outcome.signature not in (WRONG_DTYPE, WRONG_SHAPE):
        return None
    lowerings = [each for each in steps if each.subsystem == _LOWERING][:_MOST_TRIES]
    cures = [each for each in lowerings if _passes_without(inquiry, [each], enter)]
    return _lead(cures[0]) if len(cures) == 1 else None


def _lead(step: _Step) -> Lead | None:
    return Lead(step.blame, f"{step.blame.name}: {step.name}") if step.blame else None


def _steps(inquiry: Inquiry, enter: Enter) -> list[_Step]:
    outcome, steps = _run(inquiry, (), enter)
    return steps if inquiry.is_same(outcome) else []


def _passes_without(inquiry: Inquiry, steps: Collection[_Step], enter: Enter) -> bool:
    return _run(inquiry, steps, enter)[0].verdict == "ok"


def _run(inquiry: Inquiry, without: Collection[_Step], enter: Enter) -> tuple[Outcome, list[_Step]]:
    from torch._inductor.compiler_bisector import CompilerBisector

    # One pass may run on both the joint and the final graph, and must be left out of both.
    steps: dict[tuple[str, str], _Step] = {}
    off = {(each.subsystem, each.name) for each in without}

    def is_off(backend: str, subsystem: str, info: Callable[[], str] | None = None) -> bool:
        name, describe = _asked_about(subsystem, info, sys._getframe(1))
        subsystem = _PASS if subsystem.endswith("_passes") else subsystem
        if (subsystem, name) not in steps and not without:
            steps[subsystem, name] = _Step(subsystem, name, describe())
        return (subsystem, name) in off

    with patch.object(CompilerBisector, "disable_subsystem", staticmethod(is_off)):
        return inquiry.run(enter), list(steps.values())


def _asked_about(
    subsystem: str, info: Callable[[], str] | None, frame: FrameType
) -> tuple[str, Callable[[], Blame | None]]:
    """The question only holds a label. The function itself is among the asker's variables."""
    names, name = frame.f_locals, info() if info else subsystem
    function: Any = None
    if subsystem == _DECOMPOSITION and (op := names.get("op")):
        name, function = str(op), names.get("decomp_table", {}).get(op)
        evidence = f"the repro passes when {name} is not decomposed"
    elif subsystem == _LOWERING and (node := names.get("n")):
        from torch._inductor.lowering import lowerings

        name, function = str(node.target), lowerings.get(node.target)
        evidence = f"the repro passes when {name} falls back to eager"
    else:
        evidence = f"the repro passes when the pass {name} is skipped"
        applier = frame.f_back
        if applier and applier.f_back:
            function, user = applier.f_locals.get("pass_fn"), applier.f_back
            if getattr(function, "__name__", "apply") in ("apply", "<lambda>"):  # a set of patterns
                file = short_path(user.f_code.co_filename)
                return name, partial(Blame, file, name, user.f_lineno, evidence)
    return name, partial(blame_function, function, evidence)
