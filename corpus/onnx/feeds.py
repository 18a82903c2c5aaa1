"""Values for a model's inputs: from a file, from a repro's own record, or made up."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch

from corpus.errors import InputError, InvalidProgramError, summary
from corpus.onnx.arrays import from_array
from corpus.onnx.operands import index_bounds
from corpus.onnx.read import Declared, Unfed
from corpus.onnx.reference import with_reference
from corpus.onnx.validity import MOST_ELEMENTS
from corpus.program import Program
from corpus.program.edit import observe
from corpus.tensors import dtype_name

# The metadata entry in which a repro's model keeps its inputs: an .npz file in base64.
RECORD = "opsift.inputs"

# Two sets of sizes for a symbol on the first axis, the second and any later one. Exporters give
# different names to dims that must be equal, and those tend to share an axis. Later rows suit
# convolutions, and models that were traced with a batch of one.
_SIZES = (
    ((2, 5, 7), (3, 6, 9)),
    ((1, 8, 8), (1, 16, 16)),
    ((4, 4, 4), (6, 6, 6)),
    ((1, 64, 64), (2, 96, 96)),
    ((1, 3, 224), (2, 3, 256)),
)

Bindings = list[list[torch.Tensor]]


def from_file(path: Path, declared: Sequence[Declared]) -> Bindings:
    try:
        if path.suffix == ".safetensors":
            named = safetensors.torch.load_file(path)
        elif isinstance(held := np.load(path, allow_pickle=False), np.ndarray):
            named = {each.name: from_array(held) for each in declared[:1]}
        else:
            named = {name: from_array(held[name]) for name in held.files}
    except Exception as error:
        raise InputError(
            f"cannot read inputs from {path} ({summary(error, 100)}). Give an .npz or "
            ".safetensors file with an array for each input's name, or one .npy"
        ) from None
    return [_fitted(named, declared, str(path))]


def recorded(model: onnx.ModelProto, declared: Sequence[Declared]) -> Bindings:
    """The inputs that a repro's model keeps, if it does."""
    text = next((each.value for each in model.metadata_props if each.key == RECORD), None)
    if text is None or not declared:
        return []
    try:
        held = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
        bindings = [
            {each.name: from_array(held[f"{each.name}.{at}"]).to(each.dtype) for each in declared}
            for at in range(len(held.files) // len(declared))
        ]
    except Exception as error:
        raise InputError(
            f"the inputs kept in the model do not fit it ({summary(error, 100)}). Give --inputs"
        ) from None
    return [_fitted(named, declared, "the model's own record of inputs") for named in bindings]


def _fitted(
    named: Mapping[str, Any], declared: Sequence[Declared], source: str
) -> list[torch.Tensor]:
    sizes: dict[int | str, int] = {}
    for each in declared:
        wanted = f"{dtype_name(each.dtype)}{list(each.dims)}"
        if not isinstance(value := named.get(each.name), torch.Tensor):
            raise InputError(f"{source} has no numbers for the input {each.name!r}. Add {wanted}")
        fits = value.dim() == len(each.dims) and all(
            size == (dim if isinstance(dim, int) else sizes.setdefault(dim, size))
            for dim, size in zip(each.dims, value.shape, strict=True)
        )
        if value.dtype != each.dtype or not fits:
            raise InputError(
                f"{source} has {dtype_name(value.dtype)}{list(value.shape)} for the input "
                f"{each.name!r}. Give {wanted}, with one size for each symbol"
            )
    return [named[each.name] for each in declared]


def made_up(unfed: Unfed, dims: Mapping[str, int], *, may_stand_in: bool) -> Program:
    """The program with inputs that it runs on, and at a second set of sizes if it takes one."""
    axes: dict[str, int] = {}
    for each in unfed.declared:
        axes = {dim: axis for axis, dim in enumerate(each.dims) if isinstance(dim, str)} | axes
    if unknown := set(dims) - set(axes):
        has = ", ".join(sorted(axes)) or "none"
        raise InputError(f"the model has no symbolic dim {min(unknown)!r}. It has: {has}")
    problems = []
    for row in _SIZES if set(axes) - set(dims) else _SIZES[:1]:
        first, second = ({s: dims.get(s, by[min(a, 2)]) for s, a in axes.items()} for by in row)
        for level in ("drawn", "ones", "zeros"):
            try:
                program = unfed.fed([_draw(unfed.declared, first, level)])
                # Zero is a valid index, so a run with it shows how large the others may be.
                program = with_reference(_with_indices(program, {}), may_stand_in=may_stand_in)
            except InvalidProgramError as error:
                problems.append(error)
                if all(each.dtype.is_floating_point for each in unfed.declared):
                    break
                continue
            unfed = replace(unfed, program=replace(unfed.program, calls=program.calls))
            both = [_draw(unfed.declared, sizes, level) for sizes in (first, second)]
            return next(_richer(unfed, both[: 1 + (first != second)]), program)
    raise InvalidProgramError(
        f"the model does not run on made-up inputs: {problems[0]}. Give real ones with --inputs"
        + (", or sizes with --dim" if axes else "")
    )


def _richer(unfed: Unfed, bindings: Bindings) -> Iterator[Program]:
    """Those that run of: every binding or only the first, with indices drawn or left at zero."""
    for count in range(len(bindings), 0, -1):
        plain = _with_indices(unfed.fed(bindings[:count]), {})
        bounds = [index_bounds(plain, at) for at in range(count)] if _has_integers(plain) else []
        least = {name: min(each.get(name, 1) for each in bounds) for b in bounds for name in b}
        for program in (_with_indices(plain, least), plain):
            try:
                for at in range(count):
                    observe(program, at)
            except InvalidProgramError:
                continue
            yield program


def _has_integers(program: Program) -> bool:
    return any(each.value().dtype in (torch.int32, torch.int64) for each in program.arguments)


def _with_indices(program: Program, bounds: Mapping[str, int]) -> Program:
    """With each index input drawn below its bound, or at zero if it has none yet."""
    if not _has_integers(program):
        return program
    bounds = bounds or dict.fromkeys(index_bounds(program), 1)
    generator = torch.Generator().manual_seed(1)

    def indices(like: torch.Tensor, bound: int) -> torch.Tensor:
        # Distinct while they can be, since a scatter to one place twice has no single answer.
        order = torch.randperm(max(min(bound, 1 << 20), 1), generator=generator)
        return order[torch.arange(like.numel()) % len(order)].reshape(like.shape).to(like.dtype)

    inputs = tuple(
        replace(each, values=tuple(indices(value, bounds[each.name]) for value in each.values))
        if each.role == "input" and each.name in bounds
        else each
        for each in program.inputs
    )
    return replace(program, inputs=inputs)


def _draw(declared: Sequence[Declared], sizes: Mapping[str, int], level: str) -> list[torch.Tensor]:
    """Floats are normal. Wide integers are most often masks, so they are mostly 1 and else 0."""
    generator, drawn = torch.Generator().manual_seed(0), []
    for each in declared:
        shape = [sizes[dim] if isinstance(dim, str) else dim for dim in each.dims]
        if math.prod(shape) > MOST_ELEMENTS:
            raise InputError(
                f"the input {each.name!r} of shape {shape} has over {MOST_ELEMENTS} elements, the "
                "limit. Choose smaller sizes"
            )
        if each.dtype.is_floating_point:
            value = torch.randn(shape, generator=generator)
        elif level != "drawn":
            value = torch.full(shape, level == "ones")
        elif each.dtype in (torch.int8, torch.uint8):
            value = torch.randint(0, 100, shape, generator=generator)
        else:
            value = torch.rand(shape, generator=generator) < 0.8
        drawn.append(value.to(each.dtype))
    return drawn
