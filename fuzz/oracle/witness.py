"""ONNX's evaluator has faults of its own, so a second implementation must side with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import torch

from corpus.onnx import nodes, operands
from corpus.program import Call, Input, Program, Ref
from corpus.program.eager import Trace, tensors_in
from corpus.program.edit import observe, prune
from fuzz import targets
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec

_WITNESSES = ("onnxruntime,optimise=none", "llvm,frontend=onnx,opt=0")  # the quickest first
_MOST_BEHIND_A_CRASH = 64  # nodes; a larger model would make each step of a reduction dear

Check = Callable[[Program, Spec], Outcome]


@cache
def _witnesses() -> list[Spec]:
    specs = map(targets.parse, _WITNESSES)
    return [each for each in specs if all(each.target.versions().values())]


def witnessed(outcome: Outcome, program: Program, check: Check) -> Outcome:
    """The same failure, or `unstable` if it may be the reference that is wrong.

    A wrong result needs a witness for each node that leads to it. A crash stands unless witnesses
    contradict the reference about an earlier node, whose result the later ones were built for.
    """
    binding = 0
    if difference := outcome.difference:
        binding = difference.binding
        if difference.kind == "count":
            return outcome
        program = prune(replace(program, outputs=(program.outputs[difference.index],)))
    elif outcome.verdict != "crash" or not 1 < len(program.calls) <= _MOST_BEHIND_A_CRASH:
        return outcome
    if difference and len(program.calls) > 1 and _sides(check(program, _witnesses()[0])):
        return outcome
    read = {ref.name for call in program.calls for ref in call.refs()}
    for call, part in _parts(program, binding):
        if not difference and call.name not in read:
            continue
        said = []
        for witness in _witnesses():
            said.append(check(part, witness))
            if said[-1].verdict == "unsupported" and (wide := _in_float32(part)):
                said[-1] = check(wide, witness)  # the envelope accounts for the rounding
            if _sides(said[-1]):
                break
        else:
            if difference or any(each.verdict == "mismatch" for each in said):
                why = f"no second implementation sides with ONNX's evaluator on {call.operator}"
                return Outcome("unstable", f"{outcome.detail}, but {why}")
    return outcome


def _sides(outcome: Outcome) -> bool:
    return outcome.verdict in ("ok", "unstable")


def _in_float32(part: Program) -> Program | None:
    """Few kernels take the half types. None if it has none."""
    halves = [i for i in part.inputs if i.value().dtype in (torch.float16, torch.bfloat16)]
    inputs = (replace(i, values=(i.value().float(),)) if i in halves else i for i in part.inputs)
    return replace(part, inputs=tuple(inputs)) if halves else None


def _parts(program: Program, binding: int) -> Iterator[tuple[Call, Program]]:
    """Each node as a model of its own, on the operands that the reference has given it."""
    trace, settings = observe(program, binding), operands.settings(program)
    by_name = {call.name: call for call in program.calls}
    for call in program.calls:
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
