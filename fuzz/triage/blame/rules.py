"""Blame inside a user's pass: the rule that fired.

A wrong rule mostly lacks a condition, so programs that pass run its lines too. What tells it from
the other rules is that programs which the pass leaves alone do not.
"""

from __future__ import annotations

import sys
import traceback
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import groupby, takewhile
from types import FrameType
from typing import Any

from corpus.program import Call, Program, Ref
from corpus.program.edit import fresh_names, without
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Outcome
from fuzz.targets.passes import changes
from fuzz.triage.blame import contrast
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import blame_line, is_users, text_of
from fuzz.workers.sandbox import Enter

_MOST_STEPS, _CONTEXT = 20_000, 3
_is_users = cache(is_users)
Line = tuple[str, int]


@dataclass(frozen=True)
class _Step:
    frame: FrameType
    line: Line


@dataclass
class _Trace:
    steps: list[_Step] = field(default_factory=list)
    # For each line that changed the graph: how many steps were taken, and the callers first.
    edits: list[tuple[int, list[_Step]]] = field(default_factory=list)


def blame(query: BlameQuery) -> Location | None:
    if query.outcome.stage == changes.STAGE:
        return contrast.by_contrast(query, is_users)
    return query.in_a_fork(partial(_rule, query))


def _rule(query: BlameQuery, enter: Enter) -> Location | None:
    effort.set(Effort.QUICK)
    idle: set[Line] = set()
    for program in _near(query):
        outcome, trace = _traced(query, program, enter, watches=False)
        idle.update(step.line for step in trace.steps if outcome.is_unchanged)
    outcome, trace = _traced(query, query.program, enter, watches=True)
    if not query.outcome.is_same_failure(outcome) or not (found := _firing(trace, idle)):
        return None
    at, last, callee = found
    blame = blame_line(*at, "the rule there changes the graph")
    text = [text_of(last[0], last[1] - back) for back in range(_CONTEXT)]
    by_code = f"{blame.name}: {zlib.crc32(ascii((text, callee)).encode()):08x}"
    by_ops = f"{blame.name}: {'+'.join(outcome.touched or ())}"
    return Location(blame, by_code, decisive=True, rules=(by_code, by_ops))


def _near(query: BlameQuery) -> Iterator[Program]:
    yield from query.neighbours
    yield from filter(None, (without(query.program, {call.name}) for call in query.program.ops))
    yield from contrast.controls(query.program, plain=False)
    yield _parted(query.program)


def _parted(program: Program) -> Program:
    """With a copy after each op: the pass walks the same pairs of nodes, and matches none."""
    op = f"onnx.Identity.{program.opset}" if program.is_onnx else "aten.clone.default"
    read = {ref for call in program.calls for ref in call.refs()} | {*program.outputs}
    several = {ref.name for ref in read if ref != Ref(ref.name)}
    names, calls = fresh_names(program, "copied"), []
    for call in program.calls:
        if call in program.ops and Ref(call.name) in read and call.name not in several:
            calls.append(replace(call, name=next(names)))
            call = Call(call.name, op, (Ref(calls[-1].name),))
        calls.append(call)
    return replace(program, calls=tuple(calls))


def _firing(trace: _Trace, idle: set[Line]) -> tuple[Line, Line, str] | None:
    """Where the rule changes the graph, its last line, and the function that it calls there."""
    for taken, stack in trace.edits:
        for depth, step in enumerate(stack):
            if step.line not in idle:
                later = (each.line for each in trace.steps[taken:] if each.frame is step.frame)
                lines = [step.line, *takewhile(lambda line: bool(idle) and line not in idle, later)]
                callee = "".join(each.frame.f_code.co_name for each in stack[depth + 1 :][:1])
                return step.line, max(lines), callee
    # It builds a new graph, so the rule is the longest stretch that only this program runs.
    frames = dict.fromkeys(step.frame for step in trace.steps)
    by_frame = ([step.line for step in trace.steps if step.frame is each] for each in frames)
    stretches = [
        {*run}
        for lines in by_frame
        for is_idle, run in groupby(lines, idle.__contains__)
        if not is_idle
    ]
    stretches.sort(key=len)
    last = max(stretches[-1]) if stretches else None
    return (last, last, "") if last else None


def _traced(
    query: BlameQuery, program: Program, enter: Enter, watches: bool
) -> tuple[Outcome, _Trace]:
    trace, seen, stack = _Trace(), [None], list[_Step]()
    outside = {frame for frame, _ in traceback.walk_stack(None)}

    def on_step(frame: FrameType, event: str, argument: Any) -> Any:
        if not _is_users(frame.f_code.co_filename) or len(trace.steps) > _MOST_STEPS:
            return None
        if watches and (noted := changes.noted.get()):
            with suppress(Exception):  # in the middle of an edit, the graph may make no sense
                seen.append(noted.look())  # type: ignore[arg-type]
                if seen.pop(0) not in (None, seen[-1]):
                    trace.edits.append((len(trace.steps), [*stack]))
            callers = [
                each
                for each in traceback.walk_stack(frame)
                if each[0] not in outside and _is_users(each[0].f_code.co_filename)
            ]
            stack[:] = [
                _Step(each, (each.f_code.co_filename, line)) for each, line in callers[::-1]
            ]
        if event == "line":
            trace.steps.append(_Step(frame, (frame.f_code.co_filename, frame.f_lineno)))
        return on_step

    def on_stage(stage: str) -> None:
        sys.settrace(on_step if stage == changes.STAGE and not trace.edits else None)
        seen[:] = [None]
        enter(stage)

    try:
        return judge_program(program, query.spec, on_stage), trace
    finally:
        sys.settrace(None)
