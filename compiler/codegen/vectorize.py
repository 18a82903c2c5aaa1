"""Chooses how many iterations of a loop run side by side."""

import math

from compiler.codegen.approximations import APPROXIMATED
from compiler.codegen.arithmetic import is_scalar_only
from compiler.ir import sizes
from compiler.ir.dtypes import F32
from compiler.ir.sizes import Atom
from compiler.kernels.kernel import Kernel
from compiler.machine import Machine


def choose_lanes(kernel: Kernel, var: Atom, machine: Machine) -> int:
    """1 if the loop over `var` must stay scalar, or would be slower with vectors."""
    looked_up: set[Atom] = set()
    bits, narrowest = 8, 64
    for step, variables in zip(kernel.steps, kernel.variables, strict=True):
        if var not in variables:
            continue
        bits = max(bits, step.dtype.bits)
        if step.op == "bind":
            looked_up.add(step.attr)
        elif step.op in ("load", "store", "index"):
            stride = sizes.stride_along(step.at, var)
            if stride is None:
                return 1
            narrowest = min(narrowest, step.dtype.bits)
            scattered = not looked_up.isdisjoint(sizes.leaves_of(step.at))
            if step.op == "store" and (stride != 1 or scattered):
                return 1
            if step.op == "load" and (stride != 1 or scattered):
                # Processors gather wide elements only. And where a reduction runs along
                # memory, it is the better loop to vectorise.
                inner = variables.difference(kernel.loops, [var])
                along = any(sizes.stride_along(step.at, other) == 1 for other in inner)
                if step.dtype.bits < 32 or along or machine.vector_bits < 256:
                    return 1
        elif step.op == "scan" or (
            is_scalar_only(step.op, step.dtype)
            and not (step.op in APPROXIMATED and step.dtype is F32)
        ):
            return 1
    lanes, extent = machine.lanes(bits, var.extent), var.extent
    if (
        narrowest < 32
        and not machine.has_cheap_masks
        and type(extent) is int
        and extent < 4 * lanes
    ):
        # A masked access to narrow elements is a branch for each lane, so do without a mask.
        return math.gcd(lanes, extent)
    return lanes
