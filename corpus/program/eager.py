"""Runs a program in eager PyTorch, which is where shapes, dtypes and strides come from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from corpus.errors import InvalidProgramError, summary
from corpus.program import Call, Program, Ref, map_refs, schema
from corpus.program.facts import facts
from corpus.tensors import copy_tensor

_BATCH_NORMS = (
    *("native_batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training"),
    *("_native_batch_norm_legit_functional", "_batch_norm_with_update", "_batch_norm_no_update"),
)
_ITERATES = (
    *("linalg_eig", "linalg_svd", "linalg_lstsq", "linalg_cond", "linalg_pinv"),
    *("linalg_matrix_rank", "nuclear_norm", "pinverse", "svd"),
)
_ATTENTION = ("scaled_dot_product_attention", "flash_attention_for_cpu")
Step = Callable[[Call, tuple[Any, ...], dict[str, Any]], Any]


@dataclass(frozen=True)
class Trace:
    """One run. A value that was written in place is seen as it was at the end."""

    values: Mapping[str, Any]
    outputs: tuple[Any, ...]
    arguments: tuple[torch.Tensor, ...]

    def __getitem__(self, ref: Ref) -> Any:
        return lookup(self.values, ref)


def lookup(values: Mapping[str, Any], ref: Ref) -> Any:
    value = values[ref.name]
    return value if ref.item is None else value[ref.item]


def resolve(call: Call, values: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The call's arguments, with each reference replaced by its value."""

    def find(ref: Ref) -> Any:
        return lookup(values, ref)

    kwargs = {key: map_refs(arg, find) for key, arg in call.kwargs.items()}
    return map_refs(call.args, find), kwargs


def execute(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run one call on real values. One that is meant to be rejected gives an empty tensor."""
    if call.is_rejected:
        try:
            execute(replace(call, blocks=()), args, kwargs)
        except (RuntimeError, IndexError, ValueError, TypeError):
            return torch.empty(0)
        raise RuntimeError("it should have raised an error")
    if facts(call.op).divides:
        _refuse_trapping_division(*args[:2])
    if call.operator == "addbmm_" and args[0].shape != (args[1].shape[1], args[2].shape[2]):
        # Eager resizes the destination here, where every other in-place op refuses.
        raise RuntimeError("addbmm_ cannot broadcast the tensor that it writes to")
    if call.operator.endswith(_ATTENTION) and args[1].shape[-2] != args[2].shape[-2]:
        raise RuntimeError("attention needs a value for each key, which one kernel does not check")
    if call.operator in _BATCH_NORMS and any(
        (each.numel(),) != args[0].shape[1:2] for each in tensors_in(args[1:5])
    ):
        raise RuntimeError("a norm needs a number for each channel, which it does not check")
    if _iterates(call, args) and not args[0].isfinite().all():
        raise RuntimeError("LAPACK may kill the process on a NaN or an infinity")
    function = schema.function(call.op)
    if call.autocast is None:
        return function(*args, **kwargs)
    with torch.autocast("cpu", dtype=call.autocast):
        return function(*args, **kwargs)


def _iterates(call: Call, args: tuple[Any, ...]) -> bool:
    """Whether it looks for singular values or eigenvalues."""
    if call.operator not in ("linalg_matrix_norm", "linalg_norm"):
        return call.operator.lstrip("_").startswith(_ITERATES)
    named = schema.named_args(call)
    return named["ord"] in ("nuc", 2, -2) and len(named["dim"] or args[0].shape) == 2


def _refuse_trapping_division(dividend: Any, divisor: Any = None) -> None:
    """The smallest int32 or int64 divided by -1 kills the process instead of raising."""
    if not isinstance(dividend, torch.Tensor | int) or not isinstance(divisor, torch.Tensor | int):
        return
    dtype = torch.result_type(dividend, divisor)
    if dtype in (torch.int32, torch.int64):
        top, bottom = (torch.as_tensor(each).to(dtype) for each in (dividend, divisor))
        if ((top == torch.iinfo(dtype).min) & (bottom == -1)).any():
            raise OverflowError("the smallest integer divided by -1")


def evaluate(
    program: Program,
    binding: int = 0,
    step: Step = execute,
    prepare: Callable[[torch.Tensor], torch.Tensor] = copy_tensor,
) -> Trace:
    """Run one binding. `step` runs each call, and `prepare` makes the run's copy of each input."""
    values: dict[str, Any] = {each.name: prepare(each.value(binding)) for each in program.inputs}
    with torch.no_grad():
        for call in program.calls:
            try:
                values[call.name] = step(call, *resolve(call, values))
            except Exception as error:
                who = program.dialect.reference(program)
                raise InvalidProgramError(f"{who} rejects {call.op}: {summary(error)}") from error
    try:
        outputs = tuple(lookup(values, ref) for ref in program.outputs)
    except (KeyError, IndexError) as error:
        raise InvalidProgramError(f"an output does not exist: {summary(error)}") from error
    return Trace(values, outputs, tuple(values[each.name] for each in program.arguments))


def tensors_in(value: Any) -> list[torch.Tensor]:
    """The tensors in a result or an argument list, in order."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in tensors_in(each)]
    return []
