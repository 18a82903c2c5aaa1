"""A campaign on a target with planted faults: how many it finds, and how it groups them.

Flags that are not listed here go to `fuzz run`.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch
from measures import campaign

from corpus.program import codec
from fuzz import targets
from fuzz.findings.finding import Finding
from fuzz.findings.store import PROGRAM, Store
from fuzz.oracle.judge import judge_program

YARDSTICK = Path(__file__).resolve().parent / "yardstick"


@dataclass(frozen=True)
class Faults:
    """A file of the yardstick, and the campaign on it."""

    time: str
    seed: int
    flags: tuple[str, ...] = ()  # the features that its faults need
    is_aimed: bool = False
    is_onnx: bool = False
    command: str = "run"


SETS = {
    "faulty": Faults("120s", 2430),
    "tangled": Faults("60s", 2431),
    "backward": Faults("60s", 2432, ("--with", "gradients")),
    "surroundings": Faults("60s", 2433, ("--with", "aliases,calls,python,control-flow,errors")),
    "onnx_faulty": Faults("60s", 2434, is_onnx=True),
    "training": Faults("10m", 3010, ("--with", "gradients")),
    "state": Faults("10m", 3011, ("--with", "aliases,calls")),  # grouping was tuned on it
    "caches": Faults("10m", 3013, ("--with", "aliases,calls")),
    "onnx_importer": Faults("10m", 3012, is_onnx=True),  # and on this
    "onnx_lowering": Faults("10m", 3014, is_onnx=True),
    "rare": Faults("10m", 3301, command="sweep"),
    # Its tracing is not true to these two features.
    "guarded": Faults("60s", 2435, ("--exclude-features", "strided,autocast"), is_aimed=True),
    "narrow": Faults("60s", 2436, is_aimed=True),  # the mutations were tuned on it
}


def target_of(name: str) -> str:
    return f"{'onnx:' * SETS[name].is_onnx}{YARDSTICK / name}.py:target"


def causes(data: bytes, name: str) -> list[str]:
    """The faults that make a program fail when no other is planted."""
    program = codec.loads(data)

    def fails(only: str) -> bool:
        options = f"only={only}" + ",harmless=1" * (not SETS[name].is_onnx)
        return judge_program(program, targets.parse(f"{target_of(name)},{options}")).is_bug

    if SETS[name].is_onnx and fails("none"):  # the compiler under the faults may have its own
        return []
    return [fault for fault in import_module(name).FAULTS if fails(fault)]


def score(store: Store, findings: list[Finding], name: str) -> None:
    """A finding counts for the first fault that alone makes its main repro fail."""
    shown, mixed = defaultdict(list), 0
    for finding in findings:
        numbers = (1, *(each.number for each in finding.details.more_repros))
        main, *more = (causes(store.repro_files(finding, at)[PROGRAM], name) for at in numbers)
        shown[next(iter(main), "")].append(f"{finding.id} {finding.title}")
        if others := [each for each in more if each and set(each).isdisjoint(main)]:
            mixed += 1
            print(f"{finding.id} has repros of {main} and of {others}")
    unexplained, faults = shown.pop("", []), import_module(name).FAULTS
    for fault, titles in shown.items():
        if len(titles) > 1:
            print(fault, *titles, sep="\n    ")
    if unexplained:
        print("no single fault", *unexplained, sep="\n    ")
    print(f"missed: {', '.join(sorted(set(faults) - shown.keys())) or 'none'}")
    print(f"{name}: found {len(shown)} of {len(faults)} planted faults")
    blamed = sum(bool(each.details.blame) for each in findings)
    print(
        f"{len(findings)} findings, {len(findings) / max(1, len(shown)):.2f} for each fault found"
    )
    print(f"{mixed} hold repros of two faults, {len(unexplained)} fail under no single fault")
    print(f"{blamed} name a function")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--faults", choices=SETS, default="faulty")
    parser.add_argument("--time", help="default: that of the set of faults")
    parser.add_argument("--seed", help="default: that of the set of faults")
    parser.add_argument("--keep", type=Path, help="keep the campaign in this folder")
    given, more = parser.parse_known_args()
    name, faults = given.faults, SETS[given.faults]
    torch.set_num_threads(1)
    sys.path.append(str(YARDSTICK))
    flags = [
        *("--target", target_of(name), "--no-compare", "--jobs", 1, *faults.flags),
        *("--time", given.time or faults.time, "--seed", given.seed or faults.seed),
        *("--aim", YARDSTICK / f"{name}.py") * faults.is_aimed,
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        ran = campaign(folder, *flags, *more, command=faults.command)
        operators = {each.op.partition(".")[0] for each in Store(folder).cells() if each.passed}
        score(Store(folder), ran.findings, name)
    print(
        f"{ran.cases} programs with {len(operators)} operators in {ran.cpu_seconds:.0f} CPU-seconds"
    )


if __name__ == "__main__":
    main()
