"""Tries a file on Inductor's code for a GPU too, before a pass on the CPU is believed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from corpus.intake.cuda import MOVED, uses_cuda
from fuzz.targets import triton
from fuzz.targets.dynamo import INDUCTOR
from fuzz.targets.target import install_command
from fuzz.tasks.reading import Reading

_INTERPRETED = "there is no GPU, so Inductor's Triton kernels were interpreted on the CPU"


def through_triton(first: Reading, source: str, check: Callable[[str], Reading]) -> Reading:
    """`check` gives the verdict on the same example for another target."""
    spec = first.spec
    if spec.is_interpreted and MOVED in first.notes:
        first = replace(first, notes=[_INTERPRETED if n == MOVED else n for n in first.notes])
    if spec.target.name != INDUCTOR.name or first.outcome.verdict not in ("ok", "unstable"):
        return first
    if spec.is_interpreted:
        is_open = spec.chosen.keys().isdisjoint(triton.OTHER_BLOCKS)
        other = check(str(spec.choosing(triton.OTHER_BLOCKS))) if is_open else first
        return replace(other, notes=first.notes) if other.outcome.is_bug else first
    is_for_cpp = triton.CODEGEN in spec.chosen or triton.clashes(spec.options)
    if is_for_cpp or not spec.can_move or not uses_cuda(source):
        return first
    if not triton.is_installed():
        hint = f"to try its GPU kernels without a GPU, {install_command(triton.TRITON)}"
        return replace(first, notes=[*first.notes, hint])
    second = check(str(spec.choosing({triton.CODEGEN: triton.TRITON})))
    second = through_triton(second, source, check)
    notes = [each for each in first.notes if each != MOVED]
    if second.outcome.is_bug:
        return replace(second, notes=[*notes, f"it passes through C++, and {_INTERPRETED}"])
    if second.outcome.verdict == "ok":
        return replace(first, notes=[*notes, f"{_INTERPRETED}. A GPU's own faults cannot show"])
    said = f"its Triton kernels could not be judged without a GPU: {second.outcome.detail}"
    return replace(first, notes=[*first.notes, said])
