"""Programs per CPU-second with and without packing, on each outside target."""

from __future__ import annotations

import argparse
import logging
import os
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import psutil

from fuzz.workers.serve import ONE_THREAD

os.environ.update(ONE_THREAD)

from corpus.program import Program
from fuzz import targets
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.packing import Packer
from fuzz.verdict import Outcome
from fuzz.workers.bench import Bench, trivial_program

Timed = Callable[[Program], tuple[Outcome, float]]


def cpu_seconds() -> float:
    """Of this process and all below it, the C++ compiler included."""
    me = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (me, *me.children(recursive=True)))


def check(bench: Bench, spec: targets.Spec, program: Program) -> tuple[Outcome, float]:
    started = cpu_seconds()
    return bench.check(program, spec, patient=True), cpu_seconds() - started


def on_passing_programs(timed: Timed, count: int, seed: int) -> str:
    stream = Stream(Settings(min_ops=8, max_ops=8, exclude_features=("dynamic",)))
    passing, alone, index = [], 0.0, 0
    while len(passing) < count:
        outcome, seconds = timed(program := stream.program(seed, index))
        index += 1
        if outcome.verdict == "ok":
            passing, alone = [*passing, program], alone + seconds
    started = cpu_seconds()
    for start in range(0, count, 8):
        list(Packer().check(passing[start : start + 8], timed))
    packed = cpu_seconds() - started
    return (
        f"{alone / count:.2f} s alone, {packed / count:.2f} s eight to a compile: "
        f"{alone / packed:.2f}x"
    )


def on_the_default_generator(timed: Timed, programs: Sequence[Program]) -> str:
    """A program that the packer checks alone costs what it cost alone, and is not checked twice."""
    alone = {program: timed(program) for program in programs}
    packers, waiting = {False: Packer(), True: Packer()}, {False: [], True: []}
    spent = []

    def replayed(program: Program) -> tuple[Outcome, float]:
        spent.append(alone.get(program) or timed(program))
        return spent[-1]

    for program in programs:
        kind = program.is_dynamic
        waiting[kind].append(program)
        if len(waiting[kind]) >= packers[kind].size():
            list(packers[kind].check(waiting[kind], replayed))
            waiting[kind] = []
    for kind, pack in waiting.items():
        list(packers[kind].check(pack, replayed) if pack else ())
    passed = sum(outcome.verdict == "ok" for outcome, _ in alone.values())
    ratio = sum(seconds for _, seconds in alone.values()) / sum(seconds for _, seconds in spent)
    return f"{passed} of {len(programs)} pass, {len(spent)} compiles: {ratio:.2f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["inductor", "onnxruntime", "tvm"])
    parser.add_argument("--passing", type=int, default=16)
    parser.add_argument("--default", type=int, default=40)
    parser.add_argument(
        "--seed", type=int, default=int(time.time()), help="new, so no kernel is cached"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    bench = Bench(lambda: None)
    for name in arguments.targets:
        timed = partial(check, bench, targets.parse(name))
        timed(trivial_program())
        bench.reset()  # the next fork warms this process, so no later one starts cold
        timed(trivial_program())
        if arguments.passing:
            print(
                f"{name}, passing programs: "
                f"{on_passing_programs(timed, arguments.passing, arguments.seed)}",
                flush=True,
            )
        if arguments.default:
            programs = [
                Stream().program(arguments.seed, index) for index in range(arguments.default)
            ]
            print(
                f"{name}, default generator: {on_the_default_generator(timed, programs)}",
                flush=True,
            )
    bench.reset()
