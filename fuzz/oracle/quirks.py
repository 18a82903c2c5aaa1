"""Where eager is no reference: its own kernels disagree with each other, or it is plainly wrong.

Each rule takes a call's arguments and its first result, and tells which elements to leave out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from corpus.program.eager import tensors_in
from corpus.tensors import addresses

Named = dict[str, Any]
Quirk = Callable[[Named, Tensor], Tensor | bool]
_MAX_OF_BAG = 2  # a mode of `embedding_bag`


def _finite(*tensors: Tensor) -> bool:
    return all(each.isfinite().all() for each in tensors)


def _nonfinite_scores(named: Named, result: Tensor) -> bool:
    """One of eager's attention kernels gives NaN for these, and another 0."""
    return not _finite(named["query"], named["key"], named["value"])


def _scaled_product(named: Named, result: Tensor) -> bool:
    """BLAS scales the sum and skips it for `alpha=0`. Eager's own loop scales every term."""
    factors = tensors_in([arg for name, arg in named.items() if name != "self"])
    return not math.isfinite(named["alpha"]) or (named["alpha"] == 0 and not _finite(*factors))


def _nonfinite_times_padding(named: Named, result: Tensor) -> bool:
    """One of eager's convolutions multiplies the weights by the padding, and another skips it."""
    padding = named["padding"]
    pads = padding == "same" if isinstance(padding, str) else bool(torch.tensor(padding).any())
    return pads and not _finite(named["weight"])


def _nonfinite_neighbours(named: Named, result: Tensor) -> bool:
    """An interpolation may read an element with a weight of zero, or not read it."""
    return not _finite(tensors_in(list(named.values()))[0])


def _nan_in_a_bag(named: Named, result: Tensor) -> Tensor | bool:
    """Eager's maximum of a bag keeps a NaN that comes first, and drops one that comes later."""
    return named["mode"] == _MAX_OF_BAG and named["weight"].isnan().any(0)


def _nan_in_a_distance(named: Named, result: Tensor) -> Tensor | bool:
    """For these orders, eager treats a NaN here in another way than in its other norms."""
    if named["p"] and not math.isinf(named["p"]):
        return False
    if "self" in named:
        return ~torch.pdist(named["self"], 1).isfinite()
    return ~torch.cdist(named["x1"].double(), named["x2"].double(), 1).isfinite()


def _polygamma_limits(named: Named, result: Tensor) -> Tensor | bool:
    """Eager gives a large number at trigamma's poles, and NaN for a higher one's limit of zero."""
    x = named["self"].double()
    return named["n"] > 0 and ((x < 0) & (x == x.round()) if named["n"] == 1 else x.isinf())


def _overflow_times_zero(named: Named, result: Tensor) -> Tensor | bool:
    """If some factors overflow even float64, their order decides between zero and NaN."""
    if not result.is_floating_point():
        return False
    large = named["self"].double().abs().nan_to_num(1, 1).clamp_min(1)
    whole = large.prod() if named.get("dim") is None else large.prod(named["dim"])
    return whole.isinf().reshape(result.shape) & ((result == 0) | result.isnan())


def _overlapping_base(named: Named, result: Tensor) -> bool:
    """Eager's copy keeps the strides of overlapping windows, so a write shows in several places."""
    return not result.is_contiguous() and len(addresses(result).unique()) < result.numel()


def _overlapping_factor(named: Named, result: Tensor) -> bool:
    """Eager's product of int8 matrices leaves its result unwritten for such strides."""
    return any(len(addresses(t).unique()) < t.numel() for t in (named["self"], named["mat2"]))


def _lowest_integer(named: Named, result: Tensor) -> Tensor:
    """It has no absolute value, so eager's greatest common divisor with it can be negative."""
    lowest = torch.iinfo(result.dtype).min
    left, right = (named[name].to(result.dtype) == lowest for name in ("self", "other"))
    return (left | right) & (lowest < 0)


def _overflowing_multiple(named: Named, result: Tensor) -> Tensor:
    """Eager wraps it before taking the absolute value in wide dtypes, and after in narrow ones."""
    left, right = (named[name].to(result.dtype) for name in ("self", "other"))
    exact = (left.double() * right.double() / left.gcd(right).clamp_min(1)).abs()
    is_signed = result.dtype.is_signed
    return _lowest_integer(named, result) | (exact > torch.iinfo(result.dtype).max) & is_signed


QUIRKS: dict[str, Quirk] = {
    "nonfinite scores": _nonfinite_scores,
    "scaled product": _scaled_product,
    "nonfinite times padding": _nonfinite_times_padding,
    "nonfinite neighbours": _nonfinite_neighbours,
    "nan in a bag": _nan_in_a_bag,
    "nan in a distance": _nan_in_a_distance,
    "polygamma limits": _polygamma_limits,
    "overflow times zero": _overflow_times_zero,
    "overlapping base": _overlapping_base,
    "overlapping factor": _overlapping_factor,
    "lowest integer": _lowest_integer,
    "overflowing multiple": _overflowing_multiple,
}
