"""Where a worker checks programs: its sandboxes, with a time and a memory limit for each check."""

from __future__ import annotations

import gc
import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch

from corpus.errors import InputError, summary
from corpus.printer import to_case
from corpus.program import Call, Input, Program, Ref, codec
from fuzz import targets
from fuzz.confinement.footprint import Touch
from fuzz.confinement.run import confined
from fuzz.host import gpus
from fuzz.oracle import gpu, signature
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.judge import judge, judge_program
from fuzz.oracle.passes import unless_the_engines, without_pass
from fuzz.oracle.refusals import require_space
from fuzz.oracle.verdict import EAGER, ORACLE, Outcome, Signature
from fuzz.targets import Spec, patches, triton
from fuzz.workers.sandbox import Death, Enter, Hooks, Limits, Sandbox, Work
from reducer import survey

_INHERIT_ELEMENTS = 4_000_000
_LEAST_SECONDS, _PATIENCE, _COLD_PATIENCE = 2.0, 12, 3
_MOST_SIZE = 8
_JUDGING_SHARE, _MOST_JUDGED_SIZE = 0.25, 32
_SETTLING_SECONDS = 180.0
_TOO_DEAR = Signature("timeout", ORACLE)
_SAMPLE_BYTES = 1 << 30  # what the samples of a sweep may add to a sandbox
_CUDA_BYTES = 4 << 30  # of the host's memory, for CUDA's libraries and kernels as they are loaded


class OutOfTime(BaseException):
    """The deadline has passed. No handler of a compiler's errors may catch it."""


class Executor:
    def __init__(self, heartbeat: Callable[[], None], private_fds: tuple[int, ...] = ()) -> None:
        self.limits = Limits()
        self.deadline, self._say_alive, heartbeat = math.inf, heartbeat, self.heartbeat
        self.last_seconds = 0.0
        self._has_gpu = gpus.is_gpus_worker()
        if self._has_gpu:  # the reducer runs in this process, which must leave the driver alone
            survey.plays_scenarios = False
            patches.keep_tracing_off_the_driver()
        hooks = Hooks(self._take_the_gpu, gpu.keep_to_the_budget, gpu.fault)
        self._new_sandbox = partial(
            Sandbox, heartbeat, private_fds, hooks if self._has_gpu else None
        )
        self._sandboxes = [self._new_sandbox()]
        self._once = self._new_sandbox()  # so that the others stay warm
        self._beside = Sandbox(heartbeat, private_fds)
        self._loaded: dict[str, Spec] = {}
        self._warm: set[str] = set()
        self._used, self._files = False, 0
        self._times: dict[str, deque[float]] = defaultdict(partial(deque, maxlen=100))

    def heartbeat(self) -> None:
        """Whatever waits calls this, so that is where the deadline holds."""
        self._say_alive()
        if time.monotonic() > self.deadline:
            raise OutOfTime

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Leave the block, without an error, at that time or at the deadline that holds already."""
        before, self.deadline = self.deadline, min(self.deadline, deadline)
        try:
            yield
        except OutOfTime:
            self.reset()
        finally:
            self.deadline = before

    @property
    def patience(self) -> float:
        """Seconds for work that may have to import a compiler, or build its caches."""
        return self.limits.seconds + _SETTLING_SECONDS

    def load(self, spec: Spec) -> None:
        """Import a target's compiler here, so that every later fork has it."""
        if spec.on_gpu:
            gpus.require_own_worker()
        if (name := spec.target.name + triton.TRITON * spec.is_interpreted) not in self._loaded:
            spec.require_installed()
            if not self._has_gpu:
                _import(spec)
            self._loaded[name] = spec
            self.reset()
            self._used = False

    def _take_the_gpu(self) -> None:
        """In a new sandbox. A compiler looks for the GPU as it is imported, so that comes after."""
        gpus.reveal()
        for spec in self._loaded.values():
            _import(spec)

    def _wait(
        self, sandbox: Sandbox, seconds: float, stages: Mapping[str, float] | None, caches: int = 0
    ) -> Any:
        if not self._has_gpu:
            return sandbox.wait(seconds, self.limits.memory, stages, caches=caches)
        stages, memory = {"": self.patience, **(stages or {})}, self.limits.memory + _CUDA_BYTES
        return sandbox.wait(seconds, memory, stages, caches=_CUDA_BYTES)

    def reset(self) -> None:
        """Start the next check from a state that no earlier one can have spoiled."""
        for sandbox in self._sandboxes:
            sandbox.stop()

    def run(
        self,
        work: Work,
        seconds: float,
        stages: Mapping[str, float] | None = None,
        first: Callable[[], None] = lambda: None,
    ) -> Any:
        """Any work in a new fork. Gives its result or a `Death`."""
        if self._has_gpu:
            self._sandboxes[0].stop()  # the GPU's memory is for one at a time
        self._once.start(work, inherit=True, first=first)
        try:
            return self._wait(self._once, seconds, stages)
        finally:
            self._once.stop()

    def run_all(
        self, works: Sequence[Work], seconds: float, stages: Mapping[str, float]
    ) -> list[Any]:
        """Each in a new fork, side by side."""
        if self._has_gpu:
            return [self.run(work, seconds, stages) for work in works]
        sandboxes = [self._new_sandbox() for _ in works]
        try:
            for sandbox, work in zip(sandboxes, works, strict=True):
                sandbox.start(work, inherit=True)
            return [self._wait(sandbox, seconds, stages) for sandbox in sandboxes]
        finally:
            for sandbox in sandboxes:
                sandbox.stop()

    def run_confined(
        self,
        work: Work,
        folder: Path | None,
        seconds: float,
        stages: Mapping[str, float] | None = None,
        *,
        writable: Sequence[Path] = (),
        footprint: set[Touch] | None = None,
    ) -> Any:
        """The same for work that runs a user's file, in its scratch folder if it has one.

        What it deletes, writes and starts is added to `footprint`.
        """
        with confined(folder, enforced=self.limits.confined, writable=writable) as run:
            first = run.enter if footprint is None else run.enter_watched
            result = self.run(work, seconds, stages, first)
        if footprint is not None:
            footprint |= run.footprint
        return result

    def in_eager(self, work: Work, stages: Mapping[str, float] | None = None) -> Any:
        """Work that only eager can kill, in a lasting fork that no target has run in."""
        self._beside.start(work)
        try:
            return self._beside.wait(
                self.patience, self.limits.memory, stages, caches=_SAMPLE_BYTES
            )
        except OutOfTime:
            self._beside.stop()
            raise

    def close(self) -> None:
        self.reset()
        self._beside.stop()

    def warm_up_for_files(self, spec: Spec) -> None:
        """From the second file on, pay for the lazy imports of export and the compiler here."""
        if self._files == 1 and spec.target.is_built_in and not self._has_gpu:
            with suppress(Exception):
                judge(to_case(trivial_program()), spec, lambda stage: None)
            gc.freeze()
        self._files += 1

    def check(self, program: Program, spec: Spec, *, patient: bool = False) -> Outcome:
        return self.check_all([program], spec, patient=patient)[0]

    def check_new(self, program: Program, spec: Spec) -> Outcome:
        """For a generated program, which is only judged coarsely if its envelope takes long.

        Judging a difference runs it dozens of times in float64, where some kernels are very slow.
        A cheaper program will show the same bug.
        """
        size = min(max(1, len(program.calls) / 24, program.elements / 1e5), _MOST_JUDGED_SIZE)
        seconds = self.limits.seconds * _JUDGING_SHARE * size
        was_used = self._sandboxes[0].is_alive
        outcome = self.check_all([program], spec, judging=seconds)[0]
        if outcome.verdict == "invalid" and was_used and self._sandboxes[0].is_alive:
            self.reset()  # eager ran it when it was drawn, so a compile has spoiled the sandbox
            return self.check_new(program, spec)
        return outcome

    def check_all(
        self,
        programs: Sequence[Program],
        spec: Spec,
        *,
        patient: bool = False,
        level: Effort = Effort.FULL,
        judging: float = math.inf,
        stop_after: str = "",
    ) -> list[Outcome]:
        """Check programs side by side.

        Unless `patient`, a check is given up once it takes many times longer than recent ones,
        so a timeout is only a suspicion until a patient check repeats it. With `stop_after`, a
        program that gets through that stage is `ok`, which saves a build.
        """
        self.heartbeat()
        self.load(spec)
        self._sandboxes += [self._new_sandbox() for _ in programs[len(self._sandboxes) :]]
        pairs, started = list(zip(self._sandboxes, programs, strict=False)), time.monotonic()
        cold = not all(sandbox.is_alive for sandbox, _ in pairs)
        if cold and self._used:
            self.warm_up(None if programs[0].is_onnx else spec)
        self._used = True
        for sandbox, program in pairs:
            if program.elements > _INHERIT_ELEMENTS or not sandbox.is_alive:
                sandbox.start(partial(_judge, program, spec, level, stop_after), inherit=True)
            else:
                sandbox.start(
                    partial(_judge_stored, codec.dumps(program), str(spec), level, stop_after)
                )
        pace = [spec.options.get(key) for key in ("depth", "autotune")]
        kind = f"{spec.variant} {pace} {programs[0].dialect.name} {level}"
        patient |= cold and self._has_gpu  # no warm-up has paid for its first compile
        outcomes, times = [], self._times[kind]
        for sandbox, program in pairs:
            size = _size(program)
            seconds = self.limits.seconds * min(size, _MOST_SIZE)
            if not patient and len(times) >= 3:
                seconds = min(seconds, max(_LEAST_SECONDS, max(times) * size))
            if spec.target.start_up and (patient or not times):
                seconds = self.limits.seconds + spec.target.start_up
            stages = {ORACLE: min(seconds, judging)}
            result = self._wait(sandbox, seconds, stages, spec.target.cache_bytes)
            self.last_seconds = time.monotonic() - started
            if isinstance(result, Death):
                waited = stages.get(result.stage, seconds)
                result = outcome_of(result, Limits(waited, self.limits.memory))
            else:
                # A new fork's first check is slow for reasons that say little about the next.
                times.append(self.last_seconds / size * (_COLD_PATIENCE if cold else _PATIENCE))
            outcomes.append(result)
        for at, outcome in enumerate(outcomes):
            if spec.target.without_pass and outcome.signature.kind in ("death", "timeout"):
                plainly = partial(self.check, programs[at], without_pass(spec), patient=True)
                outcomes[at] = unless_the_engines(outcome, plainly)
            if is_too_dear(outcome) and level is not Effort.COARSE:
                again = self.check_all([programs[at]], spec, patient=True, level=Effort.COARSE)[0]
                outcomes[at] = again if again.is_bug else outcome
        return outcomes

    def warm_up(self, spec: Spec | None = None) -> None:
        """Once sandboxes are being replaced, pay for the compilers' lazy imports here, once."""
        # With default options: a fork of a process that has started threads hangs.
        specs = [Spec(s.target, s.place if s.is_interpreted else {}) for s in self._loaded.values()]
        if spec and spec.through_onnx:
            specs.append(Spec(spec.target, {}).reading("onnx"))
        for each in specs:
            if str(each) not in self._warm and each.target.start_up and not self._has_gpu:
                self._warm.add(str(each))
                with suppress(Exception):
                    judge_program(trivial_program(), each)
                gc.freeze()


def _import(spec: Spec) -> None:
    try:
        spec.target.load()
        if spec.is_interpreted:
            triton.load()
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"cannot import {spec.target.name}: {summary(error)}. Reinstall it"
        ) from error


def trivial_program() -> Program:
    call = Call("y", "aten.neg.default", (Ref("x"),))
    return Program((Input("x", (torch.ones(2),)),), (call,), (Ref("y"),))


def _size(program: Program) -> float:
    """Roughly how many ordinary programs this one is worth in time."""
    return max(1, len(program.calls) / 12, program.elements / 1e6) * (1 if program.is_flat else 3)


class _FarEnoughError(InputError):
    pass


def _judge(program: Program, spec: Spec, level: Effort, stop_after: str, enter: Enter) -> Outcome:
    effort.set(level)
    stages = [EAGER]
    # A compiler that traces as it runs, or a user's, may come to a stage more than once.
    stops = stop_after != "run" and spec.target.is_built_in and spec.target.guards != "never"
    stops = stops and not spec.target.without_pass

    def entering(stage: str) -> None:
        if stops and stages[-1] == stop_after and stage not in (stop_after, ORACLE):
            raise _FarEnoughError
        stages.append(stage)
        enter(stage)

    try:
        return judge_program(program, spec, entering)
    except _FarEnoughError:
        return Outcome("ok")


def _judge_stored(data: bytes, spec: str, *rest: Any) -> Outcome:
    return _judge(codec.loads(data), targets.parse(spec), *rest)


def is_too_dear(outcome: Outcome) -> bool:
    """Whether the oracle has run out of time or memory, so that a coarse check is worth a try."""
    return outcome.signature == _TOO_DEAR


def outcome_of(death: Death, limits: Limits) -> Outcome:
    """The verdict on a check whose process did not come back."""
    require_space(death.log)
    what = {
        "timeout": f"no answer in {limits.seconds:.0f} s",
        "memory": f"took more than {limits.memory >> 20} MiB of memory",
    }.get(death.cause, f"the process died ({death.cause})")
    if death.stage in (EAGER, ""):
        return Outcome("invalid", f"in eager PyTorch, {what}", EAGER, log=death.log)
    if death.stage == triton.INTERPRETER:
        return Outcome("unsupported", f"in Triton's interpreter, {what}", "run", log=death.log)
    if death.stage == ORACLE and death.cause in ("timeout", "memory"):
        return Outcome("unstable", f"while the results were judged, {what}", ORACLE, _TOO_DEAR)
    # Memory that compiled code has spoiled can take until the comparison to do harm.
    stage = "run" if death.stage == ORACLE else death.stage
    if death.cause == "timeout":
        return Outcome("timeout", what, stage, Signature("timeout", stage), death.log)
    complaint = re.search(r"LLVM ERROR: .*|what\(\): .*|Assertion .* failed", death.log)
    words = signature.normalise(complaint[0]) if complaint else ""
    detail = f"{what}: {complaint[0][:200]}" if complaint else what
    pinned = Signature("death", stage, death.cause, words=words)
    return Outcome("crash", detail, stage, pinned, death.log)
