"""A quantised output may be one step off at a rounding tie, and no more."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, Ref
from corpus.program.edit import observe
from corpus.program.facts import facts
from fuzz.oracle.band import Band
from fuzz.oracle.envelope import Envelope

# Each element of their result is one of their first operand's.
_REARRANGING = frozenset(
    """Identity Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Split Gather
    DepthToSpace SpaceToDepth""".split()  # noqa: SIM905
)


@dataclass
class GridBand(Band):
    """Where the samples jump, only the steps that they have reached are right.

    A plain band gives up on an integer that varies, and gives a float its spread again as slack.
    """

    step: float = field(default=1.0, kw_only=True)  # the smallest

    def add(self, sample: Tensor, *args: Any, **kwargs: Any) -> None:
        super().add(sample, *args, **kwargs)
        if not self.eager.is_floating_point() and sample.shape == self.eager.shape:
            self.low = self.low.double().minimum(sample.double())
            self.high = self.high.double().maximum(sample.double())

    @property
    def masked(self) -> Tensor:
        return (
            super().masked if self.eager.is_floating_point() or self.shapeless else self.undefined
        )

    def outside(self, actual: Tensor) -> Tensor:
        wide, half = actual.double(), self.step / 2
        is_beyond = ~((wide > self.low - half) & (wide < self.high + half)) & ~self.masked
        if not self.eager.is_floating_point():
            return is_beyond
        return super().outside(actual) | (is_beyond & (self.high - self.low > half))


def tighten_grids(envelope: Envelope) -> None:
    """Only for what follows one quantiser. Behind several, samples can miss a rare run of jumps."""
    program, depth = envelope._program, dict[str, int]()
    for call in program.calls:
        before = max((depth.get(ref.name, 0) for ref in call.refs()), default=0)
        depth[call.name] = before + facts(call.op).quantises
    makers, trace = {call.name: call for call in program.calls}, None
    for (name, band), ref in zip(list(envelope.bands.items()), program.outputs, strict=True):
        if depth.get(ref.name) != 1:
            continue
        step, (maker, item) = 1.0, _origin(makers, ref)
        if maker and facts(maker.op).scales:
            trace = trace or observe(program, envelope._binding)
            if not torch.is_tensor(scale := trace[maker.args[1]]) or not scale.numel():
                continue
            step, (maker, item) = float(scale.abs().min()), _origin(makers, maker.args[0])
        if maker and facts(maker.op).quantises and not item and step > 0:
            held = {each.name: getattr(band, each.name) for each in fields(Band)}
            envelope.bands[name] = grid = GridBand(**held, step=step)
            grid.add(band.eager)
            grid.add(band.exact)


def _origin(makers: dict[str, Call], ref: Ref) -> tuple[Call | None, int | None]:
    """The call that computed a value's elements, and which of its results they were."""
    while (call := makers.get(ref.name)) and call.operator in _REARRANGING:
        ref = call.args[0]
    return call, ref.item
