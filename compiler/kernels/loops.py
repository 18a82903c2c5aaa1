"""Reshapes loop nests so that the innermost loop is long and steps evenly through memory.

Loops are first split where a reshape left `//` and `%` on their variable, then merged where two
of them walk memory as one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from compiler.ir import sizes
from compiler.ir.sizes import Atom, Size
from compiler.kernels.build import substituted
from compiler.kernels.fusion import atoms
from compiler.kernels.kernel import Kernel


def reshape_loops(kernel: Kernel) -> Kernel:
    if kernel.product:
        return kernel
    while (split := _find_split(kernel)) is not None:
        var, inner = split
        high = sizes.variable(var.name + "a", var.extent // inner)
        low = sizes.variable(var.name + "b", inner)
        kernel = _replace_loops(kernel, {var: high * inner + low}, {var: atoms([high, low])})
    while (pair := _find_merge(kernel)) is not None:
        first, second = pair
        joined = sizes.variable(second.name, first.extent * second.extent)
        loops = {first: (), second: atoms([joined])}
        kernel = _replace_loops(kernel, {first: 0, second: joined}, loops)
    return kernel


def _nests(kernel: Kernel) -> list[tuple[Atom, ...]]:
    """The runs of loops that may be reshaped. A scan's own loop must stay as it is."""
    scans = any(step.op == "scan" for step in kernel.steps)
    reductions = [step.attr[1] for step in kernel.steps if step.op == "reduce"]
    return [kernel.loops[:-1] if scans else kernel.loops, *reductions]


def _divisions(size: Size) -> Iterator[Atom]:
    for monomial in sizes.terms_of(size):
        for atom in monomial:
            if atom.kind in ("div", "mod") and atom.varies:
                yield from _divisions(atom.args[0])
                yield atom


def _find_split(kernel: Kernel) -> tuple[Atom, Size] | None:
    divisions = [atom for step in kernel.steps for atom in _divisions(step.at)]
    movable = {var for nest in _nests(kernel) for var in nest}
    for division in divisions:
        dividend, divisor = division.args
        for var in sorted(division.leaves & movable):
            stride = sizes.stride_along(dividend, var)
            if stride is None or not sizes.never_negative(stride - 1):
                continue
            inner, uneven = sizes.divide(divisor, stride)
            if uneven == 0 and inner not in (1, var.extent) and var.extent % inner == 0:
                return var, inner
    return None


def _find_merge(kernel: Kernel) -> tuple[Atom, Atom] | None:
    offsets = {step.at for step in kernel.steps}
    for nest in _nests(kernel):
        for first, second in pairwise(nest):
            if all(_walk_as_one(at, first, second) for at in offsets):
                return first, second
    return None


def _walk_as_one(at: Size, first: Atom, second: Atom) -> bool:
    outer, inner = sizes.stride_along(at, first), sizes.stride_along(at, second)
    if outer is None or inner is None or first in sizes.leaves_of(inner):
        return False
    return outer == inner * second.extent


def _replace_loops(
    kernel: Kernel, values: dict[Atom, Size], loops: dict[Atom, tuple[Atom, ...]]
) -> Kernel:
    def updated(nest: tuple[Atom, ...]) -> tuple[Atom, ...]:
        return tuple(new for var in nest for new in loops.get(var, (var,)))

    steps = tuple(
        step._replace(attr=(step.attr[0], updated(step.attr[1]))) if step.op == "reduce" else step
        for step in substituted(kernel.steps, values)
    )
    return replace(kernel, loops=updated(kernel.loops), steps=steps)
