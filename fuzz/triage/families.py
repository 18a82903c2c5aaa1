"""Failures that are one bug whichever ops show it, although their errors and blames differ."""

from __future__ import annotations

import re
from dataclasses import replace

from corpus.errors import InvalidProgramError
from corpus.program import PYTHON, Program
from corpus.program.eager import evaluate, tensors_in
from fuzz.findings.details import Blame
from fuzz.oracle.verdict import Outcome
from fuzz.targets.onnx_export import CHECK_STAGE

_SHAPE_CHECKS = ("torch/_meta_registrations", "torch/_refs/", "torch/_prims_common/")
_NO_SUCH_TYPE = re.compile(r"typestr: T\w*, has unsupported type")


def family_of(program: Program, outcome: Outcome, blame: Blame | None) -> str | None:
    """The key of a reduced failure, if it belongs to such a family."""
    snippets = sorted({call.operator for call in program.calls if call.namespace == PYTHON})
    if snippets and blame and any(each in blame.file for each in _SHAPE_CHECKS):
        # The snippet is traced wrongly, so that any op after it rejects its shape.
        return f"crash|a shape check after {'+'.join(snippets)}"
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
