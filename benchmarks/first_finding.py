"""Seconds from the start of a campaign to its first reduced finding, on `tvm` and `llvm`."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time

from measures import FUZZ, spread

FLAGS = ["--target", "tvm", "--target", "llvm", "--time", "60s"]


def first_finding(seed: int) -> float | None:
    with tempfile.TemporaryDirectory() as folder:
        command = [*FUZZ, "run", *FLAGS, "--seed", str(seed), "--out", folder]
        started = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            line = next((each for each in run.stdout or () if each.startswith("found")), "")
            seconds = time.monotonic() - started
            run.terminate()
            run.communicate()
    print(f"seed {seed}, after {seconds:.0f} s: {line.strip() or 'nothing found'}", flush=True)
    return seconds if line else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2400, help="the first of the seeds")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    times = [first_finding(given.seed + run) for run in range(given.runs)]
    found = [each for each in times if each is not None]
    print(f"a finding in {len(found)} of {given.runs} runs")
    print(f"seconds to the first (min / median / max): {spread(found)}")


if __name__ == "__main__":
    main()
