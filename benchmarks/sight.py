"""The judge in both directions: wrong compilers that it flags, and right ones that it does not."""

from __future__ import annotations

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import torch

from corpus.aten.play import in_eager
from corpus.case import SEED, Case
from corpus.leaves import tensor_leaves
from corpus.printer import to_case
from corpus.program import Program
from corpus.snapshot import Snapshot
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.oracle.allowance import largest
from fuzz.oracle.judge import judge
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.targets.plugin import function_target

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
import arithmetic
import correct
import layers

RIGHT = {**arithmetic.RIGHT, "every freedom": correct.target}
_TELLING = 0.05  # of a result's largest element. A fault that changes less is not counted


@dataclass(frozen=True)
class Subject:
    name: str
    precision: str
    case: Case
    program: Program | None = None

    def on(self, build: arithmetic.Build) -> Outcome:
        return judge(self.case, Spec(function_target(build), {}), lambda stage: None, self.program)

    def results(self, build: arithmetic.Build) -> list[torch.Tensor]:
        if scenario := self.case.scenario:
            return tensor_leaves(in_eager(scenario, lambda module: build(module, (), None)))
        torch.manual_seed(SEED)
        with Snapshot(self.case.module), torch.no_grad():
            result = build(self.case.module, (), None)(*self.case.inputs())
            return [each.clone() for each in tensor_leaves(result)]

    def is_changed_by(self, build: arithmetic.Build) -> bool:
        """A fault leaves some programs alone, such as one without a sum, or with a zero result."""
        try:
            pairs = zip(self.results(lambda module, *_: module), self.results(build), strict=True)
            floats = [
                (a.detach().double(), b.detach().double())
                for a, b in pairs
                if a.is_floating_point()
            ]
            return any(largest(a - b) > _TELLING * largest(a) for a, b in floats)
        except Exception:  # the fault does not apply to such a call
            return False


def real_layers(seed: int, names: Iterable[str] = layers.LAYERS) -> Iterator[Subject]:
    for name, precision, trains in product(names, layers.PRECISIONS, (False, True)):
        case = layers.case_of(name, precision, trains, seed)
        yield Subject(f"{name}, {'backward' if trains else 'forward'}", precision, case)


def generated(seed: int, count: int) -> Iterator[Subject]:
    """That many for each precision. One in four trains."""
    for precision in layers.PRECISIONS:
        casts = precision == "autocast"
        dtypes = ("float32", "bfloat16") if casts else (precision,)
        how: dict[str, Any] = {"dtypes": dtypes, "exclude_features": () if casts else ("autocast",)}
        streams = Stream(Settings(**how)), Stream(Settings(**how, with_features=("gradients",)))
        index = found = 0
        while found < count:
            trains, index = found % 4 == 3, index + 1
            program = streams[trains].program(seed, index)
            if program.trains == trains and any(c.autocast for c in program.calls) == casts:
                found += 1
                yield Subject(
                    f"{'training ' * trains}program {index}", precision, to_case(program), program
                )


@dataclass
class Tally:
    wrong: dict[tuple[str, str], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    right: Counter[str] = field(default_factory=Counter)

    def add(self, subject: Subject, say: Callable[[str], None] = print) -> None:
        for name, build in arithmetic.WRONG.items():
            if subject.is_changed_by(build):
                outcome = subject.on(build)
                self.wrong[subject.precision, name][outcome.verdict] += 1
                if not outcome.is_bug:
                    say(f"  missed {name} on {subject.name}, {subject.precision}: {outcome}")
        for name, build in RIGHT.items():
            outcome = subject.on(build)
            self.right[outcome.verdict] += 1
            if outcome.is_bug:
                say(f"  false alarm of {name} on {subject.name}, {subject.precision}: {outcome}")

    def report(self, title: str) -> None:
        print(title)
        for precision in layers.PRECISIONS:
            total = sum((n for key, n in self.wrong.items() if key[0] == precision), Counter[str]())
            flagged, zeros = total["mismatch"], self.wrong[precision, "zeros"]
            print(
                f"  {precision}: {flagged} of {total.total()} wrong compilers flagged "
                f"({flagged / max(total.total(), 1):.2%}), {total['unstable']} unstable, "
                f"{total['ok']} ok; zeros ok {zeros['ok']} times of {zeros.total()}"
            )
        print(f"  right compilers: {dict(self.right)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="programs for each precision")
    parser.add_argument("--seed", type=int, default=2931)
    parser.add_argument("--no-layers", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    real = () if arguments.no_layers else real_layers(arguments.seed)
    for title, subjects in (
        ("real layers", real),
        ("programs", generated(arguments.seed, arguments.count)),
    ):
        tally = Tally()
        for each in subjects:
            tally.add(each, lambda line: print(line, flush=True))
        tally.report(title)
