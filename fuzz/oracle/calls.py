"""Observes a case without a scenario: one compile, and a call for each set of inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import torch

from corpus.aten.tape import Tape
from corpus.case import SEED, Case
from corpus.device import CPU, placed, seed
from corpus.errors import InputError, InvalidProgramError, summary
from corpus.leaves import tensor_leaves
from corpus.other_values import MOST_ELEMENTS, change_values, fixed_arguments, with_other_values
from corpus.printer.forward import input_names
from corpus.program import Program, Ref
from corpus.program.eager import evaluate
from corpus.program.facts import facts
from corpus.snapshot import Snapshot, weights
from corpus.tensors import identical
from fuzz.oracle import gpu
from fuzz.oracle.attempt import Attempt
from fuzz.oracle.compare import compare, judge_failure
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.isolate import in_doubt
from fuzz.oracle.layout import Promises, as_earlier, layouts
from fuzz.oracle.observations import (
    BUFFER,
    INPUT,
    OUTPUT,
    Name,
    Observations,
    is_number,
    named_like,
    numbered,
    on_the_host,
    only_values,
    outputs,
    printed,
)
from fuzz.oracle.printed import listening
from fuzz.oracle.shake import Shake
from fuzz.oracle.values import shape_of
from fuzz.oracle.verdict import EAGER, LATER, MEMORY, ORACLE, OTHER, STALE_VALUES, Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Job, Target

T = TypeVar("T")


@dataclass
class _Call:
    """One set of inputs, with what eager makes of it. The module is left as it was found."""

    case: Case
    binding: int
    spec: Spec
    snapshot: Snapshot
    source: Program | None  # what the case was printed from
    is_other: bool = False  # it has the second set of values, which `source` has not
    expected: Observations = field(default_factory=dict)

    @property
    def target(self) -> Target:
        return self.spec.target

    @cached_property
    def is_cheap(self) -> bool:
        return (
            sum(t.numel() for t in tensor_leaves(self.case.bindings[self.binding])) <= MOST_ELEMENTS
        )

    @property
    def written(self) -> list[str]:
        return [name.label for name in self.expected if name.place == BUFFER]

    @cached_property
    def program(self) -> Program | None:
        return with_other_values(self.source) if self.source and self.is_other else self.source

    def observe(
        self, function: Callable[..., Any], earlier: Observations, mode: Any = None
    ) -> Observations:
        """`earlier` holds the outputs of the call before, and gets these in their place."""
        case, writes = self.case, self.target.writes_inputs
        inputs = case.inputs(self.binding)
        seed(case.device, SEED)
        within = mode.within() if mode else nullcontext()
        with placed(case.device), listening() as said, mode or nullcontext(), within:
            result = function(*inputs)
        seen = outputs(result, drains=True)
        if self.expected:
            seen = named_like(self.expected, seen, arrays_only=not writes)
        held = {Name(BUFFER, name): each for name, each in weights(case.module).items()}
        given = numbered(INPUT, tensor_leaves(inputs))
        manner = layouts(seen | given | held | earlier, mode) | printed(said.text)
        earlier.clear()
        earlier |= as_earlier(seen) if case.device == CPU else {}  # a CUDA graph may reuse them
        written = self.written if self.expected else self.snapshot.changed() if writes else ()
        seen |= {Name(BUFFER, name): held.get(Name(BUFFER, name)) for name in written}
        if isinstance(mode, Tape):
            return seen | given
        if self.snapshot.holds_tensors or len(case.bindings) > 1 or self.is_cheap:
            seen = {n: each.clone() if torch.is_tensor(each) else each for n, each in seen.items()}
        # An argument that is as it was is not kept twice: inputs can fill most of the memory.
        pairs = zip(tensor_leaves(case.bindings[self.binding]), given.values(), strict=False)
        kept = (old if identical(old, new) else new.clone() for old, new in pairs)
        return on_the_host(seen | (numbered(INPUT, kept) if writes else {}) | manner)

    def rerun(self, mode: Shake | Promises) -> Observations:
        try:
            if self.program and self.program.is_onnx and isinstance(mode, Shake):
                return numbered(OUTPUT, evaluate(self.program, self.binding, mode.step).outputs)
            with self.snapshot:
                return self.observe(self.case.module, {}, mode)
        except Exception as error:
            raise InputError(f"it cannot be run again ({summary(error)})") from error

    def with_envelope(self, names: Sequence[Name], work: Callable[[Envelope], T]) -> T:
        program, is_moved = self.program, self.case.device != CPU
        rounding = GpuRounding.as_set() if self.spec.on_gpu else None
        # Each device has its own rules for autocast. A tape holds the casts that were made.
        if program and not (is_moved and any(call.autocast for call in program.calls)):
            named = numbered(OUTPUT, program.outputs)
            named |= numbered(INPUT, (Ref(each.name) for each in program.arguments))
            named |= {Name(BUFFER, shown): Ref(n) for n, shown in input_names(program).items()}
            return work(Envelope(program, self.binding, {n: named[n] for n in names}, gpu=rounding))
        try:
            with self.snapshot, gpu.portable_kernels() if is_moved else nullcontext():
                seen = self.observe(self.case.module, {}, tape := Tape())
                kept = (n for n in names if torch.is_tensor(seen[n]) or is_number(seen[n]))
                named, program = {n: tape.keep(seen[n]) for n in kept}, tape.program([])
        except Exception as error:
            raise InputError(f"its ops cannot be recorded ({summary(error)})") from error
        del tape, seen  # they hold every value of the run
        return work(Envelope(program, 0, named, gpu=rounding))


def judge_calls(
    case: Case,
    spec: Spec,
    enter: Callable[[str], None],
    program: Program | None,
    *,
    other_values: bool = True,
) -> tuple[Outcome, tuple[int, ...]]:
    """The verdict, and the float64 outputs that passed, perhaps thanks to narrower floats."""
    enter("run" if spec.target.is_reference else EAGER)
    snapshot, earlier, has_state = Snapshot(case.module), Observations(), False
    calls = [_Call(case, at, spec, snapshot, program) for at in range(len(case.bindings))]
    try:
        for call in calls:
            with snapshot:
                call.expected = call.observe(case.module, earlier)
                has_state |= not snapshot.is_intact()
    except InvalidProgramError as error:
        return Outcome("invalid", str(error), EAGER), ()
    except Exception as error:
        return Outcome("invalid", f"eager PyTorch rejects the model: {summary(error)}", EAGER), ()
    # A compiler may hold a copy of the state, which could not be put back between the calls.
    other = _with_other_values(calls[0], earlier) if other_values and not has_state else None
    outcome, doubts, attempt = _verdict(case, calls, other, enter)
    if attempt.is_ruled_out:
        case = Case(case.module, case.bindings[:1], device=case.device)
        outcome, doubts, _ = _verdict(case, calls[:1], other, enter)
        outcome = replace(outcome, static=True)
    if other and outcome.values:
        outcome = _when_compiled_for(other, case, outcome, enter)
    return outcome, doubts


def _with_other_values(first: _Call, earlier: Observations) -> _Call | None:
    """None unless eager takes them, and gives results of the same shapes."""
    case, program = first.case, first.source
    if not first.is_cheap:
        return None
    inputs, fixed = case.inputs(), fixed_arguments(program) if program else ()
    pairs = list(zip(tensor_leaves(case.bindings[0]), tensor_leaves(inputs), strict=False))
    call = _Call(replace(case, bindings=(inputs,)), 0, first.spec, first.snapshot, program, True)
    with suppress(Exception), first.snapshot:
        change_values(
            [new for at, (old, new) in enumerate(pairs) if new is not old and at not in fixed]
        )
        if all(identical(*pair) for pair in pairs):
            return None
        if call.source and any(facts(each.op).divides for each in call.source.calls):
            evaluate(with_other_values(call.source))  # it refuses what would kill the process
        call.expected = call.observe(case.module, earlier)
        shapes = [
            {n: shape_of(v) for n, v in only_values(c.expected).items()} for c in (first, call)
        ]
        return call if shapes[0] == shapes[1] and first.snapshot.is_intact() else None
    return None


def _verdict(
    case: Case, calls: list[_Call], other: _Call | None, enter: Callable[[str], None]
) -> tuple[Outcome, tuple[int, ...], Attempt]:
    spec, snapshot, program = calls[0].spec, calls[0].snapshot, calls[0].source
    is_exported = len(calls) > 1 and case.onnx is None
    attempt, guards = Attempt(spec, enter), spec.target.guards if is_exported else "never"
    made: list[tuple[_Call, Observations | Outcome]] = []
    call, earlier, is_static = calls[0], Observations(), False

    def admits(job: Job, binding: int) -> bool:
        attempt.enter(ORACLE)
        with snapshot:
            return export.admits(job, binding)

    # The oracle must not see what the target has made of the module.
    with snapshot, placed(case.device), attempt.job(case, program) as job:
        compiled = spec.target.compile(job)
        for call in [*calls, other] if other else calls:
            if call.binding and guards == "before" and (is_static or not admits(job, call.binding)):
                is_static = True
                continue
            attempt.enter("run")
            made.append((call, call.observe(compiled, earlier)))
            snapshot.restore_weights(call.written)
    if attempt.is_ruled_out:
        return Outcome("unsupported"), (), attempt
    result, doubts = Outcome("ok", static=is_static), set[int]()
    if attempt.failure:
        made.append((call, attempt.failure))
    for call, got in made:
        attempt.enter(ORACLE)
        if isinstance(got, Outcome):
            computes = _computes_in(got.stage, case, program)
            outcome = judge_failure(got, call.expected, call) if computes else got
        else:
            outcome = compare(call.expected, got, call).at_binding(call.binding)
            doubts.update(() if outcome.is_bug or call.is_other else in_doubt(call.expected, got))
        if call.binding and outcome.is_bug and guards == "after" and not admits(job, call.binding):
            return replace(result, static=True), tuple(sorted(doubts)), attempt
        if call.is_other and not outcome.is_bug:
            result = result.joined(outcome) if outcome.verdict == "ok" else result
        elif outcome.verdict in ("ok", "unstable"):
            result = result.joined(outcome)
        else:
            return replace(outcome, values=LATER if call.is_other else ""), (), attempt
    return result, tuple(sorted(doubts)), attempt


def _computes_in(stage: str, case: Case, program: Program | None) -> bool:
    """Whether values can decide a failure there. A reader of ONNX folds what is constant."""
    if stage == "run" or case.onnx is None or program is None:
        return stage == "run"
    return any(facts(call.op).counts for call in program.calls)


def _when_compiled_for(
    other: _Call, case: Case, outcome: Outcome, enter: Callable[[str], None]
) -> Outcome:
    """Tells a bug that these values meet from a compiler that has kept the first ones."""
    if outcome.difference and outcome.difference.kind == MEMORY:
        return outcome
    case = replace(case, bindings=(*other.case.bindings, *case.bindings[1:]))
    call = replace(other, source=other.program, is_other=False)
    alone = _verdict(case, [call], None, enter)[0]
    if alone.is_bug:
        return replace(alone, values=OTHER, static=outcome.static)
    if outcome.verdict != "mismatch":
        return outcome
    detail = f"on other input values than it was compiled with, {outcome.detail}"
    return replace(outcome, detail=detail, signature=STALE_VALUES)
