"""Swarm testing: each program draws its own few features, dtypes and sizes.

A program with everything on trips over the shallowest bug. One with a few things goes deep.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch

from fuzz.generator.choices import Choices
from fuzz.generator.settings import Settings
from fuzz.generator.sizes import Dynamic

_ODDS = {
    "options": 0.7,
    "mixed": 0.35,
    "weights": 0.35,
    "templates": 0.22,
    "special": 0.35,
    "dynamic": 0.2,
    "strided": 0.22,
    "inplace": 0.18,
    "constants": 0.12,
    "autocast": 0.1,
    "nonfinite": 0.1,
    "empty": 0.05,
    "data-dependent": 0.05,
    "undefined": 0.03,
    "gradients": 0.4,
    "aliases": 0.3,
    "calls": 0.35,
    "python": 0.3,
    "control-flow": 0.15,
    "complex": 0.08,
    "float8": 0.03,
    "errors": 0.15,
    "samples": 1.0,
}
# A program with none of these can share its compile. Unless they are asked for, most have none.
_SCENARIOS, _SCENARIO_ODDS = {"gradients", "aliases", "calls", "python", "control-flow"}, 0.4
_ODDS_WHEN_NAMED = 0.8
_DTYPE_WEIGHTS = {
    "float32": 42,
    "float64": 9,
    "float16": 8,
    "bfloat16": 6,
    "int64": 10,
    "int32": 7,
    "int16": 3,
    "int8": 6,
    "uint8": 5,
    "bool": 4,
}
# Triton converts less by itself than C++ does, so each dtype has code of its own there.
_DTYPE_WEIGHTS_FOR_GPU = {name: 2 + weight // 6 for name, weight in _DTYPE_WEIGHTS.items()}
_NEED_FLOATS = {"gradients", "python", "control-flow", "complex", "float8"}
_USUAL_ELEMENTS = 768
# The odds of a program with large tensors. A GPU's block holds a usual one whole.
_LARGE, _LARGE_FOR_GPU = 0.08, 0.5


@dataclass(frozen=True)
class Style:
    features: frozenset[str]
    dtypes: tuple[torch.dtype, ...]  # the allowed ones, in this program's order of preference
    symbols: tuple[Dynamic, ...]
    autocast: torch.dtype | None
    input_elements: int
    max_elements: int
    scalars_promote: bool = False  # they may do so also where the tensors' dtypes are not mixed
    for_gpu: bool = False

    @property
    def bindings(self) -> int:
        return len(self.symbols[0].sizes) if self.symbols else 1


def kind(dtype: torch.dtype) -> str:
    """`f` for a float, `i` for an integer and `b` for bool."""
    return "f" if dtype.is_floating_point else "b" if dtype == torch.bool else "i"


def draw_style(choices: Choices, settings: Settings) -> Style:
    features = frozenset(
        name
        for name in settings.allowed_features
        if choices.chance(_ODDS_WHEN_NAMED if settings.features else _ODDS[name])
    )
    unasked = _SCENARIOS.intersection(settings.offered) - {
        *settings.features,
        *settings.with_features,
    }
    if unasked and not choices.chance(_SCENARIO_ODDS):
        features -= unasked
    left, names, autocast = list(settings.allowed_dtypes), [], None
    weights = _DTYPE_WEIGHTS_FOR_GPU if settings.for_gpu else _DTYPE_WEIGHTS
    if "gradients" in features:  # a gradient has no right value where a result has none
        features -= {"nonfinite", "undefined"}
    if "aliases" in features and choices.chance(0.6):  # shared memory shows when it is written
        features |= {"inplace"} & {*settings.allowed_features}
    if "autocast" in features and settings.autocast_dtypes:
        autocast = getattr(torch, choices.pick(settings.autocast_dtypes))
        if "float32" in left:  # the dtype that autocast changes
            names.append(left.pop(0))
    if features & _NEED_FLOATS and not names and (floats := [n for n in left if "float" in n]):
        names.append(choices.weighted(floats, [weights[name] for name in floats]))
        left.remove(names[0])
    while left and len(names) < 4:
        names.append(choices.weighted(left, [weights[name] for name in left]))
        left.remove(names[-1])
    is_large = choices.chance(_LARGE_FOR_GPU if settings.for_gpu else _LARGE)
    elements = settings.max_elements if is_large else _USUAL_ELEMENTS
    return Style(
        features=features,
        dtypes=tuple(getattr(torch, name) for name in names + left),
        symbols=_draw_symbols(choices) if "dynamic" in features else (),
        autocast=autocast,
        input_elements=min(elements, settings.max_elements),
        max_elements=settings.max_elements,
        scalars_promote="mixed" in features
        or ("mixed" in settings.allowed_features and choices.chance(0.5)),
        for_gpu=settings.for_gpu,
    )


def _draw_symbols(choices: Choices) -> tuple[Dynamic, ...]:
    # Sizes 0 and 1 would be specialised, and two symbols of equal size would be merged.
    count = choices.integer(1, 2)
    first = choices.sample((3, 4, 5, 6, 7, 8, 9, 16, 17), count)
    second = choices.sample([n for n in (5, 7, 3, 4, 6, 10, 13, 19, 33) if n not in first], count)
    return tuple(Dynamic(sizes) for sizes in zip(first, second, strict=True))
