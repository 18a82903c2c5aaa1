"""A campaign on a target with planted faults: are they split over findings, or merged in one?"""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from corpus.program import codec
from fuzz import targets
from fuzz.findings.store import PROGRAM, Store
from fuzz.oracle.judge import judge_program

YARDSTICK = Path(__file__).parent / "yardstick"


def faults_of(data: bytes, name: str) -> list[str]:
    """Those that make a program fail when no other is planted."""
    program, target = codec.loads(data), f"{YARDSTICK / name}.py:target,harmless=1"
    return [
        fault
        for fault in importlib.import_module(name).FAULTS
        if judge_program(program, targets.parse(f"{target},only={fault}")).is_bug
    ]


def score(store: Store, name: str) -> None:
    findings = [each for each in store.findings() if each.is_shown and each.reduced]
    shown, merged = defaultdict(list), 0
    for finding in findings:
        numbers = (1, *(each.number for each in finding.details.more_repros))
        found = [faults_of(store.repro_files(finding, at)[PROGRAM], name) for at in numbers]
        shown[next(iter(found[0]), "")].append(f"{finding.id} {finding.title}")
        if any(each and set(each).isdisjoint(found[0]) for each in found[1:]):
            merged += 1
            print(f"merged in {finding.id}: {sorted({f for each in found for f in each})}")
    several = shown.pop("", [])
    for fault, titles in [*shown.items(), ("no single fault", several)]:
        if len(titles) > 1 or titles is several:
            print(fault, *titles, sep="\n    ")
    blamed = sum(bool(each.details.blame) for each in findings)
    print(f"{len(findings)} findings for {len(shown)} faults: {len(findings) / len(shown):.2f}")
    print(f"{merged} hold repros of two faults; {blamed} name a function")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="tangled", choices=["faulty", "tangled"])
    parser.add_argument("--time", default="8m")
    parser.add_argument("--seed", default="2001")
    parser.add_argument("--out", type=Path, help="keep the campaign here")
    given = parser.parse_args()
    sys.path.append(str(YARDSTICK))
    with tempfile.TemporaryDirectory() as scratch:
        out, target = given.out or Path(scratch), f"{YARDSTICK / given.name}.py:target"
        flags = ["--time", given.time, "--seed", given.seed, "--jobs", "1", "--no-compare"]
        command = [sys.executable, "-m", "fuzz", "run", "-t", target, "--out", out, *flags]
        subprocess.run(command, check=True)
        score(Store(out), given.name)
