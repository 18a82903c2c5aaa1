"""Finds the gradients that are taken at a kink or a tie, and the slopes on either side of it.

A true derivative hardly moves when the inputs do by a hair. At a kink it jumps, whichever ops
made the kink, so no op needs a rule of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from corpus.tensors import is_plain, unexpanded
from fuzz.oracle.allowance import largest

RUNS = 48  # enough for each of nine equal elements to be the greatest once
_HAIR, _JUMP, _POLE = 2.0**-40, 2.0**-24, 2.0**10


def by_a_hair(run: int) -> Callable[[Tensor], Tensor]:
    """What moves the inputs in that run. An odd one goes the other way from the one before."""
    generator, hair = torch.Generator().manual_seed(run // 2), -_HAIR if run % 2 else _HAIR

    def move(tensor: Tensor) -> Tensor:
        if is_plain(tensor) and (tensor.is_floating_point() or tensor.is_complex()):
            own = tensor[unexpanded(tensor)]
            own += (
                torch.randn(own.shape, generator=generator, dtype=own.dtype)
                * (own.abs() + 1)
                * hair
            )
        return tensor

    return move


@dataclass
class Sides:
    """The values that one tensor takes a hair away from its inputs."""

    exact: Tensor
    low: Tensor
    high: Tensor
    are_many: Tensor  # it has taken more than two, so several kinks meet in it
    step: float

    @classmethod
    def of(cls, exact: Tensor, first: Tensor) -> Sides:
        none = torch.zeros(exact.shape, dtype=torch.bool)
        return cls(
            exact.double(), first.double(), first.double(), none, _JUMP * (largest(exact) + 1)
        )

    def add(self, moved: Tensor) -> None:
        moved = moved.double()
        is_new = ((moved - self.low).abs() > self.step) & ((moved - self.high).abs() > self.step)
        self.are_many = self.are_many | is_new & (self.high - self.low > self.step)
        self.low, self.high = self.low.minimum(moved), self.high.maximum(moved)

    @property
    def _width(self) -> Tensor:
        return self.high.maximum(self.exact) - self.low.minimum(self.exact)

    @property
    def jumps(self) -> Tensor:
        return ~(self._width <= self.step)

    @property
    def poles(self) -> Tensor:
        """Where a side has no finite slope, so that any value may come."""
        return ~(self._width <= _POLE * self.step / _JUMP)

    def interval(self) -> tuple[Tensor, Tensor]:
        """The valid slopes. Kinks that meet can add up to more than any run has shown."""
        is_between = (self.exact >= self.low - self.step) & (self.exact <= self.high + self.step)
        slack = torch.where(is_between & ~self.are_many, self.step, self._width)
        return self.low.minimum(self.exact) - slack, self.high.maximum(self.exact) + slack
