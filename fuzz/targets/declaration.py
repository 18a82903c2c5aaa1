"""What a user's target may say of itself. It is plain data, so their file needs nothing of ours."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from corpus.errors import InputError
from corpus.program.dtypes import DTYPES, named
from fuzz.targets import cuda, onnx_export
from fuzz.targets.target import Target

# The oracle and the sandbox give these names a meaning of their own.
_TAKEN_STAGES = frozenset(["eager", "oracle", "read", "capture", *onnx_export.COMPONENTS])
_MOST_STAGE_CHARACTERS = 40


@dataclass(frozen=True)
class Declaration:
    """The defaults are what a plain function gets."""

    version: str = ""
    warm_up: bool = False  # whether it has one
    stages: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    exclude_features: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    narrows: bool = False
    saturates: bool = False
    sums_in_half: bool = False
    writes_inputs: bool = True
    device: str = "cpu"

    def applied_to(self, target: Target) -> Target:
        before = [each for each in target.stages if each in onnx_export.COMPONENTS]
        own = [each for each in self.stages or ("build",) if each != "run"]
        if self.device == cuda.CUDA:
            options, implied = {**target.options, **cuda.OPTION}, {cuda.DEVICE: cuda.CUDA}
            target = replace(target, options=options, implied=implied, vet=cuda.require_gpu)
        return replace(
            target,
            own_version=self.version,
            stages=(*before, *own, "run"),
            features=self.features,
            exclude_features=self.exclude_features,
            dtypes=self.dtypes,
            narrows=self.narrows,
            saturates=self.saturates,
            sums_in_half=self.sums_in_half,
            writes_inputs=self.writes_inputs and target.writes_inputs,
        )


def read_declaration(said: object, who: str) -> Declaration:
    """`said` maps names of `Declaration`'s fields to values, and `warm_up` to a function."""
    if not isinstance(said, Mapping):
        raise InputError(f'{who} must be a dict, such as {{"version": "1.2"}}')
    defaults = {each.name: each.default for each in fields(Declaration)}
    for key in said.keys() - defaults.keys():
        close = get_close_matches(str(key), defaults, 1)
        raise InputError(f"{who} has no key {key!r}. Use {', '.join(close or defaults)}")
    found = Declaration(**{key: _value(key, said[key], defaults[key], who) for key in said})
    for name in found.dtypes:
        if name not in DTYPES:
            raise InputError(f"{who}: unknown dtype {name!r}. Choose from {', '.join(DTYPES)}")
    for name in found.stages:
        if name in _TAKEN_STAGES or not _is_a_word(name):
            raise InputError(
                f"{who}: a stage cannot be called {name!r}. Use a short word that is none of "
                f"{', '.join(sorted(_TAKEN_STAGES))}"
            )
    return found


def _is_a_word(name: str) -> bool:
    plain = name.replace("-", "_")
    return plain.isascii() and plain.isidentifier() and len(name) <= _MOST_STAGE_CHARACTERS


def _value(key: str, value: Any, default: object, who: str) -> Any:
    if key == "version":
        return " ".join(str(value).split())
    if key == "warm_up":
        is_right, wanted, value = callable(value), "a function without arguments", True
    elif key == "device":
        is_right, wanted = value in ("cpu", cuda.CUDA), '"cpu" or "cuda"'
    elif isinstance(default, bool):
        is_right, wanted = isinstance(value, bool), "True or False"
    else:
        is_right, wanted = isinstance(value, list | tuple | set | frozenset), "a list of names"
        value = is_right and tuple(map(named if key == "dtypes" else str, value))
    if not is_right:
        raise InputError(f"{who}: {key} must be {wanted}")
    return value
