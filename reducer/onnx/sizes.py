"""Passes that shrink inputs and initialisers, with the shapes and indices that refer to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch

from corpus.onnx import operands
from corpus.program import Input, Program
from reducer.contents import resize
from reducer.moves import Choices, Ladder, Move
from reducer.onnx.features import data_inputs

# With more dims than this, only those of equal size move, and together.
_MOST_ALONE = 16

Dim = tuple[str, int]


def shrink_all_sizes(program: Program) -> Iterator[Move]:
    """Cap every size at once."""

    def cap(limit: int) -> Program:
        return _resized(program, lambda dim, size: min(size, limit))

    yield Choices("all", [1, 2, 8], cap)


def shrink_sizes(program: Program) -> Iterator[Move]:
    """Bisect all dims of one size together, and then each dim on its own."""
    data = set(data_inputs(program))
    sizes: dict[Dim | None, int] = {
        (each.name, axis): size
        for each in program.inputs
        for axis, size in enumerate(each.value().shape)
        if each.name in data and size > 1
    }

    def together(old: int, new: int) -> Program:
        return _resized(program, lambda dim, size: new if sizes.get(dim, size) == old else size)

    def alone(moved: Dim | None, new: int) -> Program:
        return _resized(program, lambda dim, size: new if dim == moved else size)

    for size in sorted(set(sizes.values()), reverse=True):
        group = tuple(dim for dim in sizes if sizes[dim] == size)
        yield Ladder(group, range(1, size), partial(together, size), bold=True)
    for dim, size in sizes.items() if len(sizes) <= _MOST_ALONE else ():
        yield Ladder(dim, range(1, size), partial(alone, dim), bold=True)


def _resized(program: Program, new_size: Callable[[Dim | None, int], int]) -> Program:
    """`new_size` gets a dim and its size, or None and a size that some shape operand holds."""
    data, shapes = set(data_inputs(program)), operands.sizes(program)

    def change(each: Input, value: torch.Tensor) -> torch.Tensor:
        if each.name in data:
            dims = enumerate(value.shape)
            return resize(value, [new_size((each.name, axis), size) for axis, size in dims])
        if each.name not in shapes or value.is_floating_point():
            return value
        held = [new_size(None, size) if size > 0 else size for size in value.reshape(-1).tolist()]
        return torch.tensor(held, dtype=value.dtype).reshape(value.shape)

    inputs = tuple(
        replace(each, values=tuple(change(each, value) for value in each.values))
        for each in program.inputs
    )
    return _with_valid_indices(replace(program, inputs=inputs))


def _with_valid_indices(program: Program) -> Program:
    """A run stops at the first index that is out of range, so each round mends one more."""
    for binding in range(program.bindings):
        while True:
            bounds = operands.index_bounds(program, binding)
            inputs = tuple(_below(each, bounds.get(each.name), binding) for each in program.inputs)
            if inputs == program.inputs:
                break
            program = replace(program, inputs=inputs)
    return program


def _below(each: Input, bound: int | None, binding: int) -> Input:
    value = each.value(binding)
    if not bound or value.dtype not in (torch.int32, torch.int64):
        return each
    if ((value >= -bound) & (value < bound)).all():
        return each
    return replace(each, values=tuple(v % bound if v is value else v for v in each.values))


def drop_leading_dims(program: Program) -> Iterator[Move]:
    """Drop a first dim of size 1: from every input that has one, and then from each."""
    data = data_inputs(program)
    ranks = {
        each.name: each.value().dim()
        for each in program.inputs
        if each.name in data and 0 not in each.dynamic
        if each.value().dim() > 1 and each.value().shape[0] == 1
    }

    def drop(names: tuple[str, ...]) -> Program:
        inputs = tuple(
            replace(
                each,
                values=tuple(value[0] for value in each.values),
                dynamic=tuple(axis - 1 for axis in each.dynamic),
            )
            if each.name in names
            else each
            for each in program.inputs
        )
        return replace(program, inputs=inputs)

    if ranks and len(ranks) <= _MOST_ALONE:
        options = dict.fromkeys([tuple(ranks), *((name,) for name in ranks)])
        yield Choices(tuple(ranks.items()), list(options), drop, settled=True)
