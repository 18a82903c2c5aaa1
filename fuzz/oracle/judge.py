"""Runs one case in eager and on a target, in this process, and gives the verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from corpus.aten.capture import capture
from corpus.case import Case
from corpus.device import CPU
from corpus.errors import InputError, InvalidProgramError
from corpus.other_values import with_other_values
from corpus.printer import to_case
from corpus.program import Program
from fuzz.oracle import gpu
from fuzz.oracle.calls import judge_calls
from fuzz.oracle.isolate import float64_part
from fuzz.oracle.passes import judge_pass
from fuzz.oracle.python import judge_python
from fuzz.oracle.scenario import judge_scenario
from fuzz.oracle.slopes import wrong_slope
from fuzz.oracle.verdict import EAGER, WRONG_VALUES, Outcome
from fuzz.targets import Spec


def judge_program(
    program: Program, spec: Spec, enter: Callable[[str], None] = lambda stage: None
) -> Outcome:
    return _watched(partial(_judge_program, program, spec), spec, enter)


def judge(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None = None
) -> Outcome:
    """`enter` hears of each stage as it begins, so that a watcher knows where a process died."""
    return _watched(lambda enter: _judge(case, spec, enter, program), spec, enter)


def _watched(
    check: Callable[[Callable[[str], None]], Outcome], spec: Spec, enter: Callable[[str], None]
) -> Outcome:
    enter(EAGER)
    return gpu.watched(check, enter) if spec.as_declared().on_gpu else check(enter)


def _judge_program(program: Program, spec: Spec, enter: Callable[[str], None]) -> Outcome:
    dialect, spec = program.dialect, spec.as_declared().reading(program.dialect.name)
    if spec.target.stands_in:  # it cannot be its own reference
        program = dialect.without_stand_in(program)
    is_here = spec.device == CPU or program.is_python
    try:
        case = dialect.to_case(program) if is_here else to_case(program, spec.device)
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER)
    return _judge(case, spec, enter, program)


def _judge(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
) -> Outcome:
    spec = spec.as_declared()
    if spec.target.without_pass:
        return judge_pass(case, spec, enter, partial(_against_eager, case, program=program))
    return _against_eager(case, spec, enter, program)


def _against_eager(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
) -> Outcome:
    if case.python:
        return judge_python(case.python, spec, enter)
    if case.scenario:
        outcome = judge_scenario(case, case.scenario, spec, enter)
        checks_eager = spec.target.is_reference and outcome.verdict == "ok"
        return (checks_eager and program and wrong_slope(program)) or outcome
    with torch.no_grad():
        outcome, doubts = judge_calls(case, spec, enter, program)
        if outcome.is_bug and case.onnx is not None and program is not None:
            from fuzz.oracle.witness import witnessed

            enter(EAGER)  # a witness that dies says nothing about the target
            as_run = with_other_values(program) if outcome.values else program
            return witnessed(outcome, as_run, as_witness, spec)
        if outcome.is_bug or not doubts or case.onnx is not None or spec.target.narrows:
            return outcome
        if program is None and case.device != CPU:  # only a case on the CPU can be captured
            return outcome
        try:
            part = float64_part(program or capture(case), doubts)
        except InputError:
            return outcome
        if part is None:
            return outcome
        alone, _ = judge_calls(to_case(part, case.device), spec, enter, part, other_values=False)
    if alone.signature != WRONG_VALUES:
        return outcome
    return replace(alone, detail=f"its float64 ops on their own, {alone.detail}", isolated=doubts)


def as_witness(program: Program, spec: Spec) -> Outcome:
    try:
        case = program.dialect.to_case(program)
    except InvalidProgramError as error:  # a witness that stands in as the reference may refuse
        return Outcome("invalid", str(error), EAGER)
    return judge_calls(case, spec, lambda stage: None, program, other_values=False)[0]
