"""Blame inside PyTorch: a decomposition, a pass of Inductor's, or a lowering.

PyTorch asks its `CompilerBisector` before each of these whether to leave it out. We answer in its
place, by name: its own search counts calls, and keeps its state in files that workers would share.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any
from unittest.mock import patch

from fuzz.findings.details import Blame
from fuzz.oracle.verdict import WRONG_DTYPE, WRONG_SHAPE, Outcome
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import blame_function
from fuzz.workers.sandbox import Enter

_DECOMPOSITION, _LOWERING, _PASS = "decomposition", "lowerings", "pass"
_MOST_TRIES = 6


@dataclass(frozen=True)
class _Step:
    """Something that PyTorch can leave out, with the code behind it."""

    subsystem: str
    name: str
    blame: Blame | None


def decomposition(query: BlameQuery) -> Location | None:
    return query.in_a_fork(partial(_decomposition, query))


def inductor(query: BlameQuery) -> Location | None:
    return query.in_a_fork(partial(_inductor, query)) if query.outcome.difference else None


def _decomposition(query: BlameQuery, enter: Enter) -> Location | None:
    """Leaving one out also leaves out those that it calls, so the innermost is tried first."""
    steps = [each for each in _steps(query, enter) if each.subsystem == _DECOMPOSITION]
    for step in steps[::-1][:_MOST_TRIES]:
        if _passes_without(query, [step], enter):
            return _location(step)
    return None


def _inductor(query: BlameQuery, enter: Enter) -> Location | None:
    steps = _steps(query, enter)
    passes = [each for each in steps if each.subsystem == _PASS]
    if passes and _passes_without(query, passes, enter):
        while len(passes) > 1:
            halves = passes[: len(passes) // 2], passes[len(passes) // 2 :]
            passes = next((h for h in halves if _passes_without(query, h, enter)), [])
        return _location(passes[0]) if passes else None
    # To fall back to eager also goes round scheduling and code generation, so it clears nothing
    # of wrong values. But a dtype and a shape are settled by the lowering.
    if query.outcome.signature not in (WRONG_DTYPE, WRONG_SHAPE):
        return None
    lowerings = [each for each in steps if each.subsystem == _LOWERING][:_MOST_TRIES]
    cures = [each for each in lowerings if _passes_without(query, [each], enter)]
    return _location(cures[0]) if len(cures) == 1 else None


def _location(step: _Step) -> Location | None:
    return Location(step.blame, f"{step.blame.name}: {step.name}") if step.blame else None


def _steps(query: BlameQuery, enter: Enter) -> list[_Step]:
    outcome, steps = _run(query, (), enter)
    return steps if query.outcome.is_same_failure(outcome) else []


def _passes_without(query: BlameQuery, steps: Collection[_Step], enter: Enter) -> bool:
    return _run(query, steps, enter)[0].verdict == "ok"


def _run(
    query: BlameQuery, without: Collection[_Step], enter: Enter
) -> tuple[Outcome, list[_Step]]:
    from torch._inductor.compiler_bisector import CompilerBisector
    from torch._inductor.pattern_matcher import PatternEntry

    # One pass may run on both the joint and the final graph, and must be left out of both.
    steps: dict[tuple[str, str], _Step] = {}
    running, applied = [(_PASS, "")], dict[tuple[str, str], set[Blame | None]]()
    off = {(each.subsystem, each.name) for each in without}

    def is_off(backend: str, subsystem: str, info: Callable[[], str] | None = None) -> bool:
        name, describe = _asked_about(subsystem, info, sys._getframe(1))
        subsystem = _PASS if subsystem.endswith("_passes") else subsystem
        if (subsystem, name) not in steps and not without:
            steps[subsystem, name] = _Step(subsystem, name, describe())
        running[:] = [(subsystem, name)] if subsystem == _PASS else running
        return (subsystem, name) in off

    def noting(apply: Callable[..., None]) -> Callable[..., None]:
        def noted(entry: Any, *args: Any) -> None:
            applied.setdefault(running[0], set()).add(_pattern(entry))
            apply(entry, *args)

        return noted

    with ExitStack() as stack:
        stack.enter_context(
            patch.object(CompilerBisector, "disable_subsystem", staticmethod(is_off))
        )
        for kind in PatternEntry.__subclasses__():
            stack.enter_context(patch.object(kind, "apply", noting(kind.apply)))
        outcome = query.run(enter)
    for key in applied.keys() & steps.keys():
        if len(applied[key]) == 1 and not steps[key].blame:
            steps[key] = replace(steps[key], blame=applied[key].pop())
    return outcome, list(steps.values())


def _pattern(entry: Any) -> Blame | None:
    evidence = "it is the one pattern that matches in a pass without which the repro passes"
    if handler := getattr(entry, "handler", None):
        return blame_function(handler, evidence)
    name = getattr(entry, "pattern_name", None)
    return Blame("torch/_inductor/fx_passes", name, 0, evidence) if name else None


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
        function = frame.f_back and frame.f_back.f_locals.get("pass_fn")
        if getattr(function, "__name__", "apply") in ("apply", "<lambda>"):
            function = None  # a set of patterns, of which the one that matches is named
    return name, partial(blame_function, function, evidence)
