"""How large the rounding error of a sum may be, by its length and by the dtype that holds it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from corpus.program import Call, schema
from corpus.program.facts import Rounding, facts, plain_name
from corpus.program.schema import rounding_of
from corpus.tensors import is_plain

_OVER_THE_LAST_DIM = {"matmul", "mm", "bmm", "mv", "dot", "linear", "addmm", "addmv", "baddbmm"}
_LEAST_MIXED, _SHORTEST_DIM, _MOST_LOOKED_AT = 16, 8, 1 << 14
_SIGN_CHANGES = 0.15  # between neighbours. Random signs give 0.5, and sorted ones nearly 0


@dataclass(frozen=True)
class Terms:
    """What each element of a call's result adds up."""

    count: int = 1
    # Their signs alternate, so no partial sum grows far beyond the result and their 2-norm.
    are_mixed: bool = False
    divisor: int = 1  # at least this many are averaged


def terms_of(call: Call, operands: list[Tensor], results: list[Tensor]) -> Terms:
    kind = rounding_of(call)
    if kind not in (Rounding.SUMS, Rounding.COMPOSITE, Rounding.LOGARITHMIC) or not operands:
        return Terms()
    if not results or not all(is_plain(t) and t.numel() for t in (operands[0], results[0])):
        return Terms()
    starts_from_self = call.operator.startswith(("add", "badd")) and len(operands) > 2
    factors = operands[1:3] if starts_from_self else operands[:2]
    count = _count(call, factors, operands, results[0])
    if kind is not Rounding.SUMS or count < _LEAST_MIXED or facts(call.op).atomic:
        return Terms(count)
    if results[0].dtype not in (torch.float32, torch.float16, torch.bfloat16):
        return Terms(count)  # the squares of a float64 may overflow
    divisor = operands[0].numel() // results[0].numel() if facts(call.op).averages else 1
    return Terms(count, any(_alternates(each, count) for each in factors), max(divisor, 1))


def _count(call: Call, factors: list[Tensor], operands: list[Tensor], result: Tensor) -> int:
    """It may be too high, for an op whose terms are not known."""
    name, x = plain_name(call.operator).lower(), factors[0]
    if call.namespace == "aten" and torch.Tag.pointwise in schema.function(call.op).tags:  # type: ignore[attr-defined]
        return 1
    if name in _OVER_THE_LAST_DIM and x.dim():
        return max(x.shape[-1], 1)
    if name.startswith("conv") and "backward" not in name and factors[-1].dim() > 2:
        return max(factors[-1].numel() // max(min(factors[-1].shape[:2]), 1), 1)
    count = max(max(each.numel() // result.numel(), *each.shape, 1) for each in operands)
    if "norm" not in name or x.dim() < 2:
        return count
    # Its sums run over several dims, and its result keeps them.
    named = schema.named_args(call) if call.namespace == "aten" else {}
    if isinstance(shape := named.get("normalized_shape"), tuple) and all(
        isinstance(each, int) for each in shape
    ):
        return max(count, math.prod(shape), x.numel() // math.prod(shape) * ("backward" in name))
    return max(count, x.numel() // min(x.shape[:2]))


def _alternates(factor: Tensor, count: int) -> bool:
    """Whether its signs keep changing along each dim that may be summed over."""
    if not (is_plain(factor) and factor.is_floating_point() and factor.element_size() > 1):
        return False
    sizes = list(enumerate(factor.shape))
    dims = [at for at, size in sizes if size == count]
    dims = dims or [at for at, size in sizes if size >= _SHORTEST_DIM]
    for dim in dims:
        rows = factor.movedim(dim, -1)
        while rows.dim() > 1 and rows.numel() > _MOST_LOOKED_AT:
            rows = rows[0] if len(rows) == 1 else rows[::2]
        signs = rows.sign()
        if (signs[..., 1:] * signs[..., :-1] < 0).float().mean() < _SIGN_CHANGES:
            return False
    return bool(dims)


def growth(count: int) -> float:
    """Errors add up like a random walk over the terms, and drift if the terms are alike."""
    return math.sqrt(count) / 8 + count / 128


def sum_error(
    terms: Terms,
    result: Tensor,
    norm: Callable[[int], Tensor],
    share: float,
    half_eps: float | None,
) -> Tensor:
    """For each element, the number whose ulp is the unit of its error.

    `norm(p)` is the p-norm of each element's terms. `share` is an ulp of the accumulator in ulps
    of the result. With `half_eps`, the accumulator is the half type of that precision.
    """
    if not terms.are_mixed and half_eps is None:
        return norm(1) * (1 + growth(terms.count) * share)
    size, length = result.abs(), norm(2) / math.sqrt(terms.divisor)
    partial_sums = size + length if terms.are_mixed else norm(1)
    alike = (size / (length * math.sqrt(terms.count))).nan_to_num(0, 0, 0).clamp_max(1)
    if half_eps is None:
        walk, drift = math.sqrt(terms.count) / 8, terms.count / 128 * alike
        return partial_sums + (partial_sums * walk + size * drift) * share
    # Equal terms are all rounded one way, and a sum stalls once its terms are under half an ulp.
    stalled = max(0, 1 - 1 / (terms.count * half_eps)) / half_eps
    drift = (alike**16 * terms.count / 8 + alike**2 * stalled).clamp_max(1 / half_eps)
    return partial_sums * (1 + math.sqrt(terms.count) / 8) + size * drift
