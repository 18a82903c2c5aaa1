"""A result, or a part of one, that has no single right answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Undefined:
    result: int
    mask: Tensor
    choices: int | None = None  # for an index: any value below this may come back
    # Given a target's result for that output, the elements that are valid answers.
    accepts: Callable[[Tensor], Tensor] | None = None
    is_random: bool = False
    distinct: int | None = None  # the dim along which no index may come twice


def does_not_fit(floats: Tensor, dtype: torch.dtype) -> Tensor:
    """The elements that an integer dtype cannot hold, NaN included."""
    limits, whole = torch.iinfo(dtype), floats.double().trunc()
    return ~((whole >= limits.min) & (whole < float(limits.max + 1)))
