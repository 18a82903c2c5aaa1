"""Gives a piece of a user's model new numbers, so that no finding can hold its own."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import torch

from corpus.errors import InvalidProgramError
from corpus.program import Input, Program
from corpus.program.eager import tensors_in
from corpus.program.edit import observe
from fuzz.generator import data
from reducer.contents import is_finite, map_values

_INDEX_BOUNDS = (math.inf, 16, 4, 2)

# Of each tensor that a run makes: its shape, and whether it is finite.
_Traits = list[tuple[torch.Size, bool]]


def redrawn(piece: Program) -> Program | None:
    """With the same shapes, dtypes and layouts. None if it does not run on any other numbers."""
    structure: set[str] = set()
    if piece.is_onnx:
        from fuzz.aim import onnx_numbers  # it needs an extra

        piece = onnx_numbers.with_constants_as_weights(piece)
        if any(map(onnx_numbers.holds_data, piece.calls)):
            return None
        structure = onnx_numbers.structure(piece)
    if (wanted := _traits(piece)) is None:
        return None
    for seed, each in enumerate(piece.inputs):
        if each.name not in structure:
            if (changed := _with_new(piece, each, seed, wanted)) is None:
                return None
            piece = changed
    return piece


def _with_new(piece: Program, old: Input, seed: int, wanted: _Traits) -> Program | None:
    """The first draw on which it runs as it did, or else the first on which it runs at all."""
    runs, dtype = None, old.value().dtype
    for fill in _fillers(dtype):

        def draw(like: torch.Tensor, fill: data.Filler = fill) -> torch.Tensor:
            return data.make(fill, seed, like.shape, dtype)

        changed = map_values(piece, [old.name], draw)
        if (traits := _traits(changed)) == wanted:
            return changed
        runs = runs or (None if traits is None else changed)
    return runs


def _fillers(dtype: torch.dtype) -> Iterator[data.Filler]:
    """From the most varied to the most likely to be valid. None looks at the old values."""
    if dtype.is_floating_point or dtype.is_complex:
        yield data.ordinary(torch.float32)[0]
        yield data.PROBABILITY.filler(torch.float32, special=False)
    elif dtype in (torch.int32, torch.int64):  # indices, offsets and lengths
        yield from map(_counting, _INDEX_BOUNDS)
    else:
        yield data.ordinary(dtype)[0]
    yield lambda rng, count: np.ones(count)
    yield lambda rng, count: np.zeros(count)


def _counting(bound: float) -> data.Filler:
    return lambda rng, count: np.arange(count) % bound


def _traits(piece: Program) -> _Traits | None:
    try:
        runs = [observe(piece, binding) for binding in range(piece.bindings)]
    except InvalidProgramError:
        return None
    made = tensors_in([run.values[call.name] for run in runs for call in piece.calls])
    return [(each.shape, is_finite(each)) for each in made]
