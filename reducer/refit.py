"""Mends a program's literal arguments and indices after its inputs changed shape.

There are no shape functions here. Each call is run, and if eager objects, a few likely repairs are
tried until one runs.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from corpus.errors import InvalidProgramError
from corpus.program import Arg, Call, Program, Ref, map_refs, schema
from corpus.program.eager import tensors_in
from corpus.program.edit import observe, operand_values
from reducer.contents import map_values
from reducer.survey import Survey, attempt, survey

AXES = frozenset(
    "dim dims dim0 dim1 dim2 start_dim end_dim dimension axis source destination".split()  # noqa: SIM905
)
_SHAPES = ("size", "shape", "sizes", "normalized_shape")
_POSITIONS = ("index", "start", "offset", "diagonal", "storage_offset")

Shape = tuple[int, ...]


def refit(changed: Program, original: Program) -> Program:
    """`changed`, which has the calls of `original`, made to run. Raises if it cannot be."""
    integers = [i.name for i in changed.inputs if i.value().dtype in (torch.int64, torch.int32)]
    try:
        return _mend(changed, survey(original))
    except InvalidProgramError:
        if not integers:
            raise
    # Indices may now point past the end. Keep as much of their variety as fits.
    sizes = {size for each in changed.inputs for value in each.values for size in value.shape}
    for limit in sorted({*sorted(sizes)[-3:], 2} - {0, 1}, reverse=True):
        try:
            wrapped = map_values(changed, integers, lambda value, limit=limit: value % limit)  # type: ignore[misc]
            return _mend(wrapped, survey(original))
        except InvalidProgramError:
            continue
    return _mend(map_values(changed, integers, torch.zeros_like), survey(original))


def _mend(program: Program, before: Survey) -> Program:
    calls: list[Call] = []

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        values = dict(operand_values(call, args, kwargs))
        problem: Exception = InvalidProgramError("the result is empty")
        for repaired in _repairs(call, values, before):
            try:
                result = attempt(
                    repaired,
                    map_refs(repaired.args, values.__getitem__),
                    {
                        key: map_refs(arg, values.__getitem__)
                        for key, arg in repaired.kwargs.items()
                    },
                )
            except Exception as error:
                problem = error
                continue
            if "empty" in before.hazards or all(each.numel() for each in tensors_in(result)):
                calls.append(repaired)
                return result
        raise problem

    try:
        observe(program, 0, step)
    except KeyError as error:
        raise InvalidProgramError("a result is gone") from error
    mended = replace(program, calls=tuple(calls))
    survey(mended)
    return mended


def _repairs(call: Call, values: dict[Ref, Any], before: Survey) -> Iterator[Call]:
    """The call as it is, and then what it might have to become."""
    first = next((ref for ref in call.refs() if ref in before.tensors), None)
    if first is None or not schema.parameters(call.op):
        yield call
        return
    old, new = before.tensors[first].shapes[0], tuple(values[first].shape)
    if len(new) < len(old):
        call = _drop_axes(call, old, new)
    yield call
    named = schema.named_args(call)
    for name in _SHAPES:
        if isinstance(named.get(name), tuple):
            for shape in _shapes_for(named[name], new, values):
                yield schema.with_args(call, {name: shape})
    numbers = {name: arg for name, arg in named.items() if name not in AXES and _is_integral(arg)}
    lowered = {name: _lower(name, arg) for name, arg in numbers.items()}
    for name, arg in lowered.items():
        if arg != numbers[name]:
            yield schema.with_args(call, {name: arg})
    yield schema.with_args(call, lowered)
    if "end" in numbers:
        yield schema.with_args(call, {**lowered, "end": 1})


def _is_integral(arg: Arg) -> bool:
    return type(arg) is int or (isinstance(arg, tuple) and all(type(each) is int for each in arg))


def _lower(name: str, arg: Arg) -> Arg:
    if isinstance(arg, tuple):
        return tuple(_lower(name, each) for each in arg)
    return 0 if name in _POSITIONS or name.startswith("pad") else max(-1, min(arg, 1))


def _shapes_for(wanted: Sequence[Arg], operand: Shape, values: dict[Ref, Any]) -> Iterator[Arg]:
    """Shapes near `wanted` that hold the operand's elements, or that it broadcasts to."""
    left = math.prod(operand) // max(math.prod(values.get(each, 1) for each in wanted), 1)
    fitted = list(wanted)
    literal = [at for at, each in enumerate(wanted) if type(each) is int and each > 0]
    for at in literal:
        fitted[at] = math.gcd(left, wanted[at])
        left //= fitted[at]
    if literal and -1 not in wanted:
        fitted[max(literal, key=lambda at: wanted[at] / fitted[at])] *= left
    yield tuple(fitted)
    padded = ((1,) * len(wanted) + operand)[len(operand) :]
    yield tuple(
        size if type(each) is int and size != 1 else each
        for each, size in zip(wanted, padded, strict=True)
    )
    yield padded


def _drop_axes(call: Call, old: Shape, new: Shape) -> Call:
    """Renumber the call's dims for an operand that lost some."""
    named = schema.named_args(call)
    axes = {name: arg for name, arg in named.items() if name in AXES and _is_integral(arg)}
    listed = [arg if isinstance(arg, tuple) else (arg,) for arg in axes.values()]
    used = {axis % len(old) for each in listed for axis in each}
    # Dims of size 1 went, and of those rather the ones that the call does not name.
    order = sorted(range(len(old)), key=lambda axis: (old[axis] != 1, axis in used))
    gone = order[: len(old) - len(new)]

    def renumber(axis: int) -> int:
        if axis >= len(old):  # as `unsqueeze` and `stack` allow
            return len(new)
        axis %= len(old)
        return max(0, min(axis - sum(each < axis for each in gone), len(new) - 1))

    changes: dict[str, Arg] = {
        name: tuple(dict.fromkeys(map(renumber, arg))) if isinstance(arg, tuple) else renumber(arg)
        for name, arg in axes.items()
    }
    if isinstance(indices := named.get("indices"), tuple):
        changes["indices"] = tuple(
            each for axis, each in enumerate(indices) if each is not None or axis not in gone
        )
    return schema.with_args(call, changes)
