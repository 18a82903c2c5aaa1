"""The contents and memory layouts of input tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from corpus.tensors import copy_tensor

# Fills a flat array of the given length.
Filler = Callable[[np.random.Generator, int], np.ndarray]

_MARGIN = 0.05
_LANDMARKS = (0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -3.0, 6.0, 20.0, -20.0, 100.0, -100.0, 1e-4, 1e3)


@dataclass(frozen=True)
class Domain:
    """Where an op is finite and well conditioned. Only a soft domain is ever left on purpose."""

    low: float = -math.inf
    high: float = math.inf
    nonzero: bool = False
    soft: bool = True

    def holds(self, tensors: Sequence[torch.Tensor]) -> bool:
        for tensor in tensors:
            if tensor.numel():
                low, high = (each.item() for each in torch.aminmax(tensor))
                if not (self.low <= low and high <= self.high):
                    return False
                if self.nonzero and not tensor.double().abs().min().item() >= _MARGIN:
                    return False
        return True

    def filler(self, dtype: torch.dtype, special: bool) -> Filler:
        low = max(self.low, -4 if dtype.is_signed else 0)
        high = min(self.high, 1 if dtype == torch.bool else max(low, 0) + 5)

        def fill(rng: np.random.Generator, count: int) -> np.ndarray:
            if not dtype.is_floating_point:
                values = rng.integers(math.ceil(low), math.floor(high), count, endpoint=True)
                return np.where(values == 0, 1, values) if self.nonzero else values
            values = rng.uniform(low, high, count).round(1 if special else 2).clip(low, high)
            return np.where(abs(values) < 2 * _MARGIN, 0.5, values) if self.nonzero else values

        return fill


POSITIVE = Domain(_MARGIN)
NON_NEGATIVE = Domain(0)
ABOVE_ONE = Domain(1 + _MARGIN)
UNIT = Domain(-0.97, 0.97)
PROBABILITY = Domain(0.02, 0.98)
MODERATE = Domain(-8, 8)
NONZERO = Domain(nonzero=True)
# For kernels that turn values into addresses or loop counts.
BOUNDED = Domain(-1000, 1000, soft=False)


def ordinary(dtype: torch.dtype) -> list[Filler]:
    """Few digits keep repros short. They are still inexact in binary, so rounding shows."""
    if dtype == torch.bool:
        return [lambda rng, n: rng.random(n) < 0.5]
    if dtype.is_floating_point:
        return [
            lambda rng, n: rng.standard_normal(n).round(2),
            lambda rng, n: rng.standard_normal(n).round(3),
            lambda rng, n: rng.uniform(-5, 5, n).round(2),
        ]
    sign = -1 if dtype.is_signed else 0
    return [
        lambda rng, n: rng.integers(9 * sign, 10, n),
        lambda rng, n: rng.integers(100 * sign, 101, n),
        lambda rng, n: rng.integers(1, 128, n),
    ]


def special(dtype: torch.dtype) -> list[Filler]:
    if dtype == torch.bool:
        return [
            lambda rng, n: np.zeros(n),
            lambda rng, n: np.ones(n),
            lambda rng, n: rng.random(n) < 0.1,
            lambda rng, n: rng.random(n) < 0.9,
        ]
    if dtype.is_floating_point:
        return [
            lambda rng, n: rng.integers(-2, 3, n),
            lambda rng, n: rng.integers(-7, 8, n) / 2,
            lambda rng, n: rng.integers(-30, 31, n) / 10,
            lambda rng, n: rng.choice(_LANDMARKS, n),
            lambda rng, n: -rng.uniform(0.5, 5, n).round(2),
            lambda rng, n: (rng.standard_normal(n) * 60).round(1),
            lambda rng, n: (rng.standard_normal(n) + 100).round(2),
            lambda rng, n: (rng.standard_normal(n) * 1e-3).round(6),
        ]
    info = torch.iinfo(dtype)
    edges = [info.min, info.min + 1, info.max - 1, info.max, 0, 1, 2]
    edges += [
        each for each in (-1, 255, 256, 2**24 + 1, 2**31, 2**53 + 1) if info.min < each < info.max
    ]
    return [
        lambda rng, n: rng.integers(max(info.min, -1), 3, n),
        lambda rng, n: rng.choice(edges, n),
        lambda rng, n: rng.integers(info.min, info.max, n, endpoint=True),
        lambda rng, n: rng.integers(max(info.min, -100), 0 if info.min else 256, n),
    ]


def exactly(values: np.ndarray) -> Filler:
    return lambda rng, count: values.ravel()


def of_one_sign(fill: Filler, sign: int) -> Filler:
    """A zero that slips in, from a masked lane or as a start value, then stands out."""
    return lambda rng, count: sign * (abs(fill(rng, count)) + 1)


def with_nonfinite(fill: Filler, kinds: Sequence[float]) -> Filler:
    def sprinkled(rng: np.random.Generator, count: int) -> np.ndarray:
        values = fill(rng, count).astype(np.float64)
        if count:
            spots = rng.integers(0, count, 1 + count // 12)
            values[spots] = rng.choice(kinds, len(spots))
        return values

    return sprinkled


def make(fill: Filler, seed: int, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    values = torch.from_numpy(fill(np.random.default_rng(seed), math.prod(shape)))
    return torch.empty(tuple(shape), dtype=dtype).copy_(values.reshape(tuple(shape)))


def permuted(tensor: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """The same values, with the dims laid out in memory in the given order."""
    back = [order.index(dim) for dim in range(len(order))]
    return copy_tensor(
        tensor.permute(*order).clone(memory_format=torch.contiguous_format).permute(back)
    )


def sliced(tensor: torch.Tensor, dim: int, step: int, margin: int) -> torch.Tensor:
    """The same values, as every `step`-th entry of a longer dim."""
    shape, size = list(tensor.shape), tensor.shape[dim]
    shape[dim] = size * step + margin
    part = tensor.new_zeros(shape)[(slice(None),) * dim + (slice(None, size * step, step),)]
    return copy_tensor(part.copy_(tensor))


def expanded(tensor: torch.Tensor, dim: int) -> torch.Tensor:
    first = tensor.narrow(dim, 0, 1).clone(memory_format=torch.contiguous_format)
    return copy_tensor(first.expand(tensor.shape))
