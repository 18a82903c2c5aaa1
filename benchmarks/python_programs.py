"""Generated Python: its false alarms, and how much of Dynamo it reaches."""

from __future__ import annotations

import argparse
import itertools
import signal
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import coverage
from measures import campaign

_MOST_SECONDS = 30  # for one program


def alarms(count: int, seed: int) -> None:
    """A campaign on a target that just calls the function."""
    with tempfile.TemporaryDirectory() as scratch:
        (target := Path(scratch, "plain.py")).write_text("def same(model, *_):\n    return model\n")
        flags = ["--language", "python", "--cases", count, "--seed", seed, "--jobs", 1]
        ran = campaign(Path(scratch, "out"), "--target", f"{target}:same", *flags)
    print(f"{ran.verdicts} in {ran.cpu_seconds:.0f} CPU-seconds, {len(ran.findings)} findings")


def reach(minutes: float, seed: int, language: str) -> None:
    """In one process and with no triage. Lines that run on import count too."""
    folder = Path(str(find_spec("torch").origin)).parent / "_dynamo" / "variables"
    lines = coverage.Coverage(data_file=None, include=[f"{folder}/*"], config_file=False)
    lines.start()

    import fuzz
    from fuzz import targets
    from fuzz.generator.settings import Settings
    from fuzz.generator.stream import Stream
    from fuzz.steering.languages import fitted
    from fuzz.targets import patches

    patches.allowed = True
    signal.signal(signal.SIGALRM, time_is_up)
    stream = Stream(fitted(Settings(language=language), targets.parse("dynamo:eager").target))
    verdicts, end = Counter[str](), time.monotonic() + 60 * minutes
    for index in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        program = stream.program(seed, index)
        signal.alarm(_MOST_SECONDS)
        verdicts[str(fuzz.check(program, "dynamo:eager"))] += 1
        signal.alarm(0)
    lines.stop()
    found = [lines.analysis2(str(each)) for each in folder.glob("*.py")]
    total, missed = (sum(len(each[at]) for each in found) for at in (1, 3))
    print(f"{dict(verdicts)} reach {total - missed} of {total} lines: {1 - missed / total:.1%}")


def time_is_up(*_: object) -> None:
    raise TimeoutError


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
