"""The results that a correct compiler may give for one tensor, as far as samples have shown."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from corpus.tensors import same
from fuzz.oracle.allowance import WIDE, eps, is_half, largest
from fuzz.oracle.kinks import Sides
from fuzz.oracle.open_result import Undefined

ULPS = 2  # accepted without further thought, and added to every envelope
_SLACK = 1.0  # a result must be further outside the samples than this many times their spread
_HALF_SLACK = 0.35  # the samples are far rougher than a kernel that computes in float32
EAGERS = 4.0  # a whole tensor may be this many times as far from the float64 result as eager's
BROAD = 16  # an error is that of the whole tensor if it is spread over as many elements
_POOLED = 8.0  # times the error that eager has in an element's row and column


def ulp(values: Tensor, dtype: torch.dtype) -> Tensor:
    limits = torch.finfo(dtype)
    return (values.abs() + limits.tiny) * limits.eps


@dataclass
class Band:
    """Two tests: each element lies within a range, and the whole is near the float64 result."""

    eager: Tensor
    exact: Tensor  # the float64 result
    low: Tensor  # over the finite samples
    high: Tensor
    nonfinite: Tensor  # some sample was NaN or infinite
    varies: Tensor  # some sample was not what eager gave
    undefined: Tensor
    shapeless: bool = False  # even the shape has no single right answer
    floor: Tensor | float = 0.0  # the least that is allowed, where the samples are few
    roughest: float = 0.0  # the largest whole error that the samples allow
    sides: Sides | None = None  # of a gradient at kinks
    choice: Undefined | None = None  # for indices of ties

    @classmethod
    def around(cls, eager: Tensor, undefined: Tensor | None) -> Band:
        none = torch.zeros(eager.shape, dtype=torch.bool)
        undefined_here = none if undefined is None else undefined
        low = high = eager
        if eager.is_floating_point():
            finite, wide = eager.isfinite(), eager.to(WIDE)
            low, high = torch.where(finite, wide, math.inf), torch.where(finite, wide, -math.inf)
        nonfinite = ~finite if eager.is_floating_point() else none
        return cls(eager, eager, low, high, nonfinite, none, undefined_here, undefined is None)

    def add(self, sample: Tensor, weight: float = 0.0) -> None:
        """A correct result's whole error may be `weight` times this sample's."""
        if sample.shape != self.eager.shape:
            self.shapeless = True
            return
        sample = sample.to(self.eager.dtype)
        self.varies = self.varies | ~same(sample, self.eager)
        if sample.is_floating_point():
            finite, sample = sample.isfinite(), sample.to(WIDE)
            self.nonfinite = self.nonfinite | ~finite
            self.low = torch.where(finite, self.low.minimum(sample), self.low)
            self.high = torch.where(finite, self.high.maximum(sample), self.high)
            self.roughest = max(self.roughest, weight and weight * self.error_of(sample))

    def pool(self) -> None:
        """Let each element err as much as eager's do around it, where samples are few or dear."""
        if self.eager.is_floating_point() and self.eager.dim() and self.eager.numel():
            squares = self._errors(self.eager).reshape(-1, self.eager.shape[-1]).square()
            if min(squares.shape) < BROAD:
                typical = squares.mean().expand_as(squares)
            else:
                typical = squares.mean(1, keepdim=True) * squares.mean(0) / squares.mean()
            self.floor = _POOLED * self.unit * typical.sqrt().nan_to_num(0).view(self.eager.shape)

    @property
    def masked(self) -> Tensor:
        """Elements that nothing can be said about."""
        if self.shapeless:
            return torch.ones_like(self.undefined)
        if self.eager.is_floating_point():
            return self.undefined | (self.nonfinite & self.low.isfinite())
        return self.varies if self._choice else self.undefined | self.varies

    @property
    def _choice(self) -> Undefined | None:
        """Once rounding can change the order, what eager saw as the ties says nothing."""
        return None if self.varies.any() else self.choice

    @property
    def allowed(self) -> Tensor:
        """How far from eager's result a correct one may lie."""
        if not self.eager.is_floating_point():
            return torch.zeros(self.eager.shape, dtype=WIDE)
        eager = self.eager.to(WIDE)
        slack = (_HALF_SLACK if is_half(self.eager.dtype) else _SLACK) * (self.high - self.low)
        reach = ((self.high - eager).maximum(eager - self.low) + slack).clamp_min(self.floor)
        return (reach + ULPS * ulp(eager, self.eager.dtype)).nan_to_num(0, 0, 0)

    def outside(self, actual: Tensor) -> Tensor:
        inside = same(actual, self.eager) | self.masked
        if self.eager.is_floating_point():
            wide, allowed = actual.to(WIDE), self.allowed
            inside |= (wide - self.eager.to(WIDE)).abs() <= allowed
            inside |= self.nonfinite & self.varies & ~actual.isfinite()
            if self.sides:
                low, high = self.sides.interval()
                room = allowed + ULPS * ulp(wide, actual.dtype).nan_to_num(0, 0, 0)
                inside |= self.sides.jumps & (wide >= low - room) & (wide <= high + room)
        elif (choice := self._choice) and choice.accepts:
            inside |= self.undefined & choice.accepts(actual)
            if choice.distinct is not None:
                inside &= ~_repeats(actual, choice.distinct)
        return ~inside

    def rejects(self, actual: Tensor) -> bool:
        return bool(self.outside(actual).any()) or self.is_rough(actual)

    @cached_property
    def unit(self) -> float:
        """Errors are measured in it, so that their squares do not overflow."""
        return largest(self.eager.to(WIDE)) or 1.0

    def _errors(self, values: Tensor) -> Tensor:
        """Against the float64 result, and zero where there is no one right value."""
        errors = ((values.to(WIDE) - self.exact) / self.unit).nan_to_num(0, 0, 0)
        return errors.masked_fill_(self.masked | self.sides.jumps if self.sides else self.masked, 0)

    def error_of(self, values: Tensor) -> float:
        """The root of the mean square."""
        return float(self._errors(values).norm()) * self.unit / math.sqrt(max(values.numel(), 1))

    def spread(self, values: Tensor) -> float:
        """Over about how many elements the error is spread."""
        squares = self._errors(values).square()
        squares = squares / squares.max()
        return float((squares.sum().square() / squares.square().sum()).nan_to_num(0))

    def factor(self, values: Tensor) -> float:
        """The multiple of the float64 result that comes nearest to these values."""
        exact = -self._errors(torch.zeros_like(values))
        return 1 + float(
            ((self._errors(values) * exact).sum() / exact.square().sum()).nan_to_num(0)
        )

    @property
    def size(self) -> float:
        """The error of a result that is all zeros."""
        return self.error_of(torch.zeros_like(self.eager))

    @property
    def eagers_error(self) -> float:
        """It may be exact by luck. Rounding a result alone gives a fifth of an ulp."""
        return max(self.error_of(self.eager), self.size * eps(self.eager.dtype) / 8)

    @property
    def most_error(self) -> float:
        ulps = 0 if is_half(self.eager.dtype) else ULPS * self.size * eps(self.eager.dtype)
        return max(EAGERS * self.eagers_error, self.roughest) + ulps

    def is_rough(self, actual: Tensor) -> bool:
        """Whether the tensor as a whole is too far off, though each element may be near enough."""
        if not actual.is_floating_point() or actual.numel() < 2 * BROAD or self.shapeless:
            return False
        if self.error_of(actual) <= self.most_error or self.spread(actual) < BROAD:
            return False
        return len(self.exact.unique()) >= BROAD  # else it is a few errors, and copies of them

    def multiple(self, actual: Tensor) -> float:
        """Its error as a multiple of eager's."""
        return self.error_of(actual) / own if (own := self.eagers_error) else 1.0


def _repeats(indices: Tensor, dim: int) -> Tensor:
    """The elements that are equal to an earlier one along that dim."""
    ordered, order = indices.sort(dim=dim, stable=True)
    again = ordered.diff(dim=dim, prepend=ordered.narrow(dim, 0, 1) - 1) == 0
    return torch.zeros_like(again).scatter(dim, order, again)
