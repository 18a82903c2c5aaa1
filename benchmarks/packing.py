"""Programs per CPU-second with and without packing, on each outside target."""

from __future__ import annotations

import argparse
import gc
import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice

import psutil

from fuzz.workers.serve import ONE_THREAD

os.environ.update(ONE_THREAD)

from measures import cpu_seconds

from corpus.program import Program
from fuzz import targets
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.oracle.executor import Executor, trivial_program
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Outcome
from fuzz.steering.packing import LARGEST, Packer
from fuzz.targets import patches

Timed = Callable[[Program], tuple[Outcome, float]]
_WARM_UP = 6  # programs, to get the compiler's lazy imports done


def check(executor: Executor, spec: targets.Spec, program: Program) -> tuple[Outcome, float]:
    started = cpu_seconds(psutil.Process())
    return executor.check(program, spec, patient=True), cpu_seconds(psutil.Process()) - started


def on_passing_programs(executor: Executor, spec: targets.Spec, packs: int, seed: int) -> str:
    """The two ways take turns, each in a new fork, so neither finds the other's work cached."""
    stream = Stream(Settings(min_ops=8, max_ops=8, exclude_features=("dynamic",)))
    programs, timed = map(partial(stream.program, seed), count()), partial(check, executor, spec)
    for program in islice(programs, _WARM_UP):
        if timed(program)[0].verdict == "ok":
            judge_program(program, spec)  # in this process, which the forks are copies of
    gc.freeze()
    alone = packed = 0.0
    for _ in range(packs):
        passing: list[Program] = []
        executor.reset()
        timed(trivial_program())
        while len(passing) < LARGEST:
            outcome, seconds = timed(program := next(programs))
            if outcome.verdict == "ok":
                passing, alone = [*passing, program], alone + seconds
        executor.reset()
        timed(trivial_program())
        started = cpu_seconds(psutil.Process())
        list(Packer().check(passing, timed))
        packed += cpu_seconds(psutil.Process()) - started
    total = packs * LARGEST
    return (
        f"{alone / total:.2f} s alone, {packed / total:.2f} s with {LARGEST} to a compile: "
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["inductor", "onnxruntime", "tvm"])
    parser.add_argument("--packs", type=int, default=1, help="of programs that pass")
    parser.add_argument(
        "--plain", action="store_true", help="without a worker's patches to PyTorch"
    )
    parser.add_argument("--default", type=int, default=0, help="programs of the default generator")
    parser.add_argument("--seed", type=int, default=2426)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    gc.set_threshold(20_000)  # as in a worker
    patches.allowed = not arguments.plain
    executor = Executor(lambda: None)
    for name in arguments.targets:
        timed = partial(check, executor, spec := targets.parse(name))
        timed(trivial_program())
        executor.reset()  # the next fork warms this process, so no later one starts cold
        timed(trivial_program())
        if arguments.packs:
            result = on_passing_programs(executor, spec, arguments.packs, arguments.seed + 1)
            print(f"{name}, passing programs: {result}", flush=True)
        if arguments.default:
            programs = [
                Stream().program(arguments.seed, index) for index in range(arguments.default)
            ]
            print(
                f"{name}, default generator: {on_the_default_generator(timed, programs)}",
                flush=True,
            )
    executor.reset()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache  # no kernel of an earlier run is found
        main()
