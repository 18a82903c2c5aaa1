"""Puts around a finished graph what real programs have: training, aliases, calls and Python.

Each feature edits the program a few times. An edit stays if eager plays the scenario that results.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

import torch

from corpus.aten.play import in_eager
from corpus.errors import InvalidProgramError
from corpus.leaves import tensor_leaves
from corpus.printer import to_case
from corpus.program import Program
from corpus.tensors import real
from fuzz.generator.choices import Choices, Reject
from fuzz.generator.settings import Settings
from fuzz.generator.surround import aliases, calls, python, training
from fuzz.generator.surround.stage import Stage

_TRIES = 4
# Training goes first, so that the others know whether there is a backward pass.
_FEATURES: dict[str, Callable[[Stage], None]] = {
    "gradients": training.train,
    "aliases": aliases.share,
    "python": python.add_python,
    "control-flow": python.add_control_flow,
    "calls": calls.call_again,
    "errors": calls.provoke_an_error,
}


def surround(
    program: Program, choices: Choices, features: Collection[str], settings: Settings
) -> Program:
    for name in (name for name in _FEATURES if name in features):
        for _ in range(_TRIES):
            stage = Stage(program, choices, features, settings)
            try:
                choices.together(lambda stage=stage, name=name: _FEATURES[name](stage))  # type: ignore[misc]
                if _plays(stage.program, "nonfinite" in features):
                    program = stage.program
                    break
            except (Reject, InvalidProgramError):
                continue
    return program


def _plays(program: Program, may_be_nonfinite: bool) -> bool:
    if (scenario := to_case(program).scenario) is None:
        return True
    seen = in_eager(scenario)
    has_gradient = any(v is not None for name, v in seen.items() if name.startswith("gradient"))
    errors = [value for name, value in seen.items() if name.startswith("error")]
    if (program.trains and not has_gradient) or "no error" in errors:
        return False
    floats = (each for each in tensor_leaves([*seen.values()]) if each.is_floating_point())
    with torch.no_grad():
        return may_be_nonfinite or all(real(each).isfinite().all() for each in floats)
