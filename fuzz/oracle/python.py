"""Judges a Python program: all that its caller sees must be the same, but for rounding."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from types import CodeType
from typing import Any

import torch

from corpus.case import Case, Scenario
from corpus.errors import shortened, summary
from corpus.python.play import IDENTITIES, MISSING, Seen, by_name, compiled, first_difference, play
from corpus.python.watch import BrokenError, Refused, watched
from corpus.tensors import identical
from fuzz.oracle.attempt import Attempt
from fuzz.oracle.compare import compare
from fuzz.oracle.observations import OUTPUT, Name, Observations
from fuzz.oracle.replayed import Mode, Replayed, within
from fuzz.oracle.verdict import EAGER, ORACLE, TEXT, WRONG_PYTHON, Difference, Outcome, Signature
from fuzz.targets import Spec
from fuzz.targets.dynamo import HANDLERS
from fuzz.targets.target import Job

_NOT_TRACED = Outcome("unsupported", "Dynamo traced no part of the function")
UNCAUGHT = "@a tensor's error gets past its handler"
_MOST_CHARACTERS = 60
# Dynamo runs a tensor op on fake tensors and then in a graph, and no handler is around either.
_PAST_THE_HANDLER = re.compile(r"(get_fake_value|eval_with_key)")


def judge_python(text: str, spec: Spec, enter: Callable[[str], None]) -> Outcome:
    target, stages = spec.reading("python").target, set[str]()
    passed = None
    enter(EAGER)
    try:
        expected = play(code := compiled(text))
    except Exception as error:
        return Outcome("invalid", f"it fails without any compiler: {summary(error)}", EAGER)

    def entering(stage: str) -> None:
        stages.add(stage)
        enter(stage)

    blamable = replace(target, op_code=(HANDLERS,), frames=(*target.frames, "torch/_dynamo"))
    attempt = Attempt(Spec(blamable, spec.chosen), entering)
    with attempt.job(Case(torch.nn.Module(), ())) as job:
        try:
            actual = play(code, partial(_on_the_target, text, job, spec))
        except Exception as error:
            passed = _PAST_THE_HANDLER.search("".join(traceback.format_exception(error)))
            raise
    enter(ORACLE)
    outcome = attempt.failure or _compared(text, expected, actual, _Eager(code, spec))
    if outcome.is_bug:
        return _examined(outcome, text, passed[1] if passed else "")
    is_traced = "build" in stages or target.is_reference or not target.is_built_in
    return outcome if is_traced or not outcome.is_judged else _NOT_TRACED


def _on_the_target(text: str, job: Job, spec: Spec, function: Any) -> Callable[..., Any]:
    """It is compiled in its first call, whose arguments are the example inputs."""
    first: list[tuple[Any, ...]] = []
    module = torch.nn.Module()
    module.forward = function
    model = function if spec.target.is_built_in else module

    @cache
    def build() -> Callable[..., Any]:
        scenario = Scenario(lambda *_: {}, lambda: model, lambda _: first[0], True, text)
        return spec.target.compile(replace(job, case=Case(model, (first[0],), scenario=scenario)))

    def call(*args: Any) -> Any:
        first.append(args)
        run = build()
        job.enter("run")
        return run(*args)

    return call


def _compared(text: str, expected: Seen, actual: Seen, eager: _Eager) -> Outcome:
    if found := first_difference(expected, actual):
        path, due, given = (shortened(by_name(text, each), _MOST_CHARACTERS) for each in found)
        difference = Difference("value", OUTPUT, 0, due, given, label=path)
        detail = _worded(path, due, given)
        return Outcome("mismatch", detail, "run", WRONG_PYTHON, difference=difference)
    lines = expected.printed.splitlines()
    # A user's compiler may print too.
    said = [n for n in actual.printed.splitlines() if eager.target.is_built_in or n in lines]
    if said != lines:
        due, given = (shortened(repr(each), _MOST_CHARACTERS) for each in (lines, said))
        difference = Difference(TEXT, "printed", 0, due, given)
        return Outcome("mismatch", str(difference), "run", WRONG_PYTHON, difference=difference)
    tensors = _tensors(expected), _tensors(actual)
    if all(identical(each, tensors[1][name]) for name, each in tensors[0].items()):
        return Outcome("ok")
    outcome = compare(*tensors, eager)
    return replace(outcome, signature=WRONG_PYTHON) if outcome.is_bug else outcome


def _worded(path: str, due: str, given: str) -> str:
    place, _, aspect = path.rpartition(" ")
    if aspect == "is":
        due, given = ("a copy" if each == MISSING else f"{each} itself" for each in (due, given))
    elif aspect == "shares":
        due, given = ("its own" if each == place else f"that of {each}" for each in (due, given))
        place = f"the memory of {place}"
    return f"{place if aspect in IDENTITIES else path} is {given}, expected {due}"


def _tensors(seen: Seen) -> Observations:
    return {Name(OUTPUT, path): each for path, each in seen.facts.items() if torch.is_tensor(each)}


def _examined(outcome: Outcome, text: str, tensors_failed_in: str) -> Outcome:
    try:
        catches = watched(text)[1].caught
    except BrokenError as broken:
        if isinstance(broken.error, Refused) and broken.error.is_unfixed:
            return Outcome("unstable", f"Python does not fix its result: {broken.error}")
        return outcome
    if not (catches and tensors_failed_in):
        return outcome
    # Which op has raised which error is incidental.
    pinned = Signature("crash", outcome.stage, "Error", f"{UNCAUGHT} in {tensors_failed_in}")
    return replace(outcome, signature=pinned, raised_at=None)


@dataclass
class _Eager(Replayed):
    code: CodeType
    spec: Spec

    def _under(self, mode: Mode) -> Observations:
        with mode:
            return _tensors(play(self.code, partial(within, mode)))
