"""Finds the gradients that are taken at a kink or a tie, where no one value is the right one.

A true derivative hardly moves when the inputs do by a hair. At a kink it jumps, whichever ops
made the kink, so no op needs a rule of its own.
"""

from __future__ import annotations

from collections.abc import Collection

import torch
from torch import Tensor

from corpus.errors import InvalidProgramError
from corpus.program import Program, schema
from corpus.program.edit import owners
from corpus.tensors import is_plain, unexpanded
from fuzz.oracle.allowance import largest
from fuzz.oracle.noise import wide_run
from fuzz.oracle.record import Recorded

_RUNS = 48  # enough for each of nine equal elements to be the greatest once
_HAIR, _JUMP = 2.0**-40, 2.0**-24


def kink_masks(
    program: Program, seen: dict[str, Recorded], backward: Collection[str], hasty: bool = False
) -> list[Tensor]:
    """For each output, the elements that follow from a backward pass and jump or are not finite."""
    generator = torch.Generator().manual_seed(0)

    def move(tensor: Tensor) -> Tensor:
        if is_plain(tensor) and (tensor.is_floating_point() or tensor.is_complex()):
            own = tensor[unexpanded(tensor)]
            steps = torch.randn(own.shape, generator=generator, dtype=own.dtype)
            own += steps * (own.abs() + 1) * _HAIR
        return tensor

    try:
        exact = [each.double() for each in wide_run(program, 0, seen, 0, None)]
    except InvalidProgramError:
        return [torch.tensor(False)] * len(program.outputs)
    masks = [~each.isfinite() for each in exact]
    for _ in range(_RUNS // 4 if hasty else _RUNS):
        try:
            moved = wide_run(program, 0, seen, 0, None, move)
        except InvalidProgramError:
            continue  # it left an op's domain
        for mask, base, other in zip(masks, exact, moved, strict=True):
            if base.shape == other.shape and base.numel():
                mask |= ~((other.double() - base).abs() <= _JUMP * (largest(base) + 1))
    later = _downstream(program, backward)
    return [mask & (ref.name in later) for mask, ref in zip(masks, program.outputs, strict=True)]


def _downstream(program: Program, names: Collection[str]) -> set[str]:
    memory, found = owners(program), set(names)
    for call in program.calls:
        if call.name in found or any(memory[ref.name] & found for ref in call.refs()):
            found.update([call.name], *(memory[ref.name] for ref in schema.written(call)))
    return found
