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

from corpus.regression import CASES, named_target
from fuzz import targets
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store

RUN = [sys.executable, "-m", "fuzz", "run"]
PUBLIC = ("bugs/*.py", "found/tvm_autocast_dropped.py", "found/tvm_two_indices_after_slice.py")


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
    command = [*RUN, *map(str, flags), "--no-compare", "--json", "--out", folder]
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


def pace(folder: Path, cases: int, *flags: object) -> None:
    verdicts, seconds = campaign(folder, "--cases", cases, "--min-ops", 10, "--max-ops", 10, *flags)
    print(f"llvm: {cases / seconds:.1f} ten-op programs per CPU-second, with start-up; {verdicts}")


def hunt(folder: Path, target: str, minutes: int, *flags: object) -> None:
    verdicts, seconds = campaign(folder, "-t", target, "--time", f"{minutes}m", *flags)
    found = reduced_findings(folder)
    ops = statistics.median([each.details.ops_after for each in found] or [0])
    print(
        f"{target}: {sum(verdicts.values())} cases and {len(found)} findings in {seconds:.0f} "
        f"CPU-seconds; the median repro has {ops:g} ops",
        flush=True,
    )
    rediscovered(found, target)


def reduced_findings(folder: Path) -> list[Finding]:
    return [each for each in Store(folder).findings() if each.is_shown and each.reduced]


def rediscovered(findings: list[Finding], target: str) -> None:
    """For each public bug, the findings with its key, or that fail alike on calls that it holds."""
    from corpus.aten.capture import capture
    from corpus.case import load_case
    from fuzz.findings.details import Known
    from fuzz.oracle.bench import Bench
    from fuzz.steering.known import matches
    from fuzz.triage.key import key_of
    from fuzz.triage.traits import sites

    bench = Bench(lambda: None)
    for path in sorted(each for pattern in PUBLIC for each in CASES.glob(pattern)):
        if named_target(path, targets.BUILT_IN) != target:
            continue
        program = capture(load_case(path))
        outcome, calls = bench.check(program, targets.parse(target), patient=True), sites(program)
        key = key_of(outcome, calls)
        titles = {
            f"{each.id} {each.title}"
            for each in findings
            for pair in zip(each.details.signatures, each.details.triggers, strict=True)
            if each.key == key
            or (pair[0] == outcome.signature and matches(Known("", *pair), calls))
        }
        print(f"  {path.stem}: {'; '.join(sorted(titles)) or 'no match'}", flush=True)
    bench.reset()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["first", "pace", "tvm", "onnxruntime", "inductor"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--keep", type=Path, help="a folder for the campaigns, to read them later")
    arguments = parser.parse_args()
    flags = ("--seed", arguments.seed, "--jobs", arguments.jobs)
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            place = (arguments.keep or Path(scratch)) / part
            if part == "first":
                for seed in range(arguments.seed, arguments.seed + 5):
                    first_finding(place / str(seed), seed)
            elif part == "pace":
                pace(place, arguments.cases, *flags)
            else:
                hunt(place, part, arguments.minutes, *flags)
