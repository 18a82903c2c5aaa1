"""Generated Python: its false alarms, and how much of Dynamo it reaches."""

from __future__ import annotations

import argparse
import multiprocessing
import signal
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import coverage
from measures import campaign

_MOST_SECONDS = 30  # for one program
_SAVED_EVERY = 10


def alarms(count: int, seed: int) -> None:
    """A campaign on a target that just calls the function."""
    with tempfile.TemporaryDirectory() as scratch:
        (target := Path(scratch, "plain.py")).write_text("def same(model, *_):\n    return model\n")
        flags = ["--language", "python", "--cases", count, "--seed", seed, "--jobs", 1]
        ran = campaign(Path(scratch, "out"), "--target", f"{target}:same", *flags)
    print(f"{ran.verdicts} in {ran.cpu_seconds:.0f} CPU-seconds, {len(ran.findings)} findings")


def reach(minutes: float, seed: int, language: str) -> None:
    """With no triage. Lines that run on import count too."""
    folder = Path(str(find_spec("torch").origin)).parent / "_dynamo" / "variables"
    begun, end = multiprocessing.Value("i", 0), time.monotonic() + 60 * minutes
    with tempfile.TemporaryDirectory() as scratch:
        measure = partial(coverage.Coverage, f"{scratch}/lines", include=[f"{folder}/*"])
        while time.monotonic() < end:  # a program may kill Dynamo
            given = partial(measure, data_suffix=True), seed, language, begun, end
            (process := multiprocessing.Process(target=check_until, args=given)).start()
            process.join()
        (lines := measure()).combine()
        found = [lines.analysis2(str(each)) for each in folder.glob("*.py")]
    total, missed = (sum(len(each[at]) for each in found) for at in (1, 3))
    share = 1 - missed / total
    print(f"{begun.value} programs reach {total - missed} of {total} lines: {share:.1%}")


def check_until(
    measure: Callable[[], coverage.Coverage], seed: int, language: str, begun: Any, end: float
) -> None:
    (lines := measure()).start()

    import fuzz
    from fuzz import targets
    from fuzz.generator.settings import Settings
    from fuzz.generator.stream import Stream
    from fuzz.steering.languages import fitted
    from fuzz.targets import patches

    patches.allowed = True
    stream = Stream(fitted(Settings(language=language), targets.parse("dynamo:eager").target))
    while time.monotonic() < end:
        begun.value += 1
        signal.alarm(_MOST_SECONDS)
        fuzz.check(stream.program(seed, begun.value - 1), "dynamo:eager")
        if begun.value % _SAVED_EVERY == 0:
            lines.save()
    lines.save()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["alarms", "coverage"])
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=3202)
    parser.add_argument("--language", default="python", help="or torch, to compare")
    given = parser.parse_args()
    if given.part == "alarms":
        alarms(given.count, given.seed)
    else:
        reach(given.minutes, given.seed, given.language)


if __name__ == "__main__":
    main()
