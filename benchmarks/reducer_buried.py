"""Buries each known bug in 50 random ops and reduces it again on its real compiler.

The random ops are common ones, so that they seldom fail themselves. When they do, and hide the bug
that was buried, the next seed is taken, and the table says which.
"""

import argparse
import os
import time
from pathlib import Path

import torch
from measures import spread

import corpus
from corpus.aten.capture import capture
from corpus.case import load_case
from corpus.printer import print_case
from corpus.program import Program
from fuzz import targets
from fuzz.generator import Settings
from fuzz.generator.stream import bury
from fuzz.oracle.executor import Executor
from fuzz.targets import patches
from fuzz.triage.failing_program import FailingProgram

BUGS = Path(corpus.__file__).parent / "cases" / "bugs"
OPS = "add sub mul neg abs relu tanh sigmoid sin cos sum transpose reshape unsqueeze cat"
SEEDS = 20


def buried_at(program: Program, seed: int) -> Program:
    settings = Settings(ops=tuple(OPS.split()), dtypes=("float32",), features=("options",))
    return bury(program, 50, seed, settings)


def measure(
    path: Path, executor: Executor, first_seed: int, limit: float, show: bool
) -> tuple[list[int], str]:
    """Its figures, if it has any, and a note."""
    program = capture(load_case(path))
    spec = targets.parse(path.stem.partition("_")[0])
    alone = executor.check(program, spec, patient=True)
    if not alone.is_bug:
        return [], f"is {alone.verdict} here"
    for seed in range(first_seed, first_seed + SEEDS):
        buried = buried_at(program, seed)
        outcome = executor.check(buried, spec, patient=True)
        if outcome.signature == alone.signature:
            break
    else:
        return [], "hidden at every seed"
    started = time.monotonic()
    found = FailingProgram(executor, buried, spec, outcome)
    found.repeats()
    with executor.until(started + limit):
        found.reduce(lambda improved, name: None)
    if show:
        print(print_case(found.program).source)
    sizes = [len(program.ops), len(found.program.ops), found.program.elements, found.checks]
    note = f"seed {seed}" + ", stopped" * (not found.finished)
    return [*sizes, round(time.monotonic() - started)], note


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="prefixes of the cases to run")
    parser.add_argument("--seed", type=int, default=2440)
    parser.add_argument("--limit", type=float, default=20, help="seconds for each search")
    parser.add_argument("--show", action="store_true", help="print each reduced program")
    arguments = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    torch.set_num_threads(1)
    patches.allowed = True  # as in a worker
    executor = Executor(lambda: None)
    print("| Case | Ops it had | Ops after | Elements | Checks | Seconds | Note |")
    print("|---|---:|---:|---:|---:|---:|---|")
    rows = []
    try:
        for name in arguments.names:
            for path in sorted(BUGS.glob(f"{name}*.py")):
                row, note = measure(path, executor, arguments.seed, arguments.limit, arguments.show)
                cells = [path.stem, *(row or [""] * 5), note]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
                rows += [row] if row else []
    finally:
        executor.reset()
    ranges = " | ".join(map(spread, zip(*rows, strict=True)))
    print(f"| All {len(rows)}: min / median / max | {ranges} | |")


if __name__ == "__main__":
    main()
