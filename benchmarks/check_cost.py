"""The verdicts on generated programs, and what each costs: a campaign's batches, without triage."""

from __future__ import annotations

import argparse
from collections import Counter

import psutil
from measures import cpu_seconds

from fuzz import targets
from fuzz.generator.settings import Settings
from fuzz.tasks.requests import Batch
from fuzz.workers.client import Worker
from fuzz.workers.sandbox import Limits

_BATCH = 32


def measure(text: str, programs: int, seed: int) -> str:
    """The options that the target leaves open vary as in a campaign."""
    verdicts, at, settings = Counter[str](), 0, Settings(language="torch")
    with Worker(None) as worker:
        while at < programs:
            spec = str(targets.parse(text).varied(seed, at // _BATCH))
            span = at, min(at - at % _BATCH + _BATCH, programs)
            batch = Batch(spec, Limits(), settings, seed, *span, 3600.0, (), None, 0, 1)
            tally = worker.ask(batch)
            verdicts.update(tally.verdicts)
            at = tally.stop
        seconds = cpu_seconds(psutil.Process())
    return f"{text}: {dict(verdicts)}, {seconds / verdicts.total():.2f} CPU-seconds each"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print(measure(given.target, given.programs, given.seed))
