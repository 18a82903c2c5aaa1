"""Keeps to what the standard defines. Where it is silent, no result of a compiler is wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from corpus.program import Call
from corpus.program.eager import execute, tensors_in
from corpus.program.facts import Rounding, facts


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# IEEE 754 says what these make of NaN and infinities. Of `Max`, `TopK` and the like nobody does.
_IEEE = _names(
    """Add Sub Mul Div Neg Abs Sqrt Reciprocal Exp Log Floor Ceil Round Sum IsNaN IsInf Equal Less
    Greater LessOrEqual GreaterOrEqual ReduceSum CumSum Shape Size ScatterND SequenceConstruct
    SplitToSequence"""
)
# An integer result of these may not fit, and may then wrap or saturate.
_GROWING = _names(
    """Add Sub Mul Pow Neg Abs PRelu MatMul Gemm Einsum CumSum CumProd ReduceSum ReduceProd ReduceL1
    ReduceSumSquare ScatterElements ScatterND"""
)
_POSITIONS = {"CumSum": 1, "CumProd": 1, "ScatterElements": 1, "ScatterND": 1}
_EXACT_IN_FLOAT64 = 2.0**53
_LARGEST = {torch.float16: 2e3, torch.bfloat16: 1e4}
_LARGEST_OTHERWISE = 1e9


def takes_nonfinite(op: str) -> bool:
    return facts(op).rounding is Rounding.MOVES or op.split(".")[1] in _IEEE


def is_finite(tensor: torch.Tensor) -> bool:
    return not tensor.is_floating_point() or bool(tensor.isfinite().all())


def is_tame(tensor: torch.Tensor) -> bool:
    """Finite, and far enough from overflow that the order of later sums does not decide it."""
    if not tensor.is_floating_point() or not tensor.numel():
        return True
    return tensor.abs().max().item() <= _LARGEST.get(tensor.dtype, _LARGEST_OTHERWISE)


def overflows(call: Call, args: Sequence[Any], kwargs: dict[str, Any], result: Any) -> bool:
    first = tensors_in(result)[:1]
    if call.operator not in _GROWING or first[0].is_floating_point() or not first[0].numel():
        return False
    if first[0].dtype == torch.bool:
        return False
    position = 1 if call.operator.startswith("Reduce") else _POSITIONS.get(call.operator)
    wide = tuple(x if x is None or at == position else x.double() for at, x in enumerate(args))
    true, limits = tensors_in(execute(call, wide, kwargs))[0], torch.iinfo(first[0].dtype)
    low, high = true.min().item(), true.max().item()
    # A float64 cannot tell the last int64 that fits from the first that does not.
    room = 1 if limits.max < _EXACT_IN_FLOAT64 else 0.999
    return not limits.min * room <= low <= high <= limits.max * room
