"""A campaign on the faulty target: how many planted faults it finds, and how often each shows."""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from corpus.program import codec
from fuzz import targets
from fuzz.findings.store import Store
from fuzz.oracle.judge import judge_program

YARDSTICK = Path(__file__).parent / "yardstick"
# Each file of faults, with the features that they need.
SETS = {
    "faulty": [],
    "backward": ["--with", "gradients"],
    "surroundings": ["--with", "aliases,calls,python,control-flow,errors"],
    "narrow": [],  # these two are to be aimed at, with --aim
    "guarded": ["--exclude-features", "strided,autocast"],  # its tracing is not true to these
}


def score(folder: Path, file: str) -> None:
    sys.path.append(str(YARDSTICK))
    faults, target = import_module(file).FAULTS, f"{YARDSTICK}/{file}.py:target"

    store, shown = Store(folder), defaultdict(list)
    findings = [each for each in store.findings() if each.is_shown and each.reduced]
    for finding in findings:
        program = codec.loads(store.program(finding))
        alone = [
            name
            for name in faults
            if judge_program(program, targets.parse(f"{target},only={name},harmless=1")).is_bug
        ]
        shown[alone[0] if alone else ""].append(f"{finding.id} {finding.title}")
    several = shown.pop("", [])
    for name, titles in [*shown.items(), ("no single fault", several)]:
        if len(titles) > 1 or titles is several:
            print(name, *titles, sep="\n    ")
    print(f"missed: {', '.join(sorted(set(faults) - shown.keys())) or 'none'}")
    print(f"found {len(shown)} of {len(faults)} planted faults ({len(shown) / len(faults):.0%})")
    each = len(findings) / max(1, len(shown))
    print(f"{each:.2f} findings for each; {len(several)} need two faults")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", choices=SETS, default="faulty")
    parser.add_argument("--time", default="10m")
    parser.add_argument("--seed", default="100")
    parser.add_argument("--score", type=Path, help="score this campaign, and run none")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.score is None:
            command = [
                sys.executable,
                "-m",
                "fuzz",
                "run",
                "--target",
                f"{YARDSTICK}/{arguments.faults}.py:target",
                *SETS[arguments.faults],
                "--no-compare",
                "--jobs",
                "2",
                "--out",
                scratch,
            ]
            subprocess.run(
                [*command, "--time", arguments.time, "--seed", arguments.seed, *flags], check=True
            )
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU-seconds")
        score(arguments.score or Path(scratch), arguments.faults)
