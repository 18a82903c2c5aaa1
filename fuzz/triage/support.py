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


def lacking_sites(
    program: Program, found: Sequence[Site], outcome: Outcome, check: Callable[[Program], Outcome]
) -> list[Site]:
    """By the name in the message where there is one, or else by bisecting the program."""
    # Only a qualified name counts: messages are full of words such as "to" and "index".
    named = set(re.findall(r"aten(?:\.|::)(\w+)", outcome.detail))
    named |= set(re.findall(r"'(\w+)\.\w+'", outcome.detail))
    named |= set(re.findall(r"'node_(\w+?)(?:_\d+)?'", outcome.detail))
    mentioned = [site for site in found if site.op.partition(".")[0] in named]
    if mentioned and len({site.op for site in mentioned}) <= len(named):
        return mentioned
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
        if verdict.verdict == "unsupported":
            high = middle
        else:
            low = middle
    return list(found[high - 1 : high])
