"""A second set of input values. A compiler that has kept anything of the first gets it wrong."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import torch

from corpus.program import Program
from corpus.tensors import copy_tensor

MOST_ELEMENTS = 1 << 25  # larger inputs may fill most of the memory, and get no second set


# A repro quotes this function, so it needs nothing but torch.
def change_values(tensors: list[torch.Tensor]) -> None:
    """Give the tensors other values, which keep to the ranges and the orders of the old."""
    plain = [x.detach() for x in tensors if x.layout == torch.strided and not x.is_nested]
    plain = [x for x in plain if x.numel() and not (x.is_quantized or x.is_meta)]
    plain = [x[tuple(slice(None if step else 1) for step in x.stride())] for x in plain]
    plain = [x.reshape(1) if x.dim() == 0 else x for x in plain]
    changed = False
    for x in plain:
        wide = x.to(torch.complex128 if x.is_complex() else torch.float64, copy=True)
        is_sorted = not x.is_complex() and bool((wide.diff() >= 0).all())
        if not is_sorted:
            x.copy_(torch.cat([x[..., 1:], x[..., :1]], -1))
        is_mask = not is_sorted and bool(((wide == 0) | (wide.abs() == 1)).all())
        if (x.is_floating_point() or x.is_complex()) and not is_mask:
            x.copy_(x.to(wide.dtype) * 0.75)
        changed |= bool((x.to(wide.dtype) - wide).nan_to_num(0).any())
    for x in [] if changed else plain:
        x.copy_(torch.where(x.double() == 0, 1, x.double().nan_to_num(0, 0, 0) // 2))


def fixed_arguments(program: Program) -> Collection[int]:
    """The positions of the arguments that say what an ONNX op does."""
    if not program.is_onnx:
        return ()
    from corpus.onnx.operands import settings

    names = settings(program)
    return [at for at, each in enumerate(program.arguments) if each.name in names]


def with_other_values(program: Program, binding: int = 0) -> Program:
    """The program with the second set as that binding, which may be a new one."""
    fixed, count = fixed_arguments(program), max(program.bindings, binding + 1)
    free = (each for at, each in enumerate(program.arguments) if at not in fixed)
    other = {each.name: copy_tensor(each.value()) for each in free}
    change_values(list(other.values()))
    inputs = []
    for each in program.inputs:
        values = [each.value(at) for at in range(count)]
        values[binding] = other.get(each.name, each.value())
        inputs.append(replace(each, values=tuple(values)) if each.role == "input" else each)
    return replace(program, inputs=tuple(inputs))
