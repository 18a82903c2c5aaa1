"""Runs the listed repros on what is installed, and writes what it saw into their labels.

Without names, it takes those that have not yet met this version of their project.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from list_findings import FOUND, PAGE, PROJECTS, Entry, entries, page
from packaging.version import Version

_AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
_OBEY_AVX2 = ("inductor", "aotinductor", "openvino")
_SECONDS = 300
_ERROR = re.compile(r"^[\w.]*(?:Error|Exception|Failed|Failure|Fail|Unsupported)\w*\b.*", re.M)


def ending(name: str, variables: dict[str, str]) -> str:
    """How the repro fails, or nothing if it passes."""
    with tempfile.TemporaryDirectory() as folder:
        for file in FOUND.glob(f"{name}.*"):
            shutil.copy(file, folder)
        try:
            ran = subprocess.run(
                [sys.executable, f"{name}.py"],
                cwd=folder,
                env=os.environ | variables,
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return "it hangs"
    errors = _ERROR.findall(ran.stderr.decode(errors="replace"))
    return f"status {ran.returncode} {''.join(errors[-1:])[:200]}" if ran.returncode else ""


def retry(entry: Entry, installed: str) -> dict[str, str]:
    """Its new labels. Read the line that this prints: it may fail for another reason now."""
    here = capped = ending(entry.name, {})
    if entry.name.startswith(_OBEY_AVX2) and "avx512f" in Path("/proc/cpuinfo").read_text():
        capped = ending(entry.name, _AVX2)
    print(f"{entry.name}: {here or capped or 'passes'}", flush=True)
    if not (here or capped):
        return {"Gone": installed}
    needs = "" if here and capped else "AVX-512" if here else "AVX2"
    return {"Seen": installed, "Gone": "", "Needs": needs}


def relabel(path: Path, labels: dict[str, str]) -> None:
    head, rest = path.read_text(encoding="utf-8").split('\n"""\n', 1)
    lines = [line for line in head.splitlines() if line.partition(": ")[0] not in labels]
    lines += [f"{key}: {text}" for key, text in labels.items() if text]
    path.write_text("\n".join([*lines, '"""', rest]), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a repro, without .py")
    names = parser.parse_args().names
    for each in entries():
        try:
            now = Version(version(PROJECTS[each.project][1])).public
        except PackageNotFoundError:
            continue
        is_newer = Version(now) > Version(each.gone or each.seen)
        if each.name in names if names else is_newer:
            relabel(FOUND / f"{each.name}.py", retry(each, now))
    PAGE.write_text(page(entries()), encoding="utf-8")
