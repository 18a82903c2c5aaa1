"""The judge in both directions: wrong compilers that it flags, and right ones that it does not."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import median
from time import process_time
from timeit import repeat
from typing import Any

import torch

import fuzz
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
# Times eager's error against float64. Eager's result was rounding noise, and so is the spoiled one.
_AS_GOOD = 2.0
_AROUND = ("gradients", "aliases", "calls")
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
    harmless: int = 0

    def add(self, subject: Subject, say: Callable[[str], None] = print) -> None:
        for name, build in arithmetic.WRONG.items():
            if subject.is_changed_by(build):
                outcome = subject.on(build)
                if (
                    outcome.verdict == "ok"
                    and outcome.error is not None
                    and outcome.error <= _AS_GOOD
                ):
                    self.harmless += 1
                    continue
                self.wrong[subject.precision, name][outcome.verdict] += 1
                if not outcome.is_bug:
                    say(f"  missed {name} on {subject.name}, {subject.precision}: {outcome}")
        self.add_right(subject, say)

    def add_right(self, subject: Subject, say: Callable[[str], None]) -> None:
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
        print(f"  not counted, being as near to float64 as eager is: {self.harmless}")
        print(f"  right compilers: {dict(self.right)}", flush=True)


def both_directions(title: str, subjects: Iterable[Subject]) -> None:
    tally = Tally()
    for each in subjects:
        tally.add(each, partial(print, flush=True))
    tally.report(title)


def false_alarms(seed: int, count: int) -> None:
    """Programs of every dtype. One in four has gradients, aliases or further calls."""
    streams, tally = (Stream(), Stream(Settings(with_features=_AROUND))), Tally()
    for index in range(count):
        program = streams[index % 4 == 3].program(seed, index)
        subject = Subject(f"program {index}", "any dtype", to_case(program), program)
        tally.add_right(subject, partial(print, flush=True))
    print(f"{count} programs on each of {len(RIGHT)} right compilers: {dict(tally.right)}")


def cost(seed: int, count: int) -> None:
    """The CPU time of `fuzz.check`, with and without a gradient that is 20% off."""
    stream = Stream(Settings(with_features=("gradients",), min_ops=10, max_ops=10))
    programs = (p for p in map(partial(stream.program, seed), range(1 << 30)) if p.trains)
    wrong = arithmetic.WRONG["20% off"]
    changed = (p for p in programs if Subject("", "", to_case(p), p).is_changed_by(wrong))
    chosen = list(islice(changed, count))
    for name, build in (
        ("that takes no time", lambda module, *_: module),
        ("as quick as aot_eager", _traced),
    ):
        spoiled = partial(arithmetic.spoiling(arithmetic.SPOILERS["20% off"]), inner=build)
        seconds = [
            [
                min(repeat(partial(fuzz.check, p, b), timer=process_time, number=1, repeat=2))
                for b in (build, spoiled)
            ]
            for p in chosen
        ]
        passing, failing = (sum(each) / count for each in zip(*seconds, strict=True))
        print(
            f"on a compiler {name}, a failing check of a ten-op training program costs "
            f"{failing / passing:.1f} times a passing one ({failing * 1000:.0f} ms against "
            f"{passing * 1000:.0f} ms), and {median(b / a for a, b in seconds):.1f} at the median"
        )


def _traced(module: torch.nn.Module, *_: Any) -> Callable[..., Any]:
    torch.compiler.reset()
    return torch.compile(module, backend="aot_eager")


def bert() -> None:
    case = Path(__file__).parent / "yardstick" / "bert_base.py"
    for target, precision in product(("inductor", "llvm"), layers.PRECISIONS):
        command = [sys.executable, "-m", "fuzz", "check", case.name, "--target", target]
        print(precision, end=": ", flush=True)
        subprocess.run(command, cwd=case.parent, env=os.environ | {"PRECISION": precision})


PARTS: dict[str, Callable[[int, int], None]] = {
    "layers": lambda seed, _: both_directions("real layers", real_layers(seed)),
    "programs": lambda seed, count: both_directions("programs", generated(seed, count)),
    "alarms": lambda seed, count: false_alarms(seed, 50 * count),
    "cost": lambda seed, count: cost(seed, count // 2),
    "bert": lambda *_: bert(),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="programs for each precision")
    parser.add_argument("--seed", type=int, default=2931)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for part in arguments.only:
        PARTS[part](arguments.seed, arguments.count)
