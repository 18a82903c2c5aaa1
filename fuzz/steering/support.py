"""Finds the op that made a target answer "unsupported"."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from corpus.program import Call, Input, Program, Ref
from corpus.program.eager import evaluate, tensors_in
from corpus.program.edit import alone, prune
from fuzz.generator.onnx import opset_name
from fuzz.oracle.verdict import Outcome
from fuzz.triage.site import Site

_MOST_HINTS = 3
_WIDELY_READ_OPSET = 13


def lacking_cells(
    program: Program, found: Sequence[Site], outcome: Outcome, check: Callable[[Program], Outcome]
) -> set[tuple[str, str]]:
    """The ops and dtypes that were refused. An op that is refused by name has the dtype ""."""
    if program.is_onnx and _refuses_the_opset(program.opset, outcome, check):
        return {(opset_name(program.opset), "")}
    # A name in the message is only a hint: a refused op may be made of others that the program
    # calls too. So the op must be refused on its own as well.
    words = set(
        re.findall(r"[\w.]+", re.sub(r"\baten(::|\.)|\bnode_|\.default\b", " ", outcome.detail))
    )
    words |= {re.sub(r"_\d+$", "", word) for word in words}
    hinted = {(s.op, s.dtype): s for s in found if s.op in words or s.operator in words}
    refused = set()
    for site in list(hinted.values())[:_MOST_HINTS]:
        part = alone(program, site.name)
        answer = outcome if len(found) == 1 else check(part) if part else None
        if answer and answer.verdict == "unsupported":
            # Only a qualified name in the first sentence says that no dtype will do.
            said, name = (
                re.split(r"\. |  \[", answer.detail)[0],
                re.escape(site.op.partition(".")[0]),
            )
            by_name = re.search(rf"aten(\.|::){name}\b|'{name}\.\w+'", said)
            refused.add((site.op, "" if by_name else site.dtype))
    if refused:
        return refused
    return {(site.op, site.dtype) for site in _bisect(program, found, outcome, check)}


def _refuses_the_opset(opset: int, outcome: Outcome, check: Callable[[Program], Outcome]) -> bool:
    """Whether it says the same of the simplest model, but not of that in a usual opset."""
    if not re.search(rf"\b{opset}\b|version|opset", outcome.detail, re.IGNORECASE):
        return False
    now, then = (check(_sum_of_two(each)) for each in (opset, _WIDELY_READ_OPSET))
    return now.signature == outcome.signature and then.verdict == "ok"


def _sum_of_two(opset: int) -> Program:
    call = Call("y", f"onnx.Add.{opset}", (Ref("a"), Ref("b")))
    return Program(tuple(Input(name, (torch.ones(2),)) for name in "ab"), (call,), (Ref("y"),))


def _bisect(
    program: Program, found: Sequence[Site], outcome: Outcome, check: Callable[[Program], Outcome]
) -> list[Site]:
    trace = evaluate(program)
    low, high = 0, len(found)  # the first `low` ops are supported, the first `high` are not
    while high - low > 1:
        middle = (low + high) // 2
        calls = program.calls[: [c.name for c in program.calls].index(found[middle].name)]
        used = {ref.name for call in calls for ref in call.refs()}
        ends = [call.name for call in calls if call.is_op and call.name not in used]
        outputs = [
            Ref(name, None if hasattr(trace.values[name], "shape") else item)
            for name in ends or [found[middle - 1].name]
            for item in range(len(tensors_in(trace.values[name])))
        ]
        head = prune(replace(program, calls=calls, outputs=tuple(outputs)))
        verdict = check(head) if outputs else Outcome("ok")
        # A head may be refused for another reason, such as the dtype of what it now returns.
        if (verdict.verdict, verdict.signature) == (outcome.verdict, outcome.signature):
            high = middle
        else:
            low = middle
    return list(found[high - 1 : high])
