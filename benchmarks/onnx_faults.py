"""A campaign on the faulty compiler of ONNX: how many of its planted faults it finds."""

from __future__ import annotations

import argparse
import resource
import runpy
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from corpus.program import Program, codec
from fuzz import targets
from fuzz.findings.store import Store
from fuzz.oracle.judge import judge_program

YARDSTICK = Path(__file__).parent / "yardstick"


def score(folder: Path, file: Path) -> None:
    """A fault is found if a confirmed, reduced finding fails with it alone, and not without."""

    def fails(program: Program, only: str) -> bool:
        return judge_program(program, targets.parse(f"onnx:{file}:target,only={only}")).is_bug

    sys.path.append(str(YARDSTICK))
    faults, store, shown = runpy.run_path(str(file))["FAULTS"], Store(folder), defaultdict(list)
    for finding in (each for each in store.findings() if each.is_shown and each.reduced):
        program = codec.loads(store.program(finding))
        cause = next((name for name in ("none", *faults) if fails(program, name)), "several")
        shown[cause].append(finding.title)
    for cause, titles in shown.items():
        print(cause, *titles, sep="\n    ")
    found = faults.keys() & shown.keys()
    print(f"missed: {', '.join(sorted(faults.keys() - found)) or 'none'}")
    print(f"found {len(found)} of {len(faults)} planted faults ({len(found) / len(faults):.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", default="5m")
    parser.add_argument("--seed", default="100")
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--faults", type=Path, default=YARDSTICK / "onnx_faulty.py")
    parser.add_argument("--out", type=Path, help="keep the campaign here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, file = given.out or Path(scratch), given.faults.resolve()
        command = [sys.executable, "-P", "-m", "fuzz", "run", "--target", f"onnx:{file}:target"]
        flags = ["--time", given.time, "--seed", given.seed, "--jobs", given.jobs, "--no-compare"]
        subprocess.run([*command, *flags, "--out", out], check=True)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU-seconds")
        score(out, file)
