"""Allows for what a target documents: 64-bit types computed in 32 bits, integers that saturate.

The program is run again with other values in the place of those that left their range. Whatever
element of an output changes has depended on one, and is not judged.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, Program, Ref
from corpus.program.eager import Trace, evaluate, execute, tensors_in
from corpus.program.facts import Rounding
from corpus.program.schema import rounding_of
from corpus.tensors import copy_tensor, is_plain, same, unexpanded
from fuzz.oracle.band import EAGERS
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.grids import tighten_grids
from fuzz.oracle.ranges import Excess, beyond_32_bits, with_room, wrapped_small
from fuzz.oracle.record import Recorded, observed
from fuzz.targets.target import Target

_LIKELY = 2  # the first runs wrap and saturate, as a compiler does
_RUNS = 14
# Their operands that say "to the end" or "for ever" with the largest int64.
_LIMITS = {"Slice": slice(1, None), "Loop": slice(0, 1)}


def as_documented(envelope: Envelope, target: Target) -> Envelope:
    """Float64 is judged as float32, and what depends on a value out of range is not judged."""
    tighten_grids(envelope)
    if not (target.narrows or target.saturates):
        return envelope
    masks = _dependents(envelope._program, envelope._binding, target)
    for band, mask in zip(envelope.bands.values(), masks, strict=True):
        if mask is None or mask.shape != band.undefined.shape:
            band.shapeless = True
        else:
            band.undefined = band.undefined | mask
        if target.narrows and band.eager.dtype == torch.float64:
            band.add(band.eager.float(), EAGERS)
    if target.narrows:
        envelope._seen.update({name: _narrow(each) for name, each in envelope._seen.items()})
    return envelope


def _narrow(seen: Recorded) -> Recorded:
    def narrow(dtypes: tuple[torch.dtype, ...]) -> tuple[torch.dtype, ...]:
        return tuple(torch.float32 if each == torch.float64 else each for each in dtypes)

    return replace(seen, operands=narrow(seen.operands), results=narrow(seen.results))


def _dependents(program: Program, binding: int, target: Target) -> list[Tensor | None]:
    """For each output, the elements that depend on a value out of range. None if its shape does."""
    true = _Run(target, None, {})
    trace = true.of(program, binding)
    right = observed(trace)
    masks: list[Tensor | None] = [torch.zeros_like(each, dtype=torch.bool) for each in right]
    limits = _limits(program, trace, true.overflowed)
    for number in range(_RUNS if true.has_excess else 0):
        run = _Run(target, number, limits, trace)
        for at, other in enumerate(observed(run.of(program, binding))):
            # A compiler may fail on a likely value too, but the wild ones only show what depends.
            if program.outputs[at].name in run.failed:
                masks[at] = None if number < _LIKELY else masks[at]
            elif (mask := masks[at]) is not None:
                masks[at] = mask | ~same(other, right[at]) if other.shape == mask.shape else None
    return masks


def _limits(program: Program, trace: Trace, overflowed: set[str]) -> dict[tuple[str, int], Any]:
    """The settings that a compiler must understand, however large: those that were not computed."""
    return {
        (call.name, at): trace[ref]
        for call in program.calls
        for at, ref in list(enumerate(call.args))[_LIMITS.get(call.operator, slice(0))]
        if isinstance(ref, Ref) and ref.name not in overflowed
    }


@dataclass
class _Run:
    """One run, in which each value out of range gives way to the substitute with this number."""

    target: Target
    number: int | None  # None changes nothing
    limits: dict[tuple[str, int], Any]
    true: Trace | None = None
    has_excess: bool = False
    overflowed: set[str] = field(default_factory=set)  # by arithmetic, and all that follows
    failed: set[str] = field(default_factory=set)  # on a substitute, and all that follows

    def of(self, program: Program, binding: int) -> Trace:
        self._generator = torch.Generator().manual_seed(self.number or 0)
        return evaluate(program, binding, self._step, self._input)

    def _input(self, value: Tensor) -> Tensor:
        self._narrowed(tensor := copy_tensor(value))
        return tensor

    def _step(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        read = {ref.name for ref in call.refs()}
        args = tuple(self.limits.get((call.name, at), arg) for at, arg in enumerate(args))
        moves = rounding_of(call) is Rounding.MOVES
        if self.target.narrows and not moves:  # for those, a number is a position
            args = tuple(map(self._scalar, args))
        if read & self.failed:
            return self._fail(call)
        try:
            wide = with_room(call, args, kwargs) if self.target.saturates else []
            results = tensors_in(result := execute(call, args, kwargs))
            found = [self._narrowed(each) for each in results]
            pairs = zip(results, wide, strict=False)
            found += [self._change(own, wrapped_small(own, true)) for own, true in pairs]
        except Exception:
            if self.true is None:
                raise
            return self._fail(call)
        if (any(found) and not moves) or read & self.overflowed:
            self.overflowed.add(call.name)
        return result

    def _fail(self, call: Call) -> Any:
        assert self.true is not None
        self.failed.add(call.name)
        return self.true.values[call.name]

    def _scalar(self, arg: Any) -> Any:
        if type(arg) is not int or not -(1 << 63) <= arg < 1 << 63:
            return arg
        return tensor.item() if self._narrowed(tensor := torch.tensor(arg)) else arg

    def _narrowed(self, tensor: Tensor) -> bool:
        applies = self.target.narrows and is_plain(tensor)
        return applies and self._change(tensor, beyond_32_bits(tensor))

    def _change(self, tensor: Tensor, excess: Excess | None) -> bool:
        """In place, so that views and later writes stay as they were."""
        if excess is None:
            return False
        self.has_excess = True
        if self.number is not None:
            first = unexpanded(tensor)
            tensor[first].copy_(excess.substitute(self.number, self._generator)[first])
        return True
