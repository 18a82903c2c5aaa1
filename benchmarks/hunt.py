"""A campaign on each target, and how many of its repros fail on their own.

Flags that are not listed here go to the campaign.
"""

from __future__ import annotations

import argparse
import ast
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from measures import campaign, spread

from corpus.regression import CASES, named_target
from fuzz import targets
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store

REPRO_SECONDS = 120


def run_alone(store: Store, finding: Finding) -> tuple[bool, str]:
    """Whether its repro fails in a fresh `python`, and how it ends."""
    if (repro := store.repro(finding)) is None:
        return False, "it has no repro"
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, repro.resolve()]
        try:
            done = subprocess.run(command, cwd=empty, capture_output=True, timeout=REPRO_SECONDS)
        except subprocess.TimeoutExpired:
            return finding.verdict == "timeout", f"still running after {REPRO_SECONDS} s"
    errors = re.findall(r"^[\w.]+(?:Error|Exception).*", done.stderr.decode(errors="replace"), re.M)
    return done.returncode != 0, f"status {done.returncode} {''.join(errors[-1:])[:100]}"


def lines_of(repro: str) -> int:
    """Of the compiled function's body, with its `return`."""
    f = next(n for n in ast.walk(ast.parse(repro)) if getattr(n, "name", "") == "f")
    return len([line for line in ast.unparse(f.body).splitlines() if line])


def hunt(folder: Path, target: str, given: argparse.Namespace, more: list[str]) -> None:
    jobs, language = given.jobs, given.language
    flags = ["--target", target, "--time", f"{given.minutes:g}m", "--jobs", jobs, *more]
    flags += ["--seed", given.seed, *("--language", language) * bool(language)]
    ran, failing = campaign(folder, *flags, command=given.command), 0
    with ThreadPoolExecutor(jobs) as pool:
        endings = pool.map(partial(run_alone, Store(folder)), ran.findings)
        for finding, (fails, how) in zip(ran.findings, endings, strict=True):
            failing += fails
            print(f"{finding.id} {finding.title}")
            print(f"    {'fails' if fails else 'DOES NOT FAIL'} alone: {how}", flush=True)
    print(f"{target}: {ran.cases} cases in {ran.cpu_seconds:.0f} CPU-seconds, {ran.verdicts}")
    print(f"{target}: {len(ran.findings)} findings, of which {failing} fail alone")
    if language == "python":
        texts = (Store(folder).repro(each).read_text() for each in ran.findings)
        print(f"{target}: lines of a function (min / median / max): {spread(map(lines_of, texts))}")
        return
    ops = spread(each.details.ops_after for each in ran.findings)
    print(f"{target}: ops in a repro (min / median / max): {ops}", flush=True)
    met_again(ran.findings, targets.parse(target))


def met_again(findings: list[Finding], spec: targets.Spec) -> None:
    """For each public bug, the findings that fail alike on calls that it holds."""
    from corpus.aten.capture import capture
    from corpus.case import load_case
    from fuzz.findings.details import Known
    from fuzz.oracle.executor import Executor
    from fuzz.steering.known import Triggers
    from fuzz.triage.traits import sites

    executor = Executor(lambda: None)
    for path in sorted(CASES.glob("bugs/*.py")):
        if named_target(path, targets.BUILT_IN) != spec.target.name:
            continue
        program = capture(load_case(path))
        outcome, calls = executor.check(program, spec, patient=True), sites(program)
        ids = {
            each.id
            for each in findings
            for pair in zip(each.details.signatures, each.details.triggers, strict=True)
            if pair[0].matches(outcome.signature) and Triggers([Known("", *pair)]).within(calls)
        }
        print(f"public bug {path.stem}: {' '.join(sorted(ids)) or 'not met'}", flush=True)
    executor.reset()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("targets", nargs="*", default=["inductor"], metavar="TARGET")
    parser.add_argument("--minutes", type=float, default=15, help="for each target")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=2412)
    parser.add_argument("--language", default="")
    parser.add_argument("--command", choices=["run", "sweep"], default="run")
    parser.add_argument("--keep", type=Path, help="keep each campaign in a new folder under this")
    given, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = given.keep or Path(scratch)
        folders = {target: root / re.sub(r"\W+", "-", target) for target in given.targets}
        if taken := [folder for folder in folders.values() if folder.exists()]:
            parser.error(f"{taken[0]} exists, and a campaign there would go on from its findings")
        for target, folder in folders.items():
            hunt(folder, target, given, more)


if __name__ == "__main__":
    main()
