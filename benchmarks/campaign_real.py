"""Campaigns on real compilers: the first finding, the built-in compiler's pace, and a hunt."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from corpus.store import Store
from fuzz.campaign.ledger import is_shown

RUN = [sys.executable, "-m", "fuzz", "run"]


def first_finding(folder: Path, seed: int) -> None:
    """With the flags of `make fuzz`."""
    flags = ["--target", "tvm", "--target", "llvm", "--time", "60s", "--seed", str(seed)]
    started = time.monotonic()
    with subprocess.Popen(
        [*RUN, *flags, "--out", folder], stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout is not None
        line = next((each for each in run.stdout if each.startswith("found")), "none\n")
        print(f"first finding after {time.monotonic() - started:.0f} s: {line}", end="", flush=True)
        run.terminate()
        run.communicate()


def campaign(folder: Path, *flags: object) -> tuple[dict[str, int], float]:
    """The verdicts, and the CPU-seconds of all its processes."""
    command = [*RUN, *map(str, flags), "--jobs", "1", "--no-compare", "--json", "--out", folder]
    run, seconds = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL), 0.0
    while True:
        try:
            return json.loads(run.communicate(timeout=0.5)[0])["verdicts"], seconds
        except subprocess.TimeoutExpired:
            seconds = max(seconds, sum(map(_cpu, (run, *run.children(recursive=True)))))


def _cpu(process: psutil.Process) -> float:
    try:
        return sum(process.cpu_times()[:4])
    except psutil.Error:
        return 0


def pace(folder: Path, cases: int, seed: int) -> None:
    verdicts, seconds = campaign(
        folder, "--cases", cases, "--min-ops", 10, "--max-ops", 10, "--seed", seed
    )
    print(f"llvm: {cases / seconds:.1f} ten-op programs per CPU-second, with start-up; {verdicts}")


def hunt(folder: Path, target: str, minutes: int, seed: int) -> None:
    verdicts, seconds = campaign(folder, "-t", target, "--time", f"{minutes}m", "--seed", seed)
    found = [each for each in Store(folder).findings() if is_shown(each) and each.reduced]
    ops = statistics.median([each.details["ops_after"] for each in found] or [0])
    print(
        f"{target}: {sum(verdicts.values())} cases and {len(found)} findings in {seconds:.0f} "
        f"CPU-seconds; the median repro has {ops:g} ops",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["first", "pace", "tvm", "onnxruntime", "inductor"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--keep", type=Path, help="a folder for the campaigns, to read them later")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            place = (arguments.keep or Path(scratch)) / part
            if part == "first":
                for seed in range(arguments.seed, arguments.seed + 5):
                    first_finding(place / str(seed), seed)
            elif part == "pace":
                pace(place, 2000, arguments.seed)
            else:
                hunt(place, part, arguments.minutes, arguments.seed)
