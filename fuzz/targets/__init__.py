"""The compilers under test, and the `name,option=value` text that picks one."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import cycle

from corpus.errors import InputError
from fuzz.targets import dynamo, eager, export, llvm, onnxruntime, plugin, tvm
from fuzz.targets.target import Option, Options, Target

BUILT_IN = {
    target.name: target
    for target in (
        llvm.TARGET,
        tvm.TARGET,
        dynamo.INDUCTOR,
        onnxruntime.TARGET,
        export.TARGET,
        eager.TARGET,
    )
}

# Multiples of unrelated irrationals spread evenly over the options' values, and over their pairs.
_STEPS = tuple(prime**0.5 for prime in (2, 3, 7, 13, 19, 29))


@dataclass(frozen=True)
class Spec:
    """A target with the options that were chosen for it."""

    target: Target
    chosen: Options

    @property
    def options(self) -> dict[str, str]:
        """Every option's value, defaults included."""
        known = self.target.options
        return {
            **{key: each.values[0] for key, each in known.items() if each.values},
            **self.chosen,
        }

    @property
    def is_built_in(self) -> bool:
        return self.target.name in BUILT_IN or self.target.name.startswith("dynamo:")

    def __str__(self) -> str:
        return ",".join([self.target.name, *(f"{k}={v}" for k, v in sorted(self.chosen.items()))])

    def varied(self, seed: int, turn: int) -> Spec:
        """With a value for each option that was left open. Even a few turns give each its share."""
        start, drawn = random.Random(seed), {}
        for (key, option), step in zip(self.target.options.items(), cycle(_STEPS)):
            if values := option.values if option.varied is None else option.varied:
                drawn[key] = values[int((start.random() + turn * step) % 1 * len(values))]
        for key in self.chosen:  # to choose an option is to ask for what it needs
            if key in self.target.options and (needed := self.target.options[key].only_with):
                drawn[needed[0]] = needed[1]
        return replace(self, chosen={**drawn, **self.chosen})

    def _matters(self, key: str) -> bool:
        needed = self.target.options.get(key, Option("")).only_with
        return needed is None or self.options[needed[0]] == needed[1]

    @property
    def variant(self) -> str:
        """The target with those options that decide which ops it supports."""
        known = self.target.options
        gates = {k: v for k, v in self.options.items() if k not in known or known[k].gates_ops}
        return str(replace(self, chosen=gates).shortened())

    def quickened(self) -> Spec:
        known = self.target.options
        quick = {k: o.quick for k, o in known.items() if o.quick and self._matters(k)}
        return replace(self, chosen={**self.chosen, **quick})

    def without(self, key: str) -> Spec:
        return replace(self, chosen={k: v for k, v in self.chosen.items() if k != key})

    def shortened(self) -> Spec:
        """Without the options that are idle or at their default."""
        defaults = Spec(self.target, {}).options
        kept = {k: v for k, v in self.chosen.items() if defaults.get(k) != v and self._matters(k)}
        return replace(self, chosen=kept)


def parse(text: str) -> Spec:
    # A file's path may hold commas, so options only start after its function's name.
    file = re.match(r"(?!\w+,\s*\w+=).*?\.py:\w+\s*(?=,|$)", text, re.IGNORECASE | re.DOTALL)
    name = (file[0] if file else text.partition(",")[0]).strip()
    rest = [part.strip() for part in text.strip()[len(name) :].split(",")]
    target, chosen = _find(name), {}
    for part in filter(None, rest):
        key, equals, value = (each.strip() for each in part.partition("="))
        if not equals:
            raise InputError(f"target option {part!r} has no value: write {name},{part}=VALUE")
        chosen[key] = _checked(target, key, value) if Spec(target, {}).is_built_in else value
    return Spec(target, chosen)


def _find(name: str) -> Target:
    if name.lower() in BUILT_IN:
        return BUILT_IN[name.lower()]
    if name.lower().startswith("dynamo:"):
        return dynamo.backend(name.partition(":")[2])
    if ":" in name:
        return plugin.target(name)
    close = get_close_matches(name.lower(), BUILT_IN, 1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise InputError(
        f"unknown target {name!r}. {hint}Use one of {', '.join(BUILT_IN)}, dynamo:NAME, or your "
        "own as path/to/file.py:name"
    )


def _checked(target: Target, key: str, value: str) -> str:
    option: Option | None = target.options.get(key)
    if option is None:
        known = ", ".join(target.options) or "none"
        raise InputError(f"target {target.name} has no option {key!r}. Its options: {known}")
    if not option.values:
        return value
    for spelling in (value, value.lower()):
        if spelling in option.values or set(spelling.split("+")) <= set(option.parts):
            return spelling
    joined = f", or some of {'+'.join(option.parts)}" if option.parts else ""
    raise InputError(
        f"{target.name} cannot take {key}={value}. Use {', '.join(option.values)}{joined}"
    )


def require_installed(spec: Spec) -> None:
    if not spec.is_built_in:
        plugin.require_file(spec.target.name)
    needed = {spec.target.extra: spec.target.packages}
    if spec.chosen.get("frontend") == "onnx":
        needed["onnx"] = ("onnx", "onnxscript")
    for extra, packages in needed.items():
        versions = replace(spec.target, packages=packages).versions()
        if missing := [name for name, version in versions.items() if version is None]:
            raise InputError(
                f"target {spec} needs {' and '.join(missing)}, which is not installed. "
                f"Install it with: {install_command(extra)}"
            )


def install_command(extra: str) -> str:
    return f"pip install '.[{extra}]' in opsift's checkout" if extra else "pip install torch"
