"""A target with its options, as `name,option=value` spells it."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from corpus.errors import InputError
from fuzz.targets import triton
from fuzz.targets.cuda import CUDA, DEVICE
from fuzz.targets.target import Option, Options, Target, install_command, installed_version
from fuzz.targets.triton.repro import with_stand_in

if TYPE_CHECKING:
    from corpus.program import Program

DEPTH = "depth"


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

    def __str__(self) -> str:
        return ",".join([self.target.name, *(f"{k}={v}" for k, v in sorted(self.chosen.items()))])

    def varied(self, seed: int, turn: int) -> Spec:
        """With a value for each open option. Each goes through its values in a shuffled order."""
        known = self.target.options
        # To choose an option is to ask for what it needs.
        needs = dict(filter(None, (known[key].only_with for key in self.chosen if key in known)))
        spec = replace(self, chosen={**needs, **self.chosen})
        for key, option in known.items():
            is_placed = option.only_with and known[option.only_with[0]].places
            if key in spec.chosen or (is_placed and not spec._matters(key)):
                continue
            values = option.values if option.varied is None else option.varied
            if spec.for_gpu:
                values = tuple(each for each in values if each not in option.not_varied_on_gpu)
            if values:
                deal, at = divmod(turn, len(values))
                drawn = random.Random(f"{seed} {key} {deal}").sample(values, len(values))[at]
                spec = spec.choosing({key: drawn})
        return spec

    def choosing(self, options: Options) -> Spec:
        return replace(self, chosen={**self.chosen, **options})

    def _matters(self, key: str) -> bool:
        needed = self.target.options.get(key, Option("")).only_with
        return needed is None or self.options[needed[0]] == needed[1]

    @property
    def variant(self) -> str:
        """The target with those options that decide which ops it supports."""
        known = self.target.options
        gates = {k: v for k, v in self.options.items() if k not in known or known[k].gates_ops}
        return str(replace(self, chosen=gates).shortened())

    def reading(self, dialect: str) -> Spec:
        """With the options that make the target take programs of that dialect."""
        if dialect == "python" and dialect not in self.target.reads:
            raise InputError(
                f"target {self.target.name} takes graphs, and no Python programs. Those are for "
                "inductor, dynamo:NAME and a function of your own"
            )
        if dialect not in self.target.reads:
            raise InputError(
                f"target {self.target.name} does not read {dialect.upper()} models. `fuzz targets` "
                "shows those that do"
            )
        return replace(self, chosen={**self.chosen, **self.target.reads[dialect]})

    @property
    def through_onnx(self) -> bool:
        """Whether a PyTorch program is exported to ONNX on its way to the compiler."""
        return "onnx" in self.target.reads and self.reading("onnx").options == self.options

    @property
    def place(self) -> dict[str, str]:
        """The options that take the code away from this machine's processor."""
        known, chosen = self.target.options, self.shortened().chosen
        return {key: chosen[key] for key in known if known[key].places and key in chosen}

    @property
    def on_gpu(self) -> bool:
        return DEVICE in self.target.options and self.chosen.get(DEVICE) == CUDA

    @property
    def is_interpreted(self) -> bool:
        """Whether the code is a GPU's, and runs without one."""
        return self.target.is_built_in and triton.is_chosen(self.chosen)

    @property
    def for_gpu(self) -> bool:
        return self.on_gpu or self.is_interpreted

    def with_stand_in(self, repro: str) -> str:
        """With what stands in for a GPU, if the failure was seen so."""
        return with_stand_in(repro, self.options) if self.is_interpreted else repro

    @property
    def device(self) -> str:
        """Of the tensors that it gets, and of eager. A reader of ONNX gets arrays."""
        return CUDA if self.on_gpu and "onnx" not in self.target.reads else "cpu"

    def on_the_gpu(self) -> Spec:
        """If it can."""
        return replace(self, chosen={**self.chosen, DEVICE: CUDA}) if self.can_move else self

    @property
    def can_move(self) -> bool:
        """Whether it has a device, which the user has left open."""
        return DEVICE in self.target.options and DEVICE not in self.chosen and not self.place

    def on_the_host(self) -> Spec:
        known, place = self.target.options, self.place
        gone = {*place, *(key for key in known if known[key].only_with in [*place.items()])}
        return replace(self, chosen={k: v for k, v in self.chosen.items() if k not in gone})

    def placed_like(self, other: Spec) -> Spec:
        """Where the other runs, as far as this target can."""
        place = {key: value for key, value in other.place.items() if key in self.target.options}
        return replace(self, chosen={**self.chosen, **place})

    def as_declared(self) -> Spec:
        """With what a user's code says of itself. This imports that code."""
        target = self.target.as_declared() if self.target.as_declared else self.target
        return Spec(target, {**target.implied, **self.chosen})

    def require_installed(self) -> None:
        self.target.require()
        exporter = [("onnx", ("onnx", "onnxscript"))] * self.through_onnx
        for extra, packages in ((self.target.extra, self.target.packages), *exporter):
            if missing := [name for name in packages if installed_version(name) is None]:
                raise InputError(
                    f"target {self} needs {' and '.join(missing)}, which is not installed. "
                    f"Install it with: {install_command(extra)}"
                )
        self.target.vet(self.options)

    def quickened(self) -> list[Spec]:
        """With options that make checks faster, the fastest first."""
        known = {k: o.quick for k, o in self.target.options.items() if o.quick and self._matters(k)}
        turns = range(max(map(len, known.values()), default=0))
        quick = (
            {k: values[min(at, len(values) - 1)] for k, values in known.items()} for at in turns
        )
        specs = (replace(self, chosen={**self.chosen, **each}) for each in quick)
        return [each for each in specs if each.options != self.options]

    def at_depth(
        self, program: Program, draw: random.Random, odds: Mapping[str, float] | None = None
    ) -> Spec:
        """How far a campaign takes this program, unless the user has said."""
        if self.target.depths is None or DEPTH in self.chosen or not self._matters(DEPTH):
            return self
        odds = odds or self.target.depths(program)
        (depth,) = draw.choices(list(odds), list(odds.values()))
        return replace(self, chosen={**self.chosen, DEPTH: depth})

    def without(self, key: str) -> Spec:
        return replace(self, chosen={k: v for k, v in self.chosen.items() if k != key})

    def shortened(self) -> Spec:
        """Without the options that are idle or at their default."""
        defaults = Spec(self.target, {}).options
        kept = {k: v for k, v in self.chosen.items() if defaults.get(k) != v and self._matters(k)}
        return replace(self, chosen=kept)
