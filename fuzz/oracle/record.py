"""One eager run, noting what each call really returned, for the oracle's re-runs to follow."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from corpus.program import Call, Program, schema
from corpus.program.eager import Trace, evaluate, execute, tensors_in
from corpus.program.facts import Rounding, facts
from corpus.program.schema import rounding_of
from corpus.tensors import dense, identical, is_plain, real
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.open_result import Undefined
from fuzz.oracle.sums import Terms, terms_of
from fuzz.oracle.undefined import undefined_in


@dataclass(frozen=True)
class Recorded:
    operands: tuple[torch.dtype, ...]
    results: tuple[torch.dtype, ...]
    views: tuple[bool, ...]  # whether each result shares memory with an operand
    undefined: tuple[Undefined, ...]
    gpu: GpuRounding | None = None  # if the call stands for one on a GPU
    kind: Rounding = Rounding.COMPOSITE
    is_only_a_view: bool = False  # so it is the same call in any dtype
    terms: Terms = field(default_factory=Terms)
    depth: int = 0  # the longest chain of inexact calls that ends in it
    is_finite: bool = True
    only_reshapes: bool = False  # it changes a tensor's sizes or memory in place
    autocast: torch.dtype | None = None  # unless it leaves this call alone
    # A backward pass finds a maximum again by equality, which only works on what was stored.
    reads_stored: bool = False
    # The sizes of a large sum's errors, which hardly differ from one re-run to the next.
    sizes: dict[bool, torch.Tensor] = field(default_factory=dict)


def shares_memory(tensor: torch.Tensor, others: list[torch.Tensor]) -> bool:
    return is_plain(tensor) and any(
        is_plain(other)
        and tensor.untyped_storage().data_ptr() == other.untyped_storage().data_ptr()
        for other in others
    )


def _takes_any_dtype(call: Call, operands: list[torch.Tensor]) -> bool:
    return len(operands) == 1 and not (facts(call.op).casts or schema.written(call))


def _is_finite(tensor: torch.Tensor) -> bool:
    if not (is_plain(tensor) and (tensor.is_floating_point() or tensor.is_complex())):
        return True
    return math.isfinite(real(tensor).sum(dtype=torch.float64))


def _is_cast(call: Call, args: Any, kwargs: dict[str, Any], results: list[torch.Tensor]) -> bool:
    if schema.written(call) or any(each.dtype == call.autocast for each in results):
        return True
    try:
        plain = tensors_in(execute(replace(call, autocast=None), args, kwargs))
    except RuntimeError:  # its operands have several dtypes
        return True
    return not all(map(identical, plain, results))


def record(
    program: Program, binding: int, gpu: GpuRounding | None = None
) -> tuple[Trace, dict[str, Recorded]]:
    seen: dict[str, Recorded] = {}

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        operands = tensors_in((args, tuple(kwargs.values())))
        is_lost = facts(call.op).undefined and schema.written(call) and operands
        unwritten = {"self": args[0].clone()} if is_lost and torch.is_tensor(args[0]) else {}
        result = execute(call, args, kwargs)
        results = tensors_in(result)
        before = max((seen[ref.name].depth for ref in call.refs() if ref.name in seen), default=0)
        kind, views = rounding_of(call), tuple(shares_memory(each, operands) for each in results)
        seen[call.name] = Recorded(
            tuple(each.dtype for each in operands),
            tuple(each.dtype for each in results),
            views,
            undefined_in(call, args, kwargs, results, unwritten),
            gpu,
            kind,
            kind is Rounding.MOVES and views == (True,) and _takes_any_dtype(call, operands),
            terms_of(call, operands, results),
            before + (kind not in (Rounding.MOVES, Rounding.EXACT)),
            "empty" in call.operator or all(map(_is_finite, results)),
            call.namespace == "aten" and torch.Tag.inplace_view in schema.function(call.op).tags,  # type: ignore[attr-defined]
            call.autocast if call.autocast and _is_cast(call, args, kwargs, results) else None,
        )
        return result

    return evaluate(program, binding, step), seen


def observed(trace: Trace) -> list[torch.Tensor]:
    return [real(dense(torch.as_tensor(each))) for each in trace.outputs]
