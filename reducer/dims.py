"""The sizes in a program, which of them must move together, and how to change them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from corpus.errors import InvalidProgramError
from corpus.program import Call, Input, Program, schema
from reducer.contents import resize
from reducer.refit import refit

# Parameters whose literal values are the size of some dim.
_SIZE_PARAMETERS = frozenset(
    "size shape sizes normalized_shape output_size n m steps num_classes groups".split()  # noqa: SIM905
)
# Working out which of this many equal sizes belong together takes too many runs in eager.
_MOST_PROBED = 12

Sizes = tuple[int, ...]  # one for each binding


@dataclass(frozen=True)
class Dim:
    """A dim of an input, or a literal size that a call gives to one of its parameters."""

    owner: str
    axis: int
    parameter: str | None = None
    dynamic: bool = False


_GROUPS: WeakKeyDictionary[Program, list[tuple[Dim, ...]]] = WeakKeyDictionary()


def dims(program: Program) -> dict[Dim, Sizes]:
    found = {}
    for each in program.inputs:
        shapes = [each.value(binding).shape for binding in range(program.bindings)]
        for axis, sizes in enumerate(zip(*shapes, strict=True)):
            found[Dim(each.name, axis, dynamic=axis in each.dynamic)] = sizes
    for call in program.ops:
        for name, arg in schema.named_args(call).items():
            if name in _SIZE_PARAMETERS or (name, call.operator) == ("end", "arange"):
                for axis, size in enumerate(arg if isinstance(arg, tuple) else (arg,)):
                    if type(size) is int and size >= 0:
                        found[Dim(call.name, axis, name)] = (size,) * program.bindings
    return found


def with_sizes(program: Program, sizes: Mapping[Dim, Sizes], from_end: bool = False) -> Program:
    """The program at other sizes, with its data cropped or repeated. Raises if it cannot run."""
    by_owner: dict[str, dict[Dim, Sizes]] = {}
    for dim, each in sizes.items():
        by_owner.setdefault(dim.owner, {})[dim] = each
    inputs = tuple(
        _resize_input(each, by_owner[each.name], from_end) if each.name in by_owner else each
        for each in program.inputs
    )
    calls = tuple(_resize_call(call, by_owner.get(call.name, {})) for call in program.calls)
    return refit(replace(program, inputs=inputs, calls=calls), program)


def _resize_input(each: Input, sizes: Mapping[Dim, Sizes], from_end: bool) -> Input:
    varies = any(len(set(new)) > 1 for new in sizes.values())
    values = []
    for binding in range(max(map(len, sizes.values())) if varies else len(each.values)):
        shape = list(each.value(binding).shape)
        for dim, new in sizes.items():
            shape[dim.axis] = new[binding]
        values.append(resize(each.value(binding), shape, from_end))
    return replace(each, values=tuple(values))


def _resize_call(call: Call, sizes: Mapping[Dim, Sizes]) -> Call:
    for dim, (size, *_) in sizes.items():
        arg = schema.named_args(call)[name := str(dim.parameter)]
        new = (*arg[: dim.axis], size, *arg[dim.axis + 1 :]) if isinstance(arg, tuple) else size
        call = schema.with_args(call, {name: new})
    return call


def at_size(dim: Dim, size: int, bindings: int) -> Sizes:
    """A dynamic dim stays above 1, which tracers take as fixed, and differs between bindings."""
    return tuple(max(size, 2) + at if dim.dynamic else size for at in range(bindings))


def groups(program: Program) -> list[tuple[Dim, ...]]:
    """The dims other than those of size 1, in sets that can only change together. Largest first."""
    if program not in _GROUPS:
        alike: dict[tuple[Sizes, bool], list[Dim]] = {}
        for dim, sizes in dims(program).items():
            if set(sizes) != {1} or dim.dynamic:
                alike.setdefault((sizes, dim.dynamic), []).append(dim)
        _GROUPS[program] = [
            group
            for sizes, dynamic in sorted(alike, reverse=True)
            for group in _tell_apart(program, alike[sizes, dynamic], sizes)
        ]
    return _GROUPS[program]


def _tell_apart(program: Program, alike: list[Dim], sizes: Sizes) -> list[tuple[Dim, ...]]:
    """Split dims of one size into those that eager needs to be equal."""
    other = tuple(size // 2 if size > 3 else size + 2 for size in sizes)  # 1 would broadcast

    def runs(moved: list[Dim]) -> bool:
        return runs_at(program, dict.fromkeys(moved, other))

    found = []
    while 1 < len(alike) <= _MOST_PROBED:
        first, *rest = alike
        pairs = ([first, partner] for partner in rest)
        group = next(filter(runs, [[first], *pairs, alike]), [first])
        for dim in rest if len(group) > 2 else ():
            if runs(without := [each for each in group if each != dim]):
                group = without
        found.append(tuple(group))
        alike = [dim for dim in alike if dim not in group]
    return [*found, tuple(alike)] if alike else found


def runs_at(program: Program, sizes: Mapping[Dim, Sizes]) -> bool:
    try:
        with_sizes(program, sizes)
    except (InvalidProgramError, RuntimeError):
        return False
    return True


def keep_bindings(program: Program, kept: tuple[int, ...]) -> Program:
    inputs = tuple(
        replace(each, values=tuple(map(each.value, kept))) if len(each.values) > 1 else each
        for each in program.inputs
    )
    return replace(program, inputs=inputs)


def with_witness(program: Program) -> Program:
    """The program, with one more binding if that is needed to see every dynamic dim vary."""
    if all(len(set(sizes)) > 1 for dim, sizes in dims(program).items() if dim.dynamic):
        return program
    inputs = []
    for each in program.inputs:
        first = each.value()
        shape = [
            size * 2 if axis in each.dynamic else size for axis, size in enumerate(first.shape)
        ]
        values = (*map(each.value, range(program.bindings)), resize(first, shape))
        inputs.append(replace(each, values=values) if each.dynamic else each)
    return replace(program, inputs=tuple(inputs))
