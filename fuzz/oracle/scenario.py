"""Judges a case that has a scenario: it is played in eager and on the target, and compared."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import torch

from corpus.aten.play import in_eager, staged
from corpus.aten.tape import Tape
from corpus.case import Case, Scenario
from corpus.errors import InputError, InvalidProgramError, message_of
from corpus.leaves import leaves, tensor_leaves
from corpus.program.edit import prune
from fuzz.oracle import gpu, signature
from fuzz.oracle.compare import compare, is_number
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.observations import (
    BUFFER,
    ERROR,
    GRADIENT,
    INPUT,
    OUTPUT,
    VARIABLE,
    Name,
    Observations,
    as_value,
    on_the_host,
)
from fuzz.oracle.refusals import is_the_targets, outcome_of_error
from fuzz.oracle.verdict import EAGER, ORACLE, Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Job

_PLACES = (OUTPUT, INPUT, BUFFER, VARIABLE, ERROR, GRADIENT)
_NO_GRADIENT = "its outputs carry no gradient"


@torch.no_grad()
def observations(seen: dict[str, Any]) -> Observations:
    """A scenario's names start with their place. What a list or a dict holds gets its path too."""
    found: Observations = {}
    for key, value in seen.items():
        place = next((each for each in _PLACES if str(key).startswith(each)), OUTPUT)
        for path, leaf in leaves(value):
            leaf = as_value(leaf)
            found[Name(place, f"{key}{path}")] = leaf.detach() if torch.is_tensor(leaf) else leaf
    return found


def judge_scenario(
    case: Case, scenario: Scenario, spec: Spec, enter: Callable[[str], None]
) -> Outcome:
    trial = _Trial(case, scenario, spec, enter)
    try:
        enter(EAGER)
        expected = trial.in_eager(plainly=True)
        actual = trial.on_the_target()
        outcome = trial.judged(expected, actual)
        if outcome.is_bug and scenario.has_control_flow:
            # Eager's own `cond` refuses more than its definition does, and a repro runs that.
            enter(EAGER)
            outcome = trial.judged(trial.in_eager(plainly=False), actual)
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER)
    if outcome.is_bug and len(case.bindings) > 1 and spec.target.guards != "never":
        enter(ORACLE)
        with torch.no_grad():
            job = Job(replace(case, scenario=None), spec.options, lambda stage: None)
            if not export.admits(job, 1):
                return Outcome("unsupported", "torch.export's guards rule out its other sizes")
    return outcome


@dataclass
class _Trial:
    case: Case
    scenario: Scenario
    spec: Spec
    on_stage: Callable[[str], None]
    stage: str = ""
    results: list[Any] = field(default_factory=list)  # of eager's calls, None for one that raised

    def enter(self, stage: str) -> None:
        self.stage = stage
        self.on_stage(stage)

    def in_eager(self, *, plainly: bool) -> Observations:
        def watch(module: Callable[..., Any]) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                self.results.append(None)
                self.results[-1] = module(*args, **kwargs)
                return self.results[-1]

            return call

        if not plainly:
            self._forget_traces()
        self.results = []
        return on_the_host(self._seen(in_eager(self.scenario, watch, plainly=plainly)))

    def _forget_traces(self) -> None:
        """Eager's `cond` traces its bodies, and what it kept of earlier cases changes how."""
        if self.scenario.has_control_flow and "torch._dynamo" in sys.modules:
            torch.compiler.reset()

    def _seen(self, seen: dict[str, Any]) -> Observations:
        found, writes = observations(seen), self.spec.target.writes_inputs
        return {n: each for n, each in found.items() if writes or n.place not in (INPUT, BUFFER)}

    def on_the_target(self) -> Observations | Outcome:
        self._forget_traces()
        target, due = self.spec.target, iter(self.results)
        case = replace(self.case, module=self.scenario.new_module())

        def call(*args: Any, **kwargs: Any) -> Any:
            self.enter("run")
            expected = next(due, None)
            result = _shaped_like(expected, compiled(*args, **kwargs))
            if _carries(expected) and not _carries(result) and "gradients" not in target.features:
                raise NotImplementedError(_NO_GRADIENT)
            return result

        try:
            with staged(self.scenario), ExitStack() as stack:
                compiled = target.compile(Job(case, self.spec.options, self.enter, stack=stack))
                return on_the_host(self._seen(self.scenario.play(case.module, call)))
        except BaseException as error:
            if not is_the_targets(error):
                raise
            said = (f"{type(each).__name__} {message_of(each)}" for each in signature.causes(error))
            if case.dynamic_shapes is not None and any(map(export.violates_constraint, said)):
                return Outcome("unsupported", "torch.export would not leave a dynamic dim open")
            return outcome_of_error(error, self.stage, target)

    def judged(self, expected: Observations, actual: Observations | Outcome) -> Outcome:
        if isinstance(actual, Outcome):
            return actual
        self.enter(ORACLE)
        try:
            return compare(expected, actual, cache(self._envelope))
        except InputError as error:
            return Outcome("unstable", f"results differ, and cannot be judged: {error}")

    def _envelope(self) -> Envelope:
        """Over the joint graph of every call and backward pass."""
        tape = Tape(inside=False, follows_draws="seeded draws" in self.spec.target.features)

        def watch(module: Callable[..., Any]) -> Callable[..., Any]:
            return tape.within()(lambda *args, **kwargs: module(*args, **kwargs))

        rounding = GpuRounding.as_set() if self.spec.on_gpu else None
        with gpu.portable_kernels() if rounding else nullcontext():
            seen = self._seen(in_eager(self.scenario, watch, mode=tape))
        named = {n: tape.keep(v) for n, v in seen.items() if torch.is_tensor(v) or is_number(v)}
        program = prune(tape.program(list(named.values())))
        return Envelope(program, 0, named, tape.backward, rounding)


def _carries(result: Any) -> bool:
    return any(each.requires_grad for each in tensor_leaves(result))


def _shaped_like(expected: Any, result: Any) -> Any:
    """A compiler may give a list for one tensor, and arrays for tensors."""
    if not isinstance(expected, torch.Tensor | tuple | list):
        return result
    if not isinstance(result, tuple | list):
        return as_value(result)
    values = [as_value(each) for each in result]
    return values[0] if torch.is_tensor(expected) and len(values) == 1 else values
