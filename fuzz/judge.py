"""Runs one case in eager and on a target, in this process, and gives the verdict."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch

from corpus.capture import capture, tensor_leaves
from corpus.case import SEED, Case
from corpus.errors import InputError, InvalidProgramError, summary
from corpus.onnx.recognise import require_onnx
from corpus.printer import to_case
from corpus.program import Program
from corpus.tensors import unexpanded
from fuzz import signature
from fuzz.oracle.compare import Results, compare
from fuzz.oracle.envelope import Envelope, same
from fuzz.oracle.isolate import float64_part, in_doubt
from fuzz.targets import Spec, export, onnx_readers
from fuzz.targets.target import Job
from fuzz.verdict import Outcome

# Stages of our own. A process that dies in one of them says nothing about the target.
EAGER, ORACLE = "eager", "oracle"


def judge_program(
    program: Program, spec: Spec, enter: Callable[[str], None] = lambda stage: None
) -> Outcome:
    enter(EAGER)
    if program.is_onnx:
        return _judge_model(program, onnx_readers.reading_onnx(spec), enter)
    return judge(to_case(program), spec, enter, program)


def _judge_model(program: Program, spec: Spec, enter: Callable[[str], None]) -> Outcome:
    require_onnx()
    from corpus.onnx import reference, write

    if spec.target.name == "onnxruntime":  # it cannot be its own reference
        program = reference.without_stand_in(program)
    try:
        case = write.to_case(program)
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER)
    return judge(case, spec, enter, program)


def judge(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None = None
) -> Outcome:
    """`enter` hears of each stage as it begins, so that a watcher knows where a process died."""
    with torch.no_grad():
        outcome, doubts = _judge_whole(case, spec, enter, program)
        if outcome.is_bug or not doubts or case.onnx is not None:
            return outcome
        try:
            with _buffers_restored(case.module):
                part = float64_part(program or capture(case), doubts)
        except InputError:
            return outcome
        alone = _judge_whole(to_case(part), spec, enter, part)[0] if part else outcome
    if alone.signature != "mismatch|values":
        return outcome
    return replace(alone, detail=f"its float64 ops on their own, {alone.detail}", isolated=doubts)


def _judge_whole(
    case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
) -> tuple[Outcome, tuple[int, ...]]:
    """The verdict, and the outputs that deserve a closer look."""
    enter(EAGER)
    try:
        expected = [_run(case, case.module, at) for at in range(len(case.bindings))]
    except Exception as error:
        if case.onnx is not None:
            return Outcome("invalid", str(error), EAGER), ()
        return Outcome("invalid", f"eager PyTorch rejects the model: {summary(error)}", EAGER), ()
    trial = _Trial(case, spec, enter, program)
    try:
        outcome = trial.run(expected)
    except _RuledOutError:
        trial = _Trial(Case(case.module, case.bindings[:1]), spec, enter, program)
        outcome = replace(trial.run(expected[:1]), static=True)
    return outcome, tuple(sorted(trial.doubts))


@contextmanager
def _buffers_restored(module: torch.nn.Module) -> Iterator[None]:
    """Eager and the target share the weights, so neither may see what the other wrote."""
    saved = [(each, each.clone()) for each in module.buffers() if each.numel() < 1 << 22]
    try:
        yield
    finally:
        for buffer, before in saved:
            if buffer.shape == before.shape and not same(buffer, before).all():
                first = unexpanded(buffer)
                buffer[first].copy_(before[first])


def _run(case: Case, function: Callable[..., Any], binding: int) -> Results:
    inputs = case.inputs(binding)
    torch.default_generator.manual_seed(SEED)
    with _buffers_restored(case.module):
        outputs = tensor_leaves(function(*inputs))
        if any(True for _ in case.module.buffers()):
            outputs = [each.clone() for each in outputs]
    # An argument that is as it was is not kept twice: inputs can fill most of the memory.
    pairs = zip(tensor_leaves(case.bindings[binding]), tensor_leaves(inputs), strict=True)
    return Results(outputs, [old if torch.equal(old, new) else new for old, new in pairs])


class _RuledOutError(Exception):
    """torch.export would not leave a dynamic dim open."""


class _Trial:
    """One compile, and a run of each binding through it."""

    def __init__(
        self, case: Case, spec: Spec, enter: Callable[[str], None], program: Program | None
    ) -> None:
        self.case, self.spec, self.target = case, spec, spec.target
        self.program = program
        self.stage = ""
        self.doubts: set[int] = set()  # outputs that passed, perhaps only thanks to narrower floats
        self._enter = enter

    def enter(self, stage: str) -> None:
        self.stage = stage
        self._enter(stage)

    def run(self, expected: list[Results]) -> Outcome:
        try:
            compiled = self.target.compile(
                Job(self.case, self.spec.options, self.enter, self.program)
            )
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            return self._failed(error)
        result, guards = Outcome("ok"), self.target.guards if self.case.onnx is None else "never"
        for binding, wanted in enumerate(expected):
            self.enter(ORACLE)
            if binding and guards == "before" and not export.admits(self.case, binding):
                return replace(result, static=True)
            outcome = self._binding(compiled, binding, wanted)
            self.enter(ORACLE)
            suspect = binding and outcome.is_bug and guards == "after"
            if suspect and not export.admits(self.case, binding):
                return replace(result, static=True)
            if outcome.verdict not in ("ok", "unstable"):
                return outcome
            result = outcome if outcome.verdict == "unstable" else result
        return result

    def _binding(self, compiled: Callable[..., Any], binding: int, expected: Results) -> Outcome:
        envelope = cache(partial(self._envelope, binding))
        try:
            self.enter("run")
            actual = _run(self.case, compiled, binding)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            outcome = self._failed(error)
            if outcome.is_bug and self.stage == "run" and self._may_break(envelope):
                return Outcome("unstable", "whether the program runs depends on rounding")
            return outcome
        self.enter(ORACLE)
        if not self.target.writes_inputs:
            expected, actual = Results(expected.outputs), Results(actual.outputs)
        try:
            outcome = compare(expected, actual, envelope, binding)
        except InputError as error:
            return Outcome("unstable", f"results differ, and cannot be judged: {error}")
        if not outcome.is_bug:
            self.doubts.update(in_doubt(expected.outputs, actual.outputs))
        return outcome

    def _may_break(self, envelope: Callable[[], Envelope]) -> bool:
        self.enter(ORACLE)
        try:
            while envelope().widen():
                pass
            return any(band.shapeless for band in envelope().bands)
        except InputError:
            return False

    def _envelope(self, binding: int) -> Envelope:
        if self.program is not None:
            return Envelope(self.program, binding)
        with _buffers_restored(self.case.module):
            program = capture(Case(self.case.module, (self.case.bindings[binding],)))
        return Envelope(program, 0)

    def _failed(self, error: BaseException) -> Outcome:
        chain = signature.causes(error)
        root = chain[-1]
        text = f"{type(root).__name__}: {signature.headline(str(root))}"[:500]
        if self.case.dynamic_shapes is not None and any(
            export.violates_constraint(f"{type(each).__name__} {each}") for each in chain
        ):
            raise _RuledOutError from error
        if isinstance(root, NotImplementedError) or re.search(self.target.unsupported, text):
            return Outcome("unsupported", text, self.stage, signature.normalise(str(root)))
        pinned = signature.crash_signature(self.stage, error, self.target.frames)
        return Outcome("crash", text, self.stage, pinned, signature.error_log(error))
