"""What several benchmarks measure alike: a range of samples, and the CPU time of a campaign."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psutil

from fuzz.findings.finding import Finding
from fuzz.findings.store import Store

FUZZ = [sys.executable, "-m", "fuzz"]


def spread(samples: Iterable[float], digits: int = 0) -> str:
    """The minimum, the median and the maximum."""
    if not (ordered := sorted(samples)):
        return "no samples"
    figures = ordered[0], statistics.median(ordered), ordered[-1]
    # The median of whole numbers may lie halfway between two.
    halves = not digits and all(isinstance(each, int) for each in ordered)
    return " / ".join(f"{x:,.{1 if halves and x % 1 else digits}f}" for x in figures)


def cpu_seconds(root: psutil.Process) -> float:
    """Of a process and all below it, the C++ compiler included."""

    def own(process: psutil.Process) -> float:
        try:
            return sum(process.cpu_times()[:4])
        except psutil.Error:
            return 0

    return sum(map(own, (root, *root.children(recursive=True))))


@dataclass(frozen=True)
class Ran:
    verdicts: dict[str, int]
    cpu_seconds: float
    findings: list[Finding]  # those that were reduced, and are shown

    @property
    def cases(self) -> int:
        return sum(self.verdicts.values())


def linked_torch(folder: Path) -> Path:
    """A copy of torch in that folder, made of links. To change a file, unlink it first."""
    spec = find_spec("torch")
    assert spec and spec.origin
    return shutil.copytree(Path(spec.origin).parent, folder / "torch", copy_function=os.symlink)


def campaign(folder: Path, *flags: object, command: str = "run") -> Ran:
    """Runs `fuzz run` or `fuzz sweep`, whose progress goes to stderr."""
    words = [*FUZZ, command, *map(str, flags), "--json", "--out", str(folder)]
    run, seconds = psutil.Popen(words, stdout=subprocess.PIPE), 0.0
    while True:
        try:
            printed = run.communicate(timeout=0.5)[0]
            break
        except subprocess.TimeoutExpired:
            seconds = max(seconds, cpu_seconds(run))
    if not printed:
        raise SystemExit(f"the campaign ended with status {run.returncode}, and no result")
    findings = [each for each in Store(folder).findings() if each.is_shown and each.reduced]
    return Ran(json.loads(printed)["verdicts"], seconds, findings)
