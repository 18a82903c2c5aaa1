"""Finds the op that made a target answer "unsupported"."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from corpus.eager import evaluate, tensors_in
from corpus.edit import prune
from corpus.program import Program, Ref
from fuzz.triage.traits import Site
from fuzz.verdict import Outcome


def lacking_cells(
    program: Program, found: Sequence[Site], outcome: Outcome, check: Callable[[Program], Outcome]
) -> set[tuple[str, str]]:
    """The ops and dtypes that were refused. An op that is refused by name has the dtype ""."""
    # Only a qualified name counts: messages are full of words such as "to" and "index". What
    # follows the first sentence tends to quote other parts of the program.
    said = re.split(r"\. |  \[", outcome.detail)[0]
    named = {*re.findall(r"aten(?:\.|::)(\w+)", said), *re.findall(r"'(\w+)\.\w+'", said)}
    if refused := {(site.op, "") for site in found if site.op.partition(".")[0] in named}:
        return refused
    nodes = re.findall(r"['(]node_(\w+?)(?:_\d+)?[')]", outcome.detail)
    if len(refused := {(s.op, s.dtype) for s in found if s.operator in nodes}) == 1:
        return refused
    return {(site.op, site.dtype) for site in _bisect(program, found, outcome, check)}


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
