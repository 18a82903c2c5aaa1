"""Sets a program's float64 calls apart, so that the rounding of narrower floats cannot hide them.

A float32 value upstream widens the envelope of everything after it to float32's precision. Handed
in as an input it is exact, and the float64 calls answer for their own errors alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import torch

from corpus.errors import InvalidProgramError
from corpus.program import Program
from corpus.program.eager import evaluate, tensors_in
from corpus.program.edit import cut, prune
from corpus.tensors import is_plain
from fuzz.oracle.allowance import WIDE, largest
from fuzz.oracle.observations import OUTPUT, Observations

# Far above float64's own rounding, and far below float32's.
_TELLING_ERROR = 2.0**-40


def in_doubt(expected: Observations, actual: Observations) -> tuple[int, ...]:
    """The float64 outputs that differ by more than float64's rounding usually explains."""
    names = (n for n, each in expected.items() if n.place == OUTPUT and torch.is_tensor(each))
    return tuple(
        at
        for at, (want, got) in enumerate((expected[name], actual[name]) for name in names)
        if want.dtype == got.dtype == WIDE
        and is_plain(want)
        and want.shape == got.shape
        and not torch.equal(want, got)
        and largest(got - want) > _TELLING_ERROR * largest(want)
    )


def float64_part(program: Program, outputs: Sequence[int]) -> Program | None:
    """The float64 calls behind these outputs. None if there are none, or nothing but them."""
    try:
        whole = prune(replace(program, outputs=tuple(program.outputs[at] for at in outputs)))
        values = evaluate(whole).values
        others = {
            call.name
            for call in whole.ops
            if any(each.dtype != WIDE for each in tensors_in(values[call.name])[:1])
        }
        part = cut(whole, others) if others else None
    except InvalidProgramError:
        return None
    return part if part and part.ops and part.arguments else None
