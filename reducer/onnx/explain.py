"""What matters in a reduced ONNX failure, found by changing one thing at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch

from corpus.errors import InputError
from corpus.program import Program
from reducer.contents import map_values
from reducer.driver import Judge
from reducer.explain import Explanation
from reducer.onnx import features
from reducer.onnx.order import fingerprint, hazards


def explain_model(program: Program, judge: Judge) -> Explanation:
    """It takes at most three checks."""
    probes: dict[tuple[str, str, str], Callable[[], Program]] = {
        ("dynamic", "needs the symbolic dim", "fails with fixed sizes too"): partial(
            features.make_static, program
        ),
        ("shape", "needs a value computed from shapes or constants", ""): partial(
            features.fold, program, features.foldable(program)
        ),
        ("values", "needs these values", "any values"): partial(_other_values, program),
    }
    sentences, needs = [], set()
    for (tag, needed, spare), build in probes.items():
        try:
            variant = build()
            if fingerprint(variant) == fingerprint(program) or hazards(variant) - hazards(program):
                continue
        except (InputError, RuntimeError):
            continue
        (fails,) = judge([variant])
        sentences.append(spare if fails else needed)
        needs.update([] if fails else [tag])
    return Explanation(tuple(filter(None, sentences)), frozenset(needs))


def _other_values(program: Program) -> Program:
    generator = torch.Generator().manual_seed(0)

    def draw(value: torch.Tensor) -> torch.Tensor:
        if not value.is_floating_point():
            return value
        return (torch.rand(value.shape, generator=generator) * 5 + 0.5).to(value.dtype)

    return map_values(program, features.data_inputs(program), draw)
