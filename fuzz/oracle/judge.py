"""Runs one case in eager and on a target, in this process, and gives the verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import torch

from corpus.aten.capture import capture
from corpus.aten.tape import Tape
from corpus.case import SEED, Case
from corpus.device import CPU, placed, seed
from corpus.errors import InputError, InvalidProgramError, message_of, summary
from corpus.leaves import tensor_leaves
from corpus.printer import to_case
from corpus.printer.forward import input_names
from corpus.program import Program, Ref
from corpus.program.facts import facts
from corpus.snapshot import Snapshot, weights
from corpus.tensors import identical
from fuzz.oracle import gpu, signature
from fuzz.oracle.compare import compare, is_number
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.isolate import float64_part, in_doubt
from fuzz.oracle.narrowing import as_documented
from fuzz.oracle.observations import (
    BUFFER,
    INPUT,
    OUTPUT,
    Name,
    Observations,
    named_like,
    numbered,
    on_the_host,
    outputs,
)
from fuzz.oracle.refusals import is_the_targets, outcome_of_error
from fuzz.oracle.scenario import judge_scenario
from fuzz.oracle.slopes import wrong_slope
from fuzz.oracle.verdict import EAGER, ORACLE, WRONG_VALUES, Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Job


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
    try:
        case = dialect.to_case(program) if spec.device == CPU else to_case(program, spec.device)
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER)
    return _judge(case, spec, enter, program)


def _judge(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
) -> Outcome:
    spec = spec.as_declared()
    if case.scenario:
        outcome = judge_scenario(case, case.scenario, spec, enter)
        checks_eager = spec.target.is_reference and outcome.verdict == "ok"
        return (checks_eager and program and wrong_slope(program)) or outcome
    with torch.no_grad():
        outcome, doubts = _judge_whole(case, spec, enter, program)
        if outcome.is_bug and case.onnx is not None and program is not None:
            from fuzz.oracle.witness import witnessed

            enter(EAGER)  # a witness that dies says nothing about the target
            return witnessed(outcome, program, _as_witness, spec)
        if outcome.is_bug or not doubts or case.onnx is not None or spec.target.narrows:
            return outcome
        if program is None and case.device != CPU:  # only a case on the CPU can be captured
            return outcome
        try:
            part = float64_part(program or capture(case), doubts)
        except InputError:
            return outcome
        alone = _judge_whole(to_case(part, case.device), spec, enter, part)[0] if part else outcome
    if alone.signature != WRONG_VALUES:
        return outcome
    return replace(alone, detail=f"its float64 ops on their own, {alone.detail}", isolated=doubts)


def _as_witness(program: Program, spec: Spec) -> Outcome:
    return _judge_whole(program.dialect.to_case(program), spec, lambda stage: None, program)[0]


def _judge_whole(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
) -> tuple[Outcome, tuple[int, ...]]:
    """The verdict, and the outputs that deserve a closer look."""
    enter("run" if spec.target.is_reference else EAGER)
    trial = _Trial(case, spec, enter, program, Snapshot(case.module))
    try:
        expected = [trial.in_eager(at) for at in range(len(case.bindings))]
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER), ()
    except Exception as error:
        return Outcome("invalid", f"eager PyTorch rejects the model: {summary(error)}", EAGER), ()
    try:
        outcome = trial.verdict(expected)
    except _RuledOutError:
        trial.case = Case(case.module, case.bindings[:1], device=case.device)
        outcome = replace(trial.verdict(expected[:1]), static=True)
    return outcome, tuple(sorted(trial.doubts))


class _RuledOutError(Exception):
    """torch.export would not leave a dynamic dim open."""


@dataclass
class _Trial:
    """One compile, and a run of each binding through it. The module is left as it was found."""

    case: Case
    spec: Spec
    on_stage: Callable[[str], None]
    program: Program | None
    snapshot: Snapshot
    stage: str = ""
    job: Job = field(init=False)
    doubts: set[int] = field(default_factory=set)  # passed, perhaps thanks to narrower floats

    def enter(self, stage: str) -> None:
        self.stage = stage
        self.on_stage(stage)

    def in_eager(self, binding: int) -> Observations:
        with self.snapshot:
            return on_the_host(self._observe(self.case.module, binding, self.snapshot.changed))

    def _observe(
        self,
        function: Callable[..., Any],
        binding: int,
        written: Callable[[], Sequence[str]],
        tape: Tape | None = None,
    ) -> Observations:
        inputs = self.case.inputs(binding)
        seed(self.case.device, SEED)
        with placed(self.case.device), tape or nullcontext():
            result = function(*inputs)
        seen = outputs(result)
        names = written() if self.spec.target.writes_inputs else ()
        seen |= {Name(BUFFER, n): weights(self.case.module).get(n) for n in names}
        if tape:
            return seen | numbered(INPUT, tensor_leaves(inputs))
        if self.snapshot.holds_tensors or binding + 1 < len(self.case.bindings):
            seen = {n: each.clone() if torch.is_tensor(each) else each for n, each in seen.items()}
        if self.spec.target.writes_inputs:
            # An argument that is as it was is not kept twice: inputs can fill most of the memory.
            pairs = zip(*map(tensor_leaves, (self.case.bindings[binding], inputs)), strict=False)
            seen |= numbered(INPUT, (old if identical(old, new) else new for old, new in pairs))
        return seen

    def verdict(self, expected: list[Observations]) -> Outcome:
        # The oracle must not see what the target has made of the module.
        with self.snapshot, placed(self.case.device), ExitStack() as stack:
            self.job = Job(self.case, self.spec.options, self.enter, self.program, stack=stack)
            actual = self._on_the_target(expected)
        result = Outcome("ok", static=len(actual) < len(expected))
        guards_after = self._guards == "after"
        for binding, (wanted, got) in enumerate(zip(expected, actual, strict=False)):
            self.enter(ORACLE)
            outcome = self._judged(binding, wanted, got)
            if binding and outcome.is_bug and guards_after and not self._admits(binding):
                return replace(result, static=True)
            if outcome.verdict not in ("ok", "unstable"):
                return outcome
            if outcome.verdict == "unstable":
                result = replace(outcome, static=result.static)
        return result

    @property
    def _guards(self) -> str:
        return "never" if self.case.dynamic_shapes is None else self.spec.target.guards

    def _admits(self, binding: int) -> bool:
        self.enter(ORACLE)
        with self.snapshot:
            return export.admits(self.job, binding)

    def _on_the_target(self, expected: list[Observations]) -> list[Observations | Outcome]:
        """What each binding gave, up to a failure or to sizes that export's guards rule out."""
        target, actual = self.spec.target, list[Observations | Outcome]()
        try:
            compiled = target.compile(self.job)
            for binding, wanted in enumerate(expected):
                if binding and self._guards == "before" and not self._admits(binding):
                    break
                written = [name.label for name in wanted if name.place == BUFFER]
                self.enter("run")
                seen = on_the_host(self._observe(compiled, binding, written.copy))
                actual.append(named_like(wanted, seen, arrays_only=not target.writes_inputs))
                self.snapshot.restore_weights(written)
        except BaseException as error:
            if not is_the_targets(error):
                raise
            said = (f"{type(each).__name__} {message_of(each)}" for each in signature.causes(error))
            if self.case.dynamic_shapes is not None and any(map(export.violates_constraint, said)):
                raise _RuledOutError from error
            actual.append(outcome_of_error(error, self.stage, target))
        return actual

    def _judged(self, binding: int, expected: Observations, got: Observations | Outcome) -> Outcome:
        envelope = cache(lambda: as_documented(self._envelope(binding, expected), self.spec.target))
        if isinstance(got, Outcome):
            if got.is_bug and self._computes_in(got.stage) and _may_break(envelope):
                return Outcome("unstable", "whether the program runs depends on rounding")
            return got
        try:
            outcome = compare(expected, got, envelope, binding)
        except InputError as error:
            return Outcome("unstable", f"results differ, and cannot be judged: {error}")
        if not outcome.is_bug:
            self.doubts.update(in_doubt(expected, got))
        return outcome

    def _computes_in(self, stage: str) -> bool:
        """Whether values can decide a failure there. A reader of ONNX folds what is constant."""
        if stage == "run" or self.case.onnx is None or self.program is None:
            return stage == "run"
        return any(facts(call.op).counts for call in self.program.calls)

    def _envelope(self, binding: int, expected: Observations) -> Envelope:
        program, is_moved = self.program, self.case.device != CPU
        rounding = GpuRounding.as_set() if self.spec.on_gpu else None
        # Each device has its own rules for autocast. A tape holds the casts that were made.
        if program and not (is_moved and any(call.autocast for call in program.calls)):
            named = numbered(OUTPUT, program.outputs)
            named |= numbered(INPUT, (Ref(each.name) for each in program.arguments))
            named |= {Name(BUFFER, shown): Ref(n) for n, shown in input_names(program).items()}
            return Envelope(program, binding, {n: named[n] for n in expected}, gpu=rounding)
        written = [name.label for name in expected if name.place == BUFFER]
        try:
            with self.snapshot, gpu.portable_kernels() if is_moved else nullcontext():
                seen = self._observe(self.case.module, binding, written.copy, tape := Tape())
                seen = {name: seen[name] for name in expected if name in seen}
                named = {
                    n: tape.keep(v) for n, v in seen.items() if torch.is_tensor(v) or is_number(v)
                }
        except Exception as error:
            raise InputError(f"its ops cannot be recorded ({summary(error)})") from error
        return Envelope(tape.program([]), 0, named, gpu=rounding)


def _may_break(envelope: Callable[[], Envelope]) -> bool:
    try:
        while envelope().widen():
            pass
        return any(band.shapeless for band in envelope().bands.values())
    except InputError:
        return False
