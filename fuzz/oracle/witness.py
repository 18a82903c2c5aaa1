"""ONNX's evaluator has faults of its own, so other implementations are asked about a failure.

Only one that runs a node, gives another result and is not the target itself speaks against the
evaluator. Even then, the target is only excused for what that node explains.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import torch

from corpus.onnx import nodes, operands
from corpus.program import Call, Input, Program, Ref
from corpus.program.eager import Trace, tensors_in
from corpus.program.edit import observe, prune, without
from fuzz import targets
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec

_WITNESSES = ("onnxruntime,optimise=none", "llvm,frontend=onnx,opt=0")  # the quickest first
_MOST_BEHIND_A_CRASH = 64  # nodes; a larger model would make each step of a reduction dear
_MOST_AT_ONCE, _MOST_ALONE = 1000, 128  # nodes that witnesses are asked about

Check = Callable[[Program, Spec], Outcome]


@dataclass(frozen=True)
class _Dispute:
    """A node on which witnesses contradict the evaluator, and none sides with it."""

    call: Call
    can_stand_in: bool  # ONNX Runtime runs it as it is
    is_open: bool  # two witnesses contradict each other too


@cache
def _witnesses() -> list[Spec]:
    specs = map(targets.parse, _WITNESSES)
    return [each for each in specs if all(each.target.versions().values())]


def witnessed(outcome: Outcome, program: Program, check: Check, spec: Spec) -> Outcome:
    """A failure of the target `spec`, or `unstable` if it may be the reference that is wrong.

    A crash is only excused by an earlier node, whose result the later ones were built for.
    """
    if (difference := outcome.difference) and difference.kind != "count":
        binding = difference.binding
        cause = prune(replace(program, outputs=(program.outputs[difference.index],)))
        is_small = 1 < len(cause.calls) <= _MOST_AT_ONCE
        if is_small and _sides(check(cause, _witnesses()[0])):
            return outcome
        suspects = list(cause.calls)
    elif outcome.verdict == "crash" and len(program.calls) <= _MOST_BEHIND_A_CRASH:
        read = {ref.name for call in program.calls for ref in call.refs()}
        binding, suspects = 0, [call for call in program.calls if call.name in read]
    else:
        return outcome
    if not (disputes := list(_disputes(program, suspects, binding, check, spec))):
        return outcome
    if difference:
        asked = {call.name for call in suspects}
        others = [call for call in program.calls if call.name not in asked]
        disputes += _disputes(program, others, binding, check, spec)
        rest = _undisputed(program, disputes)
        if rest and (again := check(rest, spec)).verdict == "mismatch":
            return again if rest.outputs == program.outputs else outcome
    why = f"no second implementation sides with ONNX's evaluator on {disputes[0].call.operator}"
    return Outcome("unstable", f"{outcome.detail}, but {why}")


def _disputes(
    program: Program, suspects: Sequence[Call], binding: int, check: Check, spec: Spec
) -> Iterator[_Dispute]:
    for call, part in islice(_parts(program, _rarest_first(suspects), binding), _MOST_ALONE):
        against, can_stand_in = [], False
        for witness in _witnesses():
            said = check(part, witness)
            can_stand_in |= witness.target.stands_in and said.verdict == "mismatch"
            if said.verdict == "unsupported" and (wide := _in_float32(part)):
                said = check(wide, witness)  # the envelope accounts for the rounding
            if _sides(said):
                break
            if said.verdict == "mismatch" and witness.target.name != spec.target.name:
                against.append(witness)
        else:
            if against:
                is_open = can_stand_in and len(against) > 1
                is_open = is_open and not _sides(check(_stood_in(part, [call]), against[1]))
                yield _Dispute(call, can_stand_in, is_open)


def _rarest_first(calls: Sequence[Call]) -> list[Call]:
    """One node of each operator with each set of attributes, then a second of each, and so on."""
    seen, turns = Counter[object](), {}
    for call in calls:
        seen[kind := (call.op, *nodes.attributes(call).items())] += 1
        turns[call.name] = seen[kind]
    return sorted(calls, key=lambda call: turns[call.name])


def _undisputed(program: Program, disputes: Sequence[_Dispute]) -> Program | None:
    """With ONNX Runtime as the reference of each disputed node, or else with that cut out."""
    settled = [each.call for each in disputes if each.can_stand_in and not each.is_open]
    rest = {each.call.name for each in disputes} - {call.name for call in settled}
    program = _stood_in(program, settled)
    return without(program, rest) if rest else program


def _stood_in(program: Program, calls: Sequence[Call]) -> Program:
    names = {call.name for call in calls}
    marked = (
        replace(call, kwargs={**call.kwargs, nodes.STAND_IN: True}) if call.name in names else call
        for call in program.calls
    )
    return replace(program, calls=tuple(marked))


def _sides(outcome: Outcome) -> bool:
    return outcome.verdict in ("ok", "unstable")


def _in_float32(part: Program) -> Program | None:
    """Few kernels take the half types. None if it has none."""
    halves = [i for i in part.inputs if i.value().dtype in (torch.float16, torch.bfloat16)]
    inputs = (replace(i, values=(i.value().float(),)) if i in halves else i for i in part.inputs)
    return replace(part, inputs=tuple(inputs)) if halves else None


def _parts(program: Program, calls: Sequence[Call], binding: int) -> Iterator[tuple[Call, Program]]:
    """Each node as a model of its own, on the operands that the reference has given it."""
    trace, settings = observe(program, binding), operands.settings(program)
    by_name = {call.name: call for call in program.calls}
    for call in calls:
        outputs = [ref for ref in nodes.results(call) if ref and tensors_in(trace[ref])]
        if outputs and call.operator != "Constant" and nodes.STAND_IN not in call.kwargs:
            yield call, _alone(call, tuple(outputs), by_name, trace, settings)


def _alone(
    call: Call, outputs: tuple[Ref, ...], calls: dict[str, Call], trace: Trace, settings: set[str]
) -> Program:
    """A sequence cannot be an input, so the nodes that make one come along."""
    inputs: dict[Ref, Input] = {}
    kept: dict[str, Call] = {}

    def take(ref: Ref) -> Ref:
        if not isinstance(value := trace[ref], torch.Tensor):
            kept[ref.name] = calls[ref.name].map_refs(take)
            return ref
        held = Input(f"operand{len(inputs)}", (value,))
        is_setting = ref.name in settings and bool(inputs)
        return Ref(
            inputs.setdefault(ref, replace(held, role="buffer") if is_setting else held).name
        )

    last = call.map_refs(take)
    return Program(tuple(inputs.values()), (*kept.values(), last), outputs)
