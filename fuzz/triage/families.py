"""Failures that are one bug whichever ops show it, although their errors and blames differ."""

from __future__ import annotations

import re
from dataclasses import replace

from corpus.errors import InvalidProgramError
from corpus.program import PYTHON, Program
from corpus.program.eager import evaluate, tensors_in
from fuzz.oracle.verdict import Outcome
from fuzz.targets.dynamo import AOT_AUTOGRAD
from fuzz.targets.onnx_export import CHECK_STAGE

_NO_SUCH_TYPE = re.compile(r"typestr: T\w*, has unsupported type")


def family_of(program: Program, outcome: Outcome, where: str = "") -> str | None:
    """The key of a reduced failure, if it belongs to such a family. `where` is its culprit."""
    if outcome.signature.kind == "crash" and where == AOT_AUTOGRAD:
        # It runs the program's own ops, which raise in their own words if it has misled them.
        snippets = {call.operator for call in program.calls if call.namespace == PYTHON}
        if outcome.stage != "run" and (snippets := snippets - {"graph_break"}):
            return f"crash|tracing after {'+'.join(sorted(snippets))}"
        if outcome.stage == "run" and program.acts:
            acts = "+".join(sorted({act.kind for act in program.acts}))
            return f"crash|{outcome.signature.frame}|{acts}"
    if outcome.stage == CHECK_STAGE and _NO_SUCH_TYPE.search(outcome.detail):
        return "crash|exported in a dtype that the ONNX op lacks"
    return "an autocast region that casts nothing" if _has_idle_autocast(program) else None


def _has_idle_autocast(program: Program) -> bool:
    """Then it is the region that the compiler mishandles, and not an op or a cast in it."""
    if not (program.is_flat and any(call.autocast for call in program.calls)):
        return False
    plain = replace(program, calls=tuple(replace(call, autocast=None) for call in program.calls))
    try:
        dtypes = [
            [each.dtype for each in tensors_in(tuple(evaluate(each, 0).values.values()))]
            for each in (program, plain)
        ]
    except InvalidProgramError:  # its operands only fit once they are cast
        return False
    return dtypes[0] == dtypes[1]
