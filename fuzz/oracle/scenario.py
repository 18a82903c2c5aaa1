"""Observes a case that has a scenario: it is played in eager and on the target."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from corpus.aten.play import in_eager, staged
from corpus.case import SEED, Case, Scenario
from corpus.device import seed
from corpus.errors import InvalidProgramError, summary
from corpus.leaves import leaves, tensor_leaves
from corpus.other_values import change_values
from corpus.snapshot import Snapshot
from corpus.tensors import identical, is_plain
from fuzz.oracle.attempt import Attempt
from fuzz.oracle.compare import compare, judge_failure
from fuzz.oracle.layout import layouts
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
    comparable,
    on_the_host,
    printed,
)
from fuzz.oracle.printed import listening
from fuzz.oracle.replayed import Mode, Replayed, within
from fuzz.oracle.signature import acceptance
from fuzz.oracle.verdict import EAGER, LATER, ORACLE, Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Job

OTHER_VALUES = "output on other values"  # the name for the result of one call more
_PLACES = (OUTPUT, INPUT, BUFFER, VARIABLE, ERROR, GRADIENT)
_NO_GRADIENT = "its outputs carry no gradient"


@torch.no_grad()
def observations(seen: dict[str, Any]) -> Observations:
    """A scenario's names start with their place. What a list or a dict holds gets its path too."""
    found: Observations = {}
    for key, value in seen.items():
        place = next((each for each in _PLACES if str(key).startswith(each)), OUTPUT)
        for path, leaf in leaves(value):
            leaf = comparable(leaf)
            found[Name(place, f"{key}{path}")] = leaf.detach() if torch.is_tensor(leaf) else leaf
    return found


def judge_scenario(
    case: Case, scenario: Scenario, spec: Spec, enter: Callable[[str], None]
) -> Outcome:
    play, attempt = _Play(scenario, spec), Attempt(spec, enter)

    def judged(expected: Observations) -> Outcome:
        enter(ORACLE)
        if play.rejection and attempt.failure and attempt.failure.is_bug:
            return Outcome("ok")  # it may reject them while it compiles
        if failure := attempt.failure:
            is_late = play.has_called_again
            failure = judge_failure(failure, expected, play) if failure.stage == "run" else failure
            return replace(failure, values=LATER if is_late else "")
        outcome = compare(expected, actual, play)
        if play.rejection and outcome.difference and outcome.difference.place == ERROR:
            detail = f"gives a result where eager raises {summary(play.rejection)}"
            return replace(outcome, detail=detail, signature=acceptance(play.rejection))
        is_late = bool(outcome.difference and outcome.difference.label.startswith(OTHER_VALUES))
        return replace(outcome, values=LATER if is_late else "")

    try:
        enter(EAGER)
        expected = play.in_eager(plainly=True)
        actual = play.on_the_target(case, attempt)
        if attempt.is_ruled_out:
            return Outcome("unsupported", "torch.export would not leave a dynamic dim open")
        outcome = judged(expected)
        if outcome.is_bug and scenario.has_control_flow:
            # Eager's own `cond` refuses more than its definition does, and a repro runs that.
            enter(EAGER)
            outcome = judged(play.in_eager(plainly=False))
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
class _Play(Replayed):
    scenario: Scenario
    spec: Spec
    results: list[Any] = field(default_factory=list)  # of eager's calls, None for one that raised
    rejection: Exception | None = None  # what the first of them raised
    calls_again: bool | None = None  # with other values. Eager's first play decides
    has_called_again: bool = False  # the target's play has got that far

    @property
    def _draws_as_eager(self) -> bool:
        """Only a scenario that seeds asks a target for eager's random numbers."""
        return super()._draws_as_eager and "manual_seed" in self.scenario.source

    def _play(self, model: torch.nn.Module, compiled: Callable[..., Any]) -> dict[str, Any]:
        """A scenario that makes one plain call gets a second, with other values."""
        calls: list[Any] = []

        def noted(*args: Any, **kwargs: Any) -> Any:
            calls.append(_circumstances(args, kwargs))
            return compiled(*args, **kwargs)

        is_first = self.calls_again is None
        snapshot = Snapshot(model) if is_first else None
        seen = dict(self.scenario.play(model, noted if is_first else compiled))
        is_plain_call = snapshot and len(calls) == 1 and snapshot.is_intact()
        if self.calls_again or (is_plain_call and not self.rejection):
            seed(self.scenario.device, SEED)
            with suppress(Exception) if is_first else nullcontext():
                change_values(tensor_leaves(inputs := self.scenario.new_inputs(0)))
                if self.calls_again or calls == [_circumstances(inputs, {})]:
                    self.has_called_again = True
                    with _disable_current_modes():
                        first = {k: v.detach().clone() for k, v in seen.items() if _is_plain(v)}
                    seen[OTHER_VALUES] = tensor_leaves(compiled(*inputs))
                    # A repro would not make this call, so it may not spoil what came before.
                    with _disable_current_modes():
                        seen |= {k: v for k, v in first.items() if not identical(v, seen[k])}
        self.calls_again = OTHER_VALUES in seen
        return seen

    def _observe(self, play: Callable[[], dict[str, Any]], mode: Any = None) -> Observations:
        with listening() as said:
            found = observations(play())
        # What a call was given, or a model holds, may overlap its results. Gradients are apart.
        held = {n: v for n, v in found.items() if n.place in (OUTPUT, INPUT, BUFFER)}
        held = {n: v for n, v in held.items() if not n.label.startswith(OTHER_VALUES)}
        if not self.target.writes_inputs:
            found = {n: each for n, each in found.items() if n.place not in (INPUT, BUFFER)}
        return found | layouts(held, mode) | printed(said.text)

    def in_eager(self, *, plainly: bool) -> Observations:
        def watch(module: Callable[..., Any]) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                self.results.append(None)
                try:
                    self.results[-1] = module(*args, **kwargs)
                except Exception as error:
                    self.rejection = error if len(self.results) == 1 else self.rejection
                    raise
                return self.results[-1]

            return call

        if not plainly:
            self._forget_traces()
        self.results, whole = [], replace(self.scenario, play=self._play)
        return on_the_host(self._observe(lambda: in_eager(whole, watch, plainly=plainly)))

    def _forget_traces(self) -> None:
        """Eager's `cond` traces its bodies, and what it kept of earlier cases changes how."""
        if self.scenario.has_control_flow and "torch._dynamo" in sys.modules:
            torch.compiler.reset()

    def on_the_target(self, case: Case, attempt: Attempt) -> Observations:
        self._forget_traces()
        target, due, self.has_called_again = self.target, iter(self.results), False
        case = replace(case, module=self.scenario.new_module())

        def call(*args: Any, **kwargs: Any) -> Any:
            attempt.enter("run")
            expected = next(due, None)
            result = _shaped_like(expected, compiled(*args, **kwargs))
            if _carries(expected) and not _carries(result) and "gradients" not in target.features:
                raise NotImplementedError(_NO_GRADIENT)
            return result

        with staged(self.scenario), attempt.job(case) as job:
            compiled = target.compile(job)
            return on_the_host(self._observe(lambda: self._play(case.module, call)))
        return {}

    def _under(self, mode: Mode) -> Observations:
        whole = replace(self.scenario, play=self._play)
        return self._observe(lambda: in_eager(whole, partial(within, mode), mode=mode), mode)


def _circumstances(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """All of a call but its tensors' values. If any of it changes, a compiler may compile again."""
    kinds = [
        (path, (v.shape, v.dtype, v.requires_grad) if torch.is_tensor(v) else repr(v))
        for path, v in leaves((tuple(args), kwargs))
    ]
    casts = [torch.is_autocast_enabled(device) for device in ("cpu", "cuda")]
    return kinds, casts, torch.is_grad_enabled(), torch.get_default_dtype()


def _is_plain(value: Any) -> bool:
    return torch.is_tensor(value) and is_plain(value) and value.is_cpu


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
