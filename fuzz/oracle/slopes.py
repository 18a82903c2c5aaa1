"""Checks eager's own gradients against finite differences, in float64."""

from __future__ import annotations

from dataclasses import replace

import torch

from corpus.errors import InvalidProgramError
from corpus.printer import to_case
from corpus.printer.forward import input_names
from corpus.printer.scenario import trained
from corpus.program import PYTHON, Call, Program, schema
from corpus.program.eager import tensors_in
from corpus.tensors import copy_tensor
from fuzz.oracle.observations import GRADIENT
from fuzz.oracle.verdict import Difference, Outcome, Signature

FINITE_DIFFERENCES = "finite differences"
STEP, _AGREE, _DIFFER = 1e-6, 1e-5, 1e-3
_MOST_ELEMENTS = 12


def _means_to_differ(call: Call) -> bool:
    """Whether its gradient is defined to be something else than its slope."""
    named = schema.named_args(call)
    skips = named.get("padding_idx") not in (None, -1) or named.get("scale_grad_by_freq")
    narrows = any(getattr(arg, "is_floating_point", 0) is True for arg in named.values())
    is_plain = not (call.blocks or call.autocast or call.namespace == PYTHON)
    is_stopped = call.operator.startswith(("detach", "fake_quantize"))
    return bool(skips or narrows or is_stopped) or not is_plain


def wrong_slope(program: Program) -> Outcome | None:
    """An element whose gradient is not the slope that steps of two sizes, either way, agree on."""
    if any(map(_means_to_differ, program.calls)):
        return None
    leaves = [each.name for each in trained(program)]
    # As inputs, weights can be moved too.
    inputs = tuple(replace(each, role="input") for each in program.inputs)
    module = to_case(replace(program, inputs=inputs, acts=())).module
    values = {
        each.name: each.value().double() if each.value().is_floating_point() else each.value()
        for each in inputs
    }

    def total(name: str, value: torch.Tensor) -> torch.Tensor:
        given = [value.clone() if n == name else copy_tensor(v) for n, v in values.items()]
        outputs = [each for each in tensors_in(module(*given)) if each.is_floating_point()]
        if any(each.dtype != torch.float64 for each in outputs):
            raise InvalidProgramError("it does not run in float64")
        parts = (each.flatten() @ torch.arange(each.numel()).cos().double() for each in outputs)
        return sum(parts, torch.zeros((), dtype=torch.float64))

    for name in (name for name in leaves if values[name].is_floating_point()):
        leaf = values[name].contiguous().clone().requires_grad_()
        try:
            with torch.enable_grad():
                (gradient,) = torch.autograd.grad(centre := total(name, leaf), leaf)
            for at in range(0, leaf.numel(), 1 + leaf.numel() // _MOST_ELEMENTS):
                unit = (torch.arange(leaf.numel()) == at).view(leaf.shape).double()
                with torch.no_grad():
                    steps = (STEP, -STEP, STEP / 4, -STEP / 4)
                    slopes = [float(total(name, leaf + unit * s) - centre) / s for s in steps]
                slope, own = sum(slopes) / 4, float(gradient.flatten()[at])
                scale = 1 + abs(slope)
                if (
                    max(slopes) - min(slopes) < _AGREE * scale
                    and abs(own - slope) > _DIFFER * scale
                ):
                    return _mismatch(input_names(program)[name], slope, own)
        except (RuntimeError, InvalidProgramError):
            return None
    return None


def _mismatch(name: str, slope: float, own: float) -> Outcome:
    label = f"{GRADIENT} of {name}, against {FINITE_DIFFERENCES}"
    found = Difference("value", GRADIENT, 0, f"{slope:.6g}", f"{own:.6g}", label=label)
    pinned = Signature("mismatch", cause=f"values of a {GRADIENT}")
    return Outcome("mismatch", str(found), "run", pinned, difference=found)
