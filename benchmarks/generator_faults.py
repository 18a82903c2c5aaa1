"""How many planted faults show after so many programs, blind and with a choice of several."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

import torch
from measures import spread

from corpus.program import Program
from fuzz import targets
from fuzz.generator.stream import Stream
from fuzz.oracle.judge import judge_program
from fuzz.steering.novelty import Tried
from fuzz.triage.traits import sites

YARDSTICK = Path(__file__).parent / "yardstick"


def shows(program: Program, faults: list[str]) -> bool:
    spec = targets.parse(f"{YARDSTICK}/faulty.py:target,only={'+'.join(faults)},harmless=1")
    return judge_program(program, spec).is_bug


def first_hits(faults: list[str], seed: int, count: int, candidates: int) -> dict[str, int]:
    """For each fault, the index of the first program that shows it with no other fault on."""
    stream, tried, found = Stream(), Tried(), {}
    for index in range(count):
        drawn = (stream.program(seed, index, other=other) for other in range(candidates))
        options = [(each, sites(each)) for each in drawn]
        program, calls = max(options, key=lambda option: tried.promise(*option))
        tried.note(program, calls)
        left = [name for name in faults if name not in found]
        if left and shows(program, left):
            found |= {name: index for name in left if shows(program, [name])}
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=160)
    parser.add_argument("--candidates", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--seed", type=int, default=2420, help="the first of the seeds")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    sys.path.append(str(YARDSTICK))
    from faulty import FAULTS

    marks = [arguments.count // share for share in (8, 4, 2, 1)]
    print(f"of {len(FAULTS)} faults, found after {marks} programs")
    for candidates in arguments.candidates:
        rows = []
        for seed in range(arguments.seed, arguments.seed + arguments.runs):
            started = time.process_time()
            found = first_hits(list(FAULTS), seed, arguments.count, candidates)
            rows.append([sum(index < mark for index in found.values()) for mark in marks])
            seconds, missed = time.process_time() - started, sorted(FAULTS.keys() - found.keys())
            print(f"  seed {seed}: {rows[-1]} in {seconds:.0f} CPU-s; missed", *missed, flush=True)
        ranges = " | ".join(map(spread, zip(*rows, strict=True)))
        print(f"best of {candidates} (min / median / max): {ranges}", flush=True)
