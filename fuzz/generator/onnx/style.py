"""Swarm testing: each model draws its own opset, and its own few features, dtypes and symbols."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import onnx
import torch

from fuzz.generator.choices import Choices
from fuzz.generator.onnx import FEATURES, opset_name
from fuzz.generator.settings import Settings

# A size, or for a symbolic dim its size in each binding.
Size = int | tuple[int, ...]
Shape = tuple[Size, ...]

_FIRST_OPSET = 11
_EXPORTED_MOST = (18, 13, 17, 20, 21)  # the opsets that most models come in
_ODDS_WHEN_NAMED = 0.8
_DTYPE_WEIGHTS = {"float32": 56, "float64": 8, "float16": 8, "int64": 9, "int32": 7, "bfloat16": 2}
_OTHER_DTYPE_WEIGHT = 3
_USUAL_ELEMENTS, _MANY_ELEMENTS = 256, 4096


@dataclass(frozen=True)
class Style:
    opset: int
    features: frozenset[str]
    dtypes: tuple[torch.dtype, ...]  # the allowed ones, in this model's order of preference
    symbols: tuple[tuple[int, ...], ...]
    input_elements: int
    max_elements: int

    @property
    def bindings(self) -> int:
        return len(self.symbols[0]) if self.symbols else 1


def opsets() -> list[int]:
    """The most usual first, since that is where a shrinker goes."""
    every = range(_FIRST_OPSET, onnx.defs.onnx_opset_version() + 1)
    return [*_EXPORTED_MOST, *(each for each in every if each not in _EXPORTED_MOST)]


def draw_style(
    choices: Choices, settings: Settings, versions: Sequence[int], odds: Callable[[str], float]
) -> Style:
    """`odds` scales those of an opset that the target lacks."""
    weights = [(4 if n in _EXPORTED_MOST else 1) * 100 * odds(opset_name(n)) for n in versions]
    opset = choices.weighted(versions, [max(1, int(each)) for each in weights])
    named = {*settings.features, *settings.with_features}
    features = frozenset(
        name
        for name in allowed_features(settings)
        if choices.chance(_ODDS_WHEN_NAMED if name in named else FEATURES[name])
    )
    left, names = list(settings.allowed_dtypes), list[str]()
    while left and len(names) < 3:
        shares = [_DTYPE_WEIGHTS.get(name, _OTHER_DTYPE_WEIGHT) for name in left]
        names.append(choices.weighted(left, shares))
        left.remove(names[-1])
    elements = _MANY_ELEMENTS if choices.chance(0.08) else _USUAL_ELEMENTS
    return Style(
        opset,
        features,
        tuple(getattr(torch, name) for name in names + left),
        _draw_symbols(choices) if "dynamic" in features else (),
        min(elements, settings.max_elements),
        settings.max_elements,
    )


def allowed_features(settings: Settings) -> list[str]:
    wanted = {*(settings.features or FEATURES), *settings.with_features}
    return [name for name in FEATURES if name in wanted - {*settings.exclude_features}]


def _draw_symbols(choices: Choices) -> tuple[tuple[int, ...], ...]:
    count = choices.integer(1, 2)
    first = choices.sample((3, 4, 5, 6, 8), count)
    second = choices.sample([n for n in (5, 2, 7, 3, 4, 9) if n not in first], count)
    return tuple(zip(first, second, strict=True))


def sized(shape: Sequence[Size], binding: int) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else size[binding] for size in shape)


def least(size: Size) -> int:
    return size if isinstance(size, int) else min(size)


def most(size: Size) -> int:
    return size if isinstance(size, int) else max(size)
