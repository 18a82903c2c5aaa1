"""One eager run, noting what each call really returned, for the oracle's re-runs to follow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from corpus.program import Call, Program
from corpus.program.eager import Trace, evaluate, execute, tensors_in
from corpus.tensors import dense, is_plain, real
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.undefined import Undefined, undefined_in


@dataclass(frozen=True)
class Recorded:
    operands: tuple[torch.dtype, ...]
    results: tuple[torch.dtype, ...]
    views: tuple[bool, ...]  # whether each result shares memory with an operand
    undefined: tuple[Undefined, ...]
    gpu: GpuRounding | None = None  # if the call stands for one on a GPU


def shares_memory(tensor: torch.Tensor, others: list[torch.Tensor]) -> bool:
    return is_plain(tensor) and any(
        is_plain(other)
        and tensor.untyped_storage().data_ptr() == other.untyped_storage().data_ptr()
        for other in others
    )


def record(
    program: Program, binding: int, gpu: GpuRounding | None = None
) -> tuple[Trace, dict[str, Recorded]]:
    seen: dict[str, Recorded] = {}

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        operands = tensors_in((args, tuple(kwargs.values())))
        result = execute(call, args, kwargs)
        results = tensors_in(result)
        seen[call.name] = Recorded(
            tuple(each.dtype for each in operands),
            tuple(each.dtype for each in results),
            tuple(shares_memory(each, operands) for each in results),
            undefined_in(call, args, kwargs, results),
            gpu,
        )
        return result

    return evaluate(program, binding, step), seen


def observed(trace: Trace) -> list[torch.Tensor]:
    return [real(dense(torch.as_tensor(each))) for each in trace.outputs]
