"""A reference that answers by playing its eager run again, under a mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import torch

from corpus.aten.tape import Tape
from corpus.errors import InvalidProgramError
from fuzz.oracle import gpu
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.gpu_rounding import GpuRounding
from fuzz.oracle.layout import Promises
from fuzz.oracle.observations import Name, Observations, is_number, on_the_host
from fuzz.oracle.shake import Shake
from fuzz.targets import Spec
from fuzz.targets.target import Target

T = TypeVar("T")
Mode = Tape | Shake | Promises


def within(mode: Mode, function: Callable[..., Any]) -> Callable[..., Any]:
    """In place of the compiled function."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with mode.within():
            return function(*args, **kwargs)

    return call


class Replayed:
    spec: Spec
    is_cheap = True

    @property
    def target(self) -> Target:
        return self.spec.target

    @property
    def _draws_as_eager(self) -> bool:
        return "seeded draws" in self.target.features

    def _under(self, mode: Mode) -> Observations:
        raise NotImplementedError

    def rerun(self, mode: Shake | Promises) -> Observations:
        return on_the_host(self._under(mode))

    def with_envelope(self, names: Sequence[Name], work: Callable[[Envelope], T]) -> T:
        """Over the joint graph of every call and backward pass."""
        tape = Tape(inside=False, follows_draws=self._draws_as_eager)
        rounding = GpuRounding.as_set() if self.spec.on_gpu else None
        with gpu.portable_kernels() if rounding else nullcontext():
            seen = self._under(tape)
        if not all(torch.is_tensor(seen.get(n)) or is_number(seen.get(n)) for n in names):
            raise InvalidProgramError("the scenario gives other results each time")
        named = {name: tape.keep(seen[name]) for name in names}
        program, backward = tape.program([]), tape.backward
        del tape, seen  # they hold every value of the run
        return work(Envelope(program, 0, named, backward, rounding))
