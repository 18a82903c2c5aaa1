"""Packs independent programs into one compile, since a compile's fixed cost dominates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from corpus.printer.scenario import INCOMING, STRIDED
from corpus.program import GRADIENT, Program, schema
from corpus.program.edit import merge
from corpus.program.facts import facts
from fuzz.oracle.verdict import Outcome

LARGEST = 16
_SHARED_ACTS = {GRADIENT, INCOMING, STRIDED}
_APART = {torch.Tag.dynamic_output_shape, torch.Tag.nondeterministic_seeded}
_WARM_AFTER, _TIMED_ALONE = 2, 8  # compiles
_MEMORY = 0.97  # how much of the past each new observation keeps
_MARGIN = 0.85  # packing must promise this much, as the estimates are rough


def pack_kind(program: Program) -> tuple[object, ...] | None:
    """Programs of one kind can share a compile: flat ones, and those that only train."""
    acts = frozenset(act.kind for act in program.acts)
    if not (replace(program, acts=()).is_flat and acts <= _SHARED_ACTS):
        return None
    if any(facts(call.op).undefined == "everything" for call in program.ops):
        return None  # it would leave the whole pack without a verdict
    return program.is_dynamic, program.is_onnx, acts, not program.is_onnx and _is_apart(program)


def _is_apart(program: Program) -> bool:
    """A tracer cuts a pack where values decide a size, and Inductor must build one that draws."""
    ops = (call.op for call in program.ops if call.namespace == "aten")
    tags = (getattr(schema.registered(op), "tags", ()) for op in ops if op != "aten.index.Tensor")
    return any(_APART.intersection(each) for each in tags)


@dataclass
class Packer:
    """Learns one target's failure rate and costs. A compile costs `fixed + marginal * programs`."""

    failures: float = 1.0
    trials: float = 4.0
    alone: float = 0.0  # seconds for one program that passes
    singles: int = 0  # how many such were timed
    share: float = 0.3  # the marginal cost, as a share of `alone`

    def size(self) -> int:
        if self.singles < _TIMED_ALONE:
            return 1
        cost = min((self._cost(size), size) for size in (2, 3, 4, 6, 8, 12, LARGEST))
        return cost[1] if cost[0] < _MARGIN else 1

    def _cost(self, size: int) -> float:
        """For each program, in units of `alone`, with the splitting of a pack that fails."""
        if size == 1:
            return 1
        fails = 1 - (1 - self.failures / self.trials) ** size
        split = min(1, self._cost(size // 2))
        return (1 - self.share) / size + self.share + fails * split

    def check(
        self, programs: Sequence[Program], timed: Callable[[Program], tuple[Outcome, float]]
    ) -> Iterator[tuple[Program, Outcome, bool]]:
        """Each program with its outcome and True; and with False, a pack that only fails whole."""
        if len(programs) == 1:
            outcome, seconds = timed(programs[0])
            if outcome.verdict == "ok":
                self._note_alone(seconds)
            # What a pack's verdict can point at costs it no splitting.
            is_plain = outcome.verdict == "ok" or _blamed(programs, outcome) is not None
            self._observe(not is_plain or outcome.static)
            yield programs[0], outcome, True
            return
        pack = merge(programs)
        outcome, seconds = timed(pack)
        if outcome.verdict == "ok" and not outcome.static:
            if self.alone:
                share = (seconds / self.alone - 1) / (len(programs) - 1)
                self.share += 0.1 * (min(1.2, max(0.02, share)) - self.share)
            for program in programs:
                self._observe(False)
                yield program, outcome, True
            return
        if (blamed := _blamed(programs, outcome)) is None:
            step = len(programs) // 2 if self._cost(len(programs) // 2) < 1 else 1
            parts = [programs[start : start + step] for start in range(0, len(programs), step)]
        else:
            parts = [[program] for at, program in enumerate(programs) if at in blamed]
            for program in (each for at, each in enumerate(programs) if at not in blamed):
                self._observe(False)
                yield program, Outcome("ok"), True
        explained = False
        for part in parts:
            for result in self.check(part, timed):
                explained |= result[1].verdict != "ok"
                yield result
        if outcome.is_bug and not explained:
            yield pack, outcome, False

    def _note_alone(self, seconds: float) -> None:
        """The first compiles are slow. Later, some need no build at all, and the mean counts."""
        self.singles += 1
        weight = max(0.05, 1 / max(1, self.singles - _WARM_AFTER))
        self.alone += weight * (seconds - self.alone)

    def _observe(self, failed: bool) -> None:
        self.failures = self.failures * _MEMORY + failed
        self.trials = self.trials * _MEMORY + 1


def _blamed(programs: Sequence[Program], outcome: Outcome) -> set[int] | None:
    """The programs that own a pack's doubtful values, if the others have been seen to be right."""
    places = outcome.difference.suspects if outcome.difference else outcome.unsure
    if not places or outcome.isolated or programs[0].is_dynamic or not programs[0].is_flat:
        return None
    owners = [at for at, each in enumerate(programs) for _ in each.outputs]
    owners += [at for at, each in enumerate(programs) for _ in each.arguments]
    return {owners[place] for place in places} if max(places) < len(owners) else None
