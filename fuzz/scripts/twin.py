"""A script's twin as the judge's reference. Each run of it has a sandbox of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import torch

from corpus.aten.tape import Tape
from corpus.errors import InputError, summary
from corpus.program import codec
from corpus.program.edit import merge
from fuzz import targets
from fuzz.host import gpus
from fuzz.oracle import gpu
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.executor import Executor
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.layout import Promises
from fuzz.oracle.observations import OUTPUT, Name, Observations
from fuzz.oracle.shake import Shake
from fuzz.scripts.recorder import Event, Record, RunOptions
from fuzz.scripts.run import run_script
from fuzz.scripts.script import Script
from fuzz.targets.target import Target
from fuzz.workers.sandbox import Death, Enter

T = TypeVar("T")
FEW_CALLS = 8


@dataclass(frozen=True)
class Twin:
    script: Script
    executor: Executor
    record: Record
    follows_draws: bool
    has_kinks: bool  # false for a sender who checks a gradient at a kink, and means that very value
    other: Sequence[Event] = ()  # a run whose results it takes, up to the event `since`
    since: int = 0

    @property
    def target(self) -> Target:
        events = self.record.events
        target = targets.parse((events and events[-1].target) or "inductor").target
        # What a compiler documents is no answer to a sender whose own check fails.
        return target if self.has_kinks else replace(target, narrows=False, saturates=False)

    def _options(self, mode: Tape | Shake | Promises, last: int) -> RunOptions:
        options = RunOptions(True, mode=mode, last=last)
        return replace(options, other=self.other, takes_values=True, since=self.since)

    @property
    def is_cheap(self) -> bool:
        return len(self.record.events) <= FEW_CALLS

    def with_envelope(self, names: Sequence[Name], work: Callable[[Envelope], T]) -> T:
        return self._in_a_sandbox(lambda enter: work(self._envelope(names, enter)))

    def rerun(self, mode: Shake | Promises) -> Observations:
        def run(enter: Enter) -> tuple[Observations, bool]:
            options = self._options(mode, len(self.record.events) - 1)
            events = run_script(self.script, options, enter).record.events
            return {n: each for event in events for n, each in event.seen.items()}, mode.is_open

        if any(event.model for event in self.record.events):
            raise InputError("ONNX's evaluator cannot be run under a mode")
        seen, mode.is_open = self._in_a_sandbox(run)
        return seen

    def _in_a_sandbox(self, work: Callable[[Enter], Any]) -> Any:
        folder, seconds = self.script.folder, self.executor.patience
        result = self.executor.run_confined(partial(_or_the_reason, work), folder, seconds)
        if isinstance(result, Death):
            raise InputError(f"the oracle ended in {result.cause}")
        if isinstance(result, str):
            raise InputError(result)
        return result

    def _envelope(self, names: Sequence[Name], enter: Enter) -> Envelope:
        events = self.record.events
        if any(events[name.call].model for name in names):
            return _of_models({name.call: events[name.call].model for name in names})
        tape = Tape(inside=False, follows_draws=self.follows_draws)
        options = replace(self._options(tape, max(name.call for name in names)), taped=names)
        with gpu.portable_kernels() if gpus.is_gpus_worker() else nullcontext():
            recorder = run_script(self.script, options, enter)
        torch.set_default_device(None)  # whatever the script has left it at
        # A test runner takes the stop after the last call for a failure of the test.
        if (failure := recorder.record.failure) and not recorder.refs.keys() >= set(names):
            raise InputError(f"its ops cannot be recorded ({failure.detail})")
        rounding = GpuRounding.as_set() if tape.saw_a_gpu else None
        backward = tape.backward if self.has_kinks else ()
        return Envelope(tape.program([]), 0, recorder.refs, backward, rounding)


def _or_the_reason(work: Callable[[Enter], Any], enter: Enter) -> Any:
    try:
        return work(enter)
    except InputError as error:
        return str(error)
    except (RuntimeError, LookupError, TypeError) as error:  # a script can call any op in any way
        return summary(error)


def _of_models(stored: Mapping[int, bytes]) -> Envelope:
    programs = {call: codec.loads(each) for call, each in stored.items()}
    names = [
        Name(OUTPUT, str(at), c) for c, each in programs.items() for at in range(len(each.outputs))
    ]
    whole = merge(list(programs.values()))
    return Envelope(whole, 0, dict(zip(names, whole.outputs, strict=True)))
